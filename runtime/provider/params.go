package provider

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// CheckParams reports whether params can be a [Model.Params]. It refuses the
// keys that would break the agent loop or its guarantees.
func CheckParams(params json.RawMessage) error {
	_, err := parseParams(params)
	return err
}

func parseParams(params json.RawMessage) (map[string]json.RawMessage, error) {
	if len(params) == 0 {
		return nil, nil
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(params, &fields) != nil {
		return nil, errors.New(`params must be an object, such as {"temperature": 0.2}`)
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if why := reserved(key); why != "" {
			return nil, fmt.Errorf("params may not set %q: %s", key, why)
		}
	}
	return fields, nil
}

// reserved returns why the owner may not set key, or "" if they may.
func reserved(key string) string {
	switch key {
	case "model":
		return `set the agent's "model" instead`
	case "system", "instructions":
		return `set the agent's "system_prompt" instead`
	case "messages", "input", "prompt":
		return "the conversation comes from the session"
	case "tools", "functions", "function_call", "mcp_servers":
		return `the model's tools come from "exposed_tools"`
	case "stream", "background":
		return "responses are always streamed"
	case "store", "previous_response_id", "conversation":
		return "sessions are kept here, not by the provider"
	case "n":
		return "a turn has one answer"
	}
	return ""
}
