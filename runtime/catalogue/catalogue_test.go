package catalogue

import (
	"testing"

	"openprogram.internal/runtime/model"
)

func TestPricesMeanTheSameAtEveryVendor(t *testing.T) {
	var c Catalogue
	for _, test := range []struct {
		provider, url, model string
		want                 model.Price
	}{
		{"anthropic", "https://api.anthropic.com", "claude-sonnet-4-6", model.Price{Input: 3, Cached: 0.3, CacheWrite: 3.75, Output: 15}},
		{"anthropic", "https://gateway.example", "claude-haiku-4-5", model.Price{Input: 1, Cached: 0.1, CacheWrite: 1.25, Output: 5}},
		{"work", "https://api.openai.com/v1", "gpt-5.5", model.Price{Input: 5, Cached: 0.5, CacheWrite: 5, Output: 30}},
		{"openai", "", "o3", model.Price{Input: 2, Cached: 0.5, CacheWrite: 2, Output: 8}},
		{"openai", "", "gpt-5.5-pro", model.Price{Input: 30, Cached: 30, CacheWrite: 30, Output: 180}},
		{"gemini", "", "models/gemini-3.7-flash", model.Price{Input: 0.75, Cached: 0.075, CacheWrite: 0.75, Output: 3.75}},
		{"openai", "https://openrouter.ai/api/v1", "openai/gpt-oss-20b:free", model.Price{}},
	} {
		entry, _ := c.Find(test.provider, test.url, test.model)
		if entry.Price == nil || *entry.Price != test.want {
			t.Errorf("%s costs %+v, want %+v", test.model, entry.Price, test.want)
		}
	}
}

func TestEveryVendorHasModelsWithLimits(t *testing.T) {
	var c Catalogue
	c.load()
	models := map[string]int{}
	for key, entry := range c.entries {
		models[key.vendor]++
		if entry.ContextTokens <= 0 {
			t.Errorf("%v has no context", key)
		}
		if p := entry.Price; p != nil && p.CacheWrite > 2*p.Input {
			t.Errorf("%v has an unlikely price for a cache write: %+v", key, *p)
		}
	}
	for id := range vendors() {
		if models[id] == 0 {
			t.Errorf("%s has no models", id)
		}
	}
	if got, _ := c.Find("openai", "", "gpt-5"); got.ContextTokens != 400_000 || got.OutputTokens != 128_000 {
		t.Errorf("gpt-5 has %+v", got)
	}
}

func TestOtherProvidersLoadNothing(t *testing.T) {
	var c Catalogue
	if _, ok := c.Find("ollama", "http://127.0.0.1:11434/v1", "gpt-5"); ok || c.entries != nil {
		t.Errorf("found: %t, with %d entries loaded", ok, len(c.entries))
	}
	if _, ok := c.Find("openai", "", "gpt-unheard-of"); ok {
		t.Error("found a model that does not exist")
	}
}
