// Package provider connects to language models over their HTTP APIs.
//
// Start at [New], which makes a [model.Client] from a [Config] and a [Model].
// [Presets] are the providers that need no definition, and a [LocalServer] finds
// out how much context a model on the owner's network has.
//
// Each [API] is a package below this one that only encodes and decodes. They
// share package wire, which adapts requests to a server's quirks, and package
// exchange, which sends and retries them.
package provider

import (
	"context"
	"encoding/json"
	"fmt"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/anthropic"
	"openprogram.internal/runtime/provider/internal/chat"
	"openprogram.internal/runtime/provider/internal/exchange"
	"openprogram.internal/runtime/provider/internal/responses"
	"openprogram.internal/runtime/provider/internal/wire"
	"openprogram.internal/runtime/redact"
)

// An API is the protocol that a provider speaks.
type API string

// The APIs, as the config names them.
const (
	OpenAI          API = "openai" // chat completions
	OpenAIResponses API = "openai-responses"
	Anthropic       API = "anthropic"
)

// APIs returns every API.
func APIs() []API { return []API{OpenAI, OpenAIResponses, Anthropic} }

// A Config says how to reach a provider.
type Config struct {
	Name string
	API  API
	// BaseURL may end in /v1 or not.
	BaseURL string
	// Key is empty for a server that needs none.
	Key string
	// Headers win over the API's own.
	Headers map[string]string
}

// A Model is one of a provider's models, with the owner's settings.
type Model struct {
	Name string
	// MaxOutputTokens is zero to leave the limit to the provider, or to take
	// a default where the API requires one.
	MaxOutputTokens int
	// Params is empty, or an object that has passed [CheckParams]. Its keys
	// replace those of the request body, and null removes one.
	Params json.RawMessage
}

// New returns a client for one model. It does no I/O: whatever is wrong with
// the settings is reported by each request.
func New(config Config, m Model, secrets redact.Secrets) model.Client {
	client, err := newClient(config, m, secrets)
	if err != nil {
		return misconfigured{fmt.Errorf("provider %s: %w", config.Name, err)}
	}
	return client
}

func newClient(config Config, m Model, secrets redact.Secrets) (*exchange.Client, error) {
	var api wire.API
	switch config.API {
	case OpenAI:
		api = chat.API{}
	case OpenAIResponses:
		api = responses.API{}
	case Anthropic:
		api = anthropic.API{}
	default:
		return nil, fmt.Errorf("api is %q, and must be one of %q", config.API, APIs())
	}
	params, err := parseParams(m.Params)
	if err != nil {
		return nil, err
	}
	endpoint, err := exchange.NewEndpoint(api, config.BaseURL, config.Key, config.Headers)
	if err != nil {
		return nil, err
	}
	return &exchange.Client{
		Settings: wire.Settings{
			API:             api,
			Origin:          wire.Origin{Provider: config.Name, API: string(config.API), Model: m.Name},
			MaxOutputTokens: m.MaxOutputTokens,
			Params:          params,
		},
		Endpoint:  endpoint,
		Transport: exchange.NewTransport(),
		Secrets:   secrets,
		Quirks:    presetQuirks(config) | wire.Expected(m.Name),
	}, nil
}

type misconfigured struct{ cause error }

func (m misconfigured) Complete(context.Context, model.Request) (model.Reply, error) {
	return model.Reply{}, &model.Error{Fault: model.Rejected, Cause: m.cause}
}
