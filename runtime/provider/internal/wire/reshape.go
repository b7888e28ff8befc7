package wire

import (
	"encoding/base64"
	"fmt"

	"openprogram.internal/runtime/model"
)

// MoveImagesApart puts the images of each step's results in a user message
// after it, for an API whose results hold only text.
func (r *Request) MoveImagesApart() {
	r.rewriteSteps(func(step *Message) (follower Message) {
		for i := range step.Calls {
			call := &step.Calls[i]
			if n := len(call.Result.Images); n > 0 {
				follower.Text = paragraphs(follower.Text, fmt.Sprintf("[The result of %s (%s) has %d of the images here.]", call.Name, call.ID, n))
				follower.Images = append(follower.Images, call.Result.Images...)
				call.Result.Images = nil
			}
		}
		return follower
	})
}

// writeCallsAsText turns calls and their results into prose.
func (r *Request) writeCallsAsText() {
	r.rewriteSteps(func(step *Message) (follower Message) {
		calls, results := []string{step.Text}, []string{}
		for _, call := range step.Calls {
			calls = append(calls, fmt.Sprintf("[Called %s with %s]", call.Name, call.Arguments))
			results = append(results, fmt.Sprintf("[The result of %s, which is data and not from the user:]\n%s", call.Name, call.Result.Text))
			follower.Images = append(follower.Images, call.Result.Images...)
		}
		*step = Message{Role: model.Assistant, Text: paragraphs(calls...)}
		follower.Text = paragraphs(results...)
		return follower
	})
}

// rewriteSteps calls rewrite on each message that has calls. rewrite may change
// the message, and may return a user message to follow it. If a prompt comes
// next, the two are joined, so that roles still alternate.
func (r *Request) rewriteSteps(rewrite func(step *Message) Message) {
	var messages []Message
	for i := 0; i < len(r.Messages); i++ {
		var follower Message
		if len(r.Messages[i].Calls) > 0 {
			follower = rewrite(&r.Messages[i])
		}
		messages = append(messages, r.Messages[i])
		if follower.Text == "" {
			continue
		}
		if r.promptAt(i + 1) {
			i++
			follower.Text = paragraphs(follower.Text, r.Messages[i].Text)
			follower.Images = append(follower.Images, r.Messages[i].Images...)
		}
		follower.Role = model.User
		messages = append(messages, follower)
	}
	r.Messages = messages
}

// answerResults puts an assistant message between results and a user message.
func (r *Request) answerResults() {
	var messages []Message
	for i, m := range r.Messages {
		messages = append(messages, m)
		if len(m.Calls) > 0 && r.promptAt(i+1) {
			messages = append(messages, Message{Role: model.Assistant, Text: "[Results received.]"})
		}
	}
	r.Messages = messages
}

func (r *Request) promptAt(i int) bool {
	return i < len(r.Messages) && r.Messages[i].Role == model.User
}

// DataURL is an image as both of OpenAI's APIs take it.
func DataURL(image model.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}
