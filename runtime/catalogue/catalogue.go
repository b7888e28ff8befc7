// Package catalogue knows the prices and limits of vendors' models, as they
// stood when the program was built. The figures are those of charm.land/catwalk.
// Start at [Catalogue.Find].
package catalogue

import (
	"net/url"
	"strings"
	"sync"
	"time"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"

	"openprogram.internal/runtime/model"
)

// An Entry is what is known of one model.
type Entry struct {
	// ContextTokens is the size of the model's context.
	ContextTokens int
	// OutputTokens is a size of reply that the model allows. It may allow more.
	OutputTokens int
	// Price is nil if it is unknown.
	Price *model.Price
}

// A Catalogue is ready for use as its zero value, and safe for concurrent use.
type Catalogue struct {
	once    sync.Once
	entries map[key]Entry
}

type key struct{ vendor, model string }

// Find looks up a model at the provider with that name and address. The first
// look-up at a known vendor takes some milliseconds, so do not call it at start-up.
// One at any other provider costs nothing.
func (c *Catalogue) Find(provider, baseURL, name string) (Entry, bool) {
	vendor, ok := vendorOf(provider, baseURL)
	if !ok {
		return Entry{}, false
	}
	c.once.Do(c.load)
	entry, ok := c.entries[key{vendor, strings.TrimPrefix(name, "models/")}] // Gemini takes either form.
	return entry, ok
}

// vendors returns the host of each catwalk provider that charges by the token.
func vendors() map[string]string {
	return map[string]string{
		"openai":     "api.openai.com",
		"anthropic":  "api.anthropic.com",
		"gemini":     "generativelanguage.googleapis.com",
		"openrouter": "openrouter.ai",
		"deepseek":   "api.deepseek.com",
		"xai":        "api.x.ai",
		"groq":       "api.groq.com",
		"cerebras":   "api.cerebras.ai",
		"fireworks":  "api.fireworks.ai",
		"moonshot":   "api.moonshot.ai",
		"minimax":    "api.minimax.io",
		"vercel":     "ai-gateway.vercel.sh",
	}
}

// vendorOf goes by the address, or else by the name, since a provider that has
// a vendor's name and another address is usually a gateway to that vendor.
func vendorOf(provider, baseURL string) (id string, ok bool) {
	if address, err := url.Parse(baseURL); err == nil {
		for id, host := range vendors() {
			if strings.EqualFold(address.Hostname(), host) {
				return id, true
			}
		}
	}
	return provider, isVendor(provider)
}

func isVendor(id string) bool { return vendors()[id] != "" }

func (c *Catalogue) load() {
	c.entries = make(map[key]Entry)
	for _, p := range embedded.GetAll() {
		vendor := string(p.ID)
		if !isVendor(vendor) {
			continue
		}
		for _, m := range p.Models {
			entry := Entry{ContextTokens: int(m.ContextWindow), OutputTokens: int(m.DefaultMaxTokens), Price: priceOf(m)}
			c.entries[key{vendor, m.ID}] = entry
			alias := key{vendor, withoutDate(m.ID)}
			if _, taken := c.entries[alias]; !taken {
				c.entries[alias] = entry
			}
		}
	}
}

// withoutDate turns "claude-haiku-4-5-20251001" into its alias, "claude-haiku-4-5".
func withoutDate(id string) string {
	dash := max(strings.LastIndexByte(id, '-'), 0)
	if _, err := time.Parse("-20060102", id[dash:]); err != nil {
		return id
	}
	return id[:dash]
}

// priceOf tells catwalk's two cache prices apart by their size, because which
// is which varies from model to model. A read costs less than plain input, and
// a write more. Zero means that a price is missing, and some entries repeat the
// price of output instead.
func priceOf(m catwalk.Model) *model.Price {
	input, output := m.CostPer1MIn, m.CostPer1MOut
	if (input <= 0 || output <= 0) && !strings.HasSuffix(m.ID, ":free") {
		return nil
	}
	price := &model.Price{Input: input, Cached: input, CacheWrite: input, Output: output}
	for _, p := range []float64{m.CostPer1MInCached, m.CostPer1MOutCached} {
		if p > 0 && p != output {
			price.Cached, price.CacheWrite = min(price.Cached, p), max(price.CacheWrite, p)
		}
	}
	return price
}
