package wire

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"openprogram.internal/runtime/model"
)

const noImagesNotice = "[An image is left out: this model cannot take it.]"

// Settings are what stays the same from one request to the next.
type Settings struct {
	API    API
	Origin Origin
	// MaxOutputTokens is the owner's limit on a reply, or zero.
	MaxOutputTokens int
	Params          Options
}

// A Request is a conversation in which every id, name and schema is one that
// the APIs accept, and no result is blank.
type Request struct {
	Model string
	// MaxOutputTokens, Limits and ReplyRoom decide how long the reply may be.
	// Each is zero if unknown.
	MaxOutputTokens int
	Limits          model.Limits
	ReplyRoom       int
	Quirks          Quirks
	Effort          model.Effort
	// NoCalls is set only if there are tools, and the owner's tool_choice is then gone.
	NoCalls bool
	// Options starts as a copy of the owner's params.
	Options  Options
	System   string
	Messages []Message
	Tools    []model.Tool
}

// A Message is a [model.Message] that is ready to send.
type Message struct {
	Role  model.Role
	Text  string
	Calls []model.Call
	// Images are a prompt's own, or have been moved from the results before it.
	Images []model.Image
	// Replay is from [Decoder.Replay], and only if it was this model's.
	Replay json.RawMessage
}

// Encode returns the body of a request. Each message's encoding depends only
// on those before it, so a growing conversation keeps its prefix. replyRoom is
// how much of the context the request leaves free, if the server has said so.
func (s Settings) Encode(from model.Request, quirks Quirks, replyRoom int) ([]byte, error) {
	req := &Request{
		Model:           s.Origin.Model,
		MaxOutputTokens: s.MaxOutputTokens,
		Limits:          from.Limits,
		ReplyRoom:       replyRoom,
		Quirks:          quirks,
		Options:         Options{},
		Messages:        s.messages(from.Messages, quirks),
	}
	maps.Copy(req.Options, s.Params)
	if !quirks.Has(NoEffort | NotThisEffort) {
		req.Effort = from.Effort
	}
	if !Blank(from.System) {
		req.System = from.System
	}
	if quirks.Has(SystemInPrompt) && len(req.Messages) > 0 {
		req.System, req.Messages[0].Text = "", paragraphs(req.System, req.Messages[0].Text)
	}
	for _, t := range from.Tools {
		t.Name, t.Schema = portableName(t.Name), portableSchema(t.Schema, quirks)
		req.Tools = append(req.Tools, t)
	}
	if from.NoCalls {
		delete(req.Options, "tool_choice")
		req.NoCalls = len(req.Tools) > 0 && !quirks.Has(NoToolChoice)
	}
	if len(req.Tools) == 0 {
		// Servers reject these unless there are tools to choose from.
		delete(req.Options, "tool_choice")
		delete(req.Options, "parallel_tool_calls")
		if quirks.Has(CallsAsText) {
			req.writeCallsAsText()
		}
	}
	if quirks.Has(ImagesApart) || quirks.Has(AnswerAfterResults) {
		req.MoveImagesApart()
	}
	if quirks.Has(AnswerAfterResults) {
		req.answerResults()
	}
	return req.Options.merge(s.API.Body(req))
}

// messages copies a conversation, with this model's replays and with ids, names
// and results that every API accepts.
func (s Settings) messages(from []model.Message, quirks Quirks) []Message {
	messages := make([]Message, len(from))
	own := make([]bool, len(from)) // whether this model wrote the message
	replaying := !quirks.Has(NoReplay)
	// This goes backwards, because a restart cancels the replays before it.
	for i, m := range slices.Backward(from) {
		messages[i] = Message{Role: m.Role, Text: m.Text, Calls: slices.Clone(m.Calls), Images: m.Images}
		if len(m.Images) > 0 && quirks.Has(NoImages) {
			messages[i].Text, messages[i].Images = paragraphs(m.Text, noImagesNotice), nil
		}
		if !replaying {
			continue
		}
		if stored, ok := s.Origin.ownReplay(m.Replay); ok {
			messages[i].Replay = stored.Data
			own[i] = true
			replaying = !stored.Restart
		}
	}
	ids := idSet{}
	for i, m := range messages {
		for j := range m.Calls {
			call := &m.Calls[j]
			acceptable := own[i] || portableID(call.ID)
			if quirks.Has(ShortIDs) {
				acceptable = shortID(call.ID)
			}
			call.ID = ids.claim(call.ID, acceptable)
			call.Name = portableName(call.Name)
			call.Result = portableResult(call.Result, quirks)
		}
	}
	return messages
}

func portableResult(result model.Result, quirks Quirks) model.Result {
	switch {
	case len(result.Images) > 0 && quirks.Has(NoImages):
		result.Text = paragraphs(result.Text, noImagesNotice)
		result.Images = nil
	case len(result.Images) > 0 && Blank(result.Text):
		result.Text = "[An image.]"
	case Blank(result.Text):
		result.Text = "[No output.]"
	}
	return result
}

// Blank reports whether text is empty to a server that rejects empty text.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, Blank), "\n\n")
}
