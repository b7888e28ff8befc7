// Package mask recognises credentials by their shape, and says what is shown
// in place of any secret.
package mask

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Text is what replaces a secret.
const Text = "[redacted]"

// Margin is how far to either side of some text a credential that reaches
// into it can be recognised from.
const Margin = 2 * maxTokenLength

// Credentials masks private keys and the tokens of well-known services. It is
// safe for concurrent use, and a nil *Credentials masks nothing.
//
// Every shape is ASCII, so text can be masked before it is decoded. Then no
// choice of encoding can disguise a credential.
type Credentials struct {
	byAnchor [len(anchors)][]shape
}

// A span is the part of some text from start up to end. It holds no line break.
type span struct{ start, end int }

// Hide returns data[from:to] with credentials masked and every line break
// kept. The rest of data is context: for part of a longer text, it must reach
// [Margin] bytes to each side. The block is the state at from.
//
// Hide never writes to data, but may return a slice of it.
func (c *Credentials) Hide(data []byte, from, to int, block KeyBlock) []byte {
	if c == nil {
		return data[from:to]
	}
	spans := append(c.findTokens(data), block.scan(data, from, to)...)
	if len(spans) == 0 {
		return data[from:to]
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	out, done := make([]byte, 0, to-from), from
	for _, s := range spans {
		if s.end <= done || s.start >= to {
			continue
		}
		if overlapsLast := s.start < done && len(out) > 0; !overlapsLast {
			out = append(out, data[done:max(s.start, done)]...)
			out = append(out, Text...)
		}
		done = min(s.end, to)
	}
	return append(out, data[done:to]...)
}

// Every prefix holds one of these bytes. Looking for four bytes is many times
// faster than looking for thirty prefixes.
const anchors = "_-KI"

// The longest tokens, GitHub's, have about 520 bytes. A bound keeps each match cheap.
const maxTokenLength = 1024

// A shape is one kind of token: a fixed prefix, and an expression for the rest.
type shape struct {
	prefix string
	anchor int // the index in prefix of the byte that is looked for
	// rest is compiled when the prefix is first met. If it has a group, the
	// prefix is only a label, and the group is the token.
	rest func() *regexp.Regexp
}

// NewCredentials returns the masker for all known shapes.
func NewCredentials() *Credentials {
	// An AWS secret key has no prefix. It is known by the name or key id before it.
	const awsSecret = `[ \t"'\\:=>,(\]]{1,40}([A-Za-z0-9/+]{40})(?:[^A-Za-z0-9/+=]|$)`
	c := new(Credentials)

	// AWS
	c.add(`[A-Z0-9]{16}\b`, "AKIA", "ASIA")
	c.add(`[A-Z0-9]{16}`+awsSecret, "AKIA", "ASIA")
	c.add(awsSecret, "_access_key", "_ACCESS_KEY", "-access-key", "AccessKey", "aws_secret_key", "AWS_SECRET_KEY")
	// GitHub
	c.add(`[A-Za-z0-9]{30,}`, "ghp_", "gho_", "ghu_", "ghs_", "ghr_")
	c.add(`\d+_eyJ[\w-]+\.[\w-]+\.[\w-]+`, "ghs_") // An app's id, and a JWT.
	c.add(`\w{40,}`, "github_pat_")
	// GitLab
	c.add(`[\w-]{20,}(?:\.[\w-]+)*`, "glpat-", "gldt-", "glrt-", "glptt-", "gloas-")
	// Slack
	c.add(`\d+-[A-Za-z0-9-]{10,}`, "xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe-", "xoxc-", "xapp-")
	// Stripe
	c.add(`[A-Za-z0-9]{16,}`, "sk_live_", "rk_live_", "sk_test_", "rk_test_")
	c.add(`[A-Za-z0-9+/]{32,}`, "whsec_")
	// Google
	c.add(`[\w-]{35,}`, "AIza")
	c.add(`[\w-]{24,}`, "GOCSPX-")
	// OpenAI and Anthropic
	c.add(`(?:proj|svcacct|admin|None|ant|or)-[\w-]{20,}|[A-Za-z0-9]{32,}`, "sk-")
	return c
}

func (c *Credentials) add(rest string, prefixes ...string) {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + rest + `)`) })
	for _, prefix := range prefixes {
		at := strings.IndexAny(prefix, anchors)
		i := strings.IndexByte(anchors, prefix[at])
		c.byAnchor[i] = append(c.byAnchor[i], shape{prefix: prefix, anchor: at, rest: compiled})
	}
}

