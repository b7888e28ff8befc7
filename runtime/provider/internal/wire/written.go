package wire

import (
	"regexp"
	"strings"

	"openprogram.internal/runtime/model"
)

// WrittenCall returns the name by which a reply calls an offered tool in its
// text, or "" if it does not. The call must start a line or a tag, and end the
// text, so an answer that goes on to discuss an example is not one.
func WrittenCall(reply model.Reply, offered []model.Tool) string {
	const (
		tags   = `(?:<tool_call>|<function_call>|\[TOOL_CALLS\]|<\|python_tag\|>)`
		start  = "(?:(?m:^)(?:```\\w*)?|" + tags + `)[\s\[]*`
		asJSON = `\{(?:[^{}]*"function"\s*:\s*\{)?[^{}]*?"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters|input)"`
		// Some models sort the keys.
		nameLast = `\{\s*"(?:arguments|parameters)".*"name"\s*:\s*"([^"]+)"`
		asXML    = `<function=([^>]+)>`
		end      = `.*(?:\}[\s\]]*(?:` + "```" + `)?|</function>|</tool_call>|</function_call>)$`
	)
	text := strings.TrimSpace(reply.Text)
	// The pattern is slow on a long answer, and few get past this.
	if len(reply.Calls) > 0 || len(offered) == 0 || !strings.Contains(text, `"name"`) && !strings.Contains(text, "<function=") {
		return ""
	}
	match := regexp.MustCompile(`(?s)` + start + `(?:` + asJSON + `|` + nameLast + `|` + asXML + `)` + end).FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	name := strings.Join(match[1:], "")
	if _, ok := offeredName(name, offered); !ok {
		return ""
	}
	return name
}
