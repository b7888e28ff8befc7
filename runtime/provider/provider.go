// Package provider connects to language models over their HTTP APIs.
package provider

import (
	"context"
	"encoding/json"
	"fmt"

	"openprogram.internal/runtime/model"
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
	return misconfigured{fmt.Errorf("provider %s: unknown api %q", config.Name, config.API)}
}

type misconfigured struct{ cause error }

func (m misconfigured) Complete(context.Context, model.Request) (model.Reply, error) {
	return model.Reply{}, &model.Error{Fault: model.Rejected, Cause: m.cause}
}