func (c *Credentials) findTokens(data []byte) (spans []span) {
	for i, shapes := range c.byAnchor {
		for at := 0; ; at++ {
			skipped := bytes.IndexByte(data[at:], anchors[i])
			if skipped < 0 {
				break
			}
			at += skipped
			for _, s := range shapes {
				start := at - s.anchor
				if start < 0 || data[start] != s.prefix[0] || !bytes.HasPrefix(data[start:], []byte(s.prefix)) {
					continue
				}
				if token, ok := s.match(data, start); ok {
					spans = append(spans, token)
				}
			}
		}
	}
	return spans
}

// match returns the token whose prefix is at start, if there is one.
func (s shape) match(data []byte, start int) (token span, ok bool) {
	at := start + len(s.prefix)
	rest := data[at:min(at+maxTokenLength, len(data))]
	found := s.rest().FindSubmatchIndex(rest)
	switch {
	case found == nil:
		return span{}, false
	case len(found) > 2:
		return span{at + found[2], at + found[3]}, true
	}
	// A token may directly follow a letter, as after \n in a string. Its
	// capitals tell it from a name such as task-admin-list-of-all-open-items.
	endsWord := start > 0 && isAlphanumeric(data[start-1])
	return span{start, at + found[1]}, !endsWord || bytes.ContainsFunc(rest[:found[1]], isCapital)
}

func isCapital(r rune) bool { return 'A' <= r && r <= 'Z' }

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

const (
	// A block ends after this many bytes with no key material, so code that
	// only mentions a BEGIN line stays readable.
	maxGap = 512
	// A word of base64 is key material from longWord bytes on, or from
	// longLine bytes on if it is alone on its line.
	longWord = 32
	longLine = 16
	// A key's last line may be short. It is known by an END line this near.
	maxTail = 100
)

// A KeyBlock is the state of being inside or outside a PEM, OpenSSH or PGP
// private key, which carries from one part of a text to the next. The zero
// value is outside.
//
// Only the base64 is masked. So the markers stay, and so do the quotes,
// comment signs and indentation of a key that is embedded in code.
type KeyBlock struct {
	open    bool
	hasBody bool // whether key material has been seen since the BEGIN line
	gap     int  // bytes since the BEGIN line or the last key material
}

// Advance moves the state from data[from] to data[to]. The rest of data is
// context, as for [Credentials.Hide].
func (b *KeyBlock) Advance(data []byte, from, to int) { b.scan(data, from, to) }

// scan is Advance, and returns the key material that it passes.
func (b *KeyBlock) scan(data []byte, from, to int) (material []span) {
	at := from
	for b.open && at > 0 && isBase64(data[at-1]) {
		at-- // The last part ended within this word.
	}
	for at < to {
		if !b.open {
			at, b.open = afterBegin(data, at, to)
			continue
		}
		word := wordAt(data, at)
		at = max(word.end, at+1)
		switch text := string(data[word.start:word.end]); {
		case text == "END", text == "BEGIN", b.gap > maxGap:
			*b, at = KeyBlock{}, word.start
		case b.isMaterial(data, word):
			material = append(material, word)
			b.hasBody, b.gap = true, 0
		default:
			b.gap += at - word.start
		}
	}
	return material
}

// afterBegin returns the end of the first "BEGIN … PRIVATE KEY" whose K is in
// data[from:to], or else to.
func afterBegin(data []byte, from, to int) (end int, found bool) {
	const longestStart = len("BEGIN SSH2 ENCRYPTED PRIVATE ")
	for at := from; ; at++ {
		skipped := bytes.IndexByte(data[at:to], 'K')
		if skipped < 0 {
			return to, false
		}
		at += skipped
		before := data[max(at-longestStart, 0):at]
		if bytes.HasSuffix(before, []byte("PRIVATE ")) && bytes.HasPrefix(data[at:], []byte("KEY")) &&
			bytes.Contains(before, []byte("BEGIN ")) {
			return at + len("KEY"), true
		}
	}
}

func (b *KeyBlock) isMaterial(data []byte, word span) bool {
	length := word.end - word.start
	if !slices.ContainsFunc(data[word.start:word.end], isAlphanumeric) {
		return false
	}
	before, after := data[max(word.start-maxTail, 0):word.start], data[word.end:min(word.end+maxTail, len(data))]
	alone := bytes.HasSuffix(bytes.TrimRight(before, " \t"), []byte("\n")) &&
		bytes.HasPrefix(bytes.TrimLeft(after, " \t\r"), []byte("\n"))
	nearEnd := bytes.Contains(after, []byte("END "))
	return length >= longWord || alone && length >= longLine || nearEnd && (alone || b.hasBody)
}

// wordAt returns the run of base64 that starts at data[start]. It may be empty.
func wordAt(data []byte, start int) span {
	end := start
	for end < len(data) && isBase64(data[end]) {
		end++
	}
	return span{start, end}
}

// isBase64 includes the backslash, for the \n and \/ of a key in a string.
func isBase64(c byte) bool { return isAlphanumeric(c) || c == '+' || c == '/' || c == '=' || c == '\\' }
