package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/tool"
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

// A Message is a [model.Message] that is ready to send. Its images may have been
// moved from the results before it. Its replay is from [Decoder.Replay], and is
// set only if it was this model's.
type Message model.Message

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

// Options are the fields of a body that the owner may set. A null one is not sent.
type Options map[string]json.RawMessage

// Default sets a field, unless the owner has set or removed it.
func (o Options) Default(name string, value any) {
	if _, ok := o[name]; !ok {
		o[name] = marshal(value)
	}
}

// DefaultWithin sets one key of a field that is an object, unless the owner has
// set that key or removed the field.
func (o Options) DefaultWithin(name, key string, value any) {
	object := Options{}
	if field, ok := o[name]; ok && (json.Unmarshal(field, &object) != nil || object == nil) {
		return
	}
	object.Default(key, value)
	o[name] = marshal(object)
}

// merge encodes the options and the fields of the struct fixed as one object.
// It joins the two texts, since decoding a long conversation to add a few
// fields would cost several times as much as encoding it.
func (o Options) merge(fixed any) ([]byte, error) {
	maps.DeleteFunc(o, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	fields, err := tool.Marshal(fixed)
	if err != nil || len(o) == 0 {
		return fields, err
	}
	options, err := tool.Marshal(o)
	if err != nil {
		return nil, err
	}
	return slices.Concat(bytes.TrimSuffix(options, []byte("}")), []byte(","), bytes.TrimPrefix(fields, []byte("{"))), nil
}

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

// These are the strictest limits among the APIs.
const (
	maxIDLength   = 40
	MaxNameLength = 64
	digestLength  = 9 // the only length of id that Mistral takes
)

func portableID(id string) bool {
	return id != "" && len(id) <= maxIDLength && !strings.ContainsFunc(id, isUnportable)
}

func shortID(id string) bool {
	return len(id) == digestLength && portableID(id) && !strings.ContainsAny(id, "_-")
}

// An idSet holds the ids in use, and how often each has been replaced.
type idSet map[string]int

// claim returns id if it is acceptable and free, and otherwise a stand-in
// that depends only on the ids claimed before it.
func (s idSet) claim(id string, acceptable bool) string {
	claimed := id
	for !acceptable || s.has(claimed) {
		s[id]++
		claimed = digest(id + "#" + strconv.Itoa(s[id]))
		acceptable = true
	}
	s[claimed] = 0
	return claimed
}

func (s idSet) has(id string) bool {
	_, ok := s[id]
	return ok
}

// portableName returns name if every API accepts it. Otherwise it returns a
// similar name, which a digest keeps apart from any other.
func portableName(name string) string {
	safe := strings.Map(func(r rune) rune {
		if isUnportable(r) {
			return '_'
		}
		return r
	}, name)
	if safe == "" || safe[0] == '-' || isDigit(rune(safe[0])) {
		safe = "_" + safe
	}
	if safe == name && len(name) <= MaxNameLength {
		return name
	}
	return safe[:min(len(safe), MaxNameLength-digestLength-1)] + "_" + digest(name)
}

func isUnportable(r rune) bool {
	letter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	return !letter && !isDigit(r) && r != '_' && r != '-'
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:digestLength])
}
