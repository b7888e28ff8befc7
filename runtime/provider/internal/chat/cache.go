package chat

import "slices"

type cacheControl struct {
	Type string `json:"type"`
}

// markForCache sets the breakpoints that Claude needs behind a gateway: after
// the system prompt, at the newest prompt and at the end. Only a part can hold
// one, so all but the model's own messages become parts, and keep that form
// when the marks move on.
func markForCache(messages []message) {
	promptMarked := false
	for i, m := range slices.Backward(messages) {
		if m.Role == "assistant" {
			continue
		}
		parts, _ := m.Content.([]part)
		if text, ok := m.Content.(string); ok {
			parts = []part{{Type: "text", Text: text}}
		}
		newestPrompt := m.Role == "user" && !promptMarked
		if m.Role == "system" || newestPrompt || i == len(messages)-1 {
			parts[0].Cache = &cacheControl{Type: "ephemeral"}
		}
		promptMarked = promptMarked || newestPrompt
		messages[i].Content = parts
	}
}
