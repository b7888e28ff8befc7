package tool

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
)

// An argument is a random schema, a value that fits it, and that value as a
// careless model might send it.
type argument struct {
	schema         jsonObject
	valid, slipped any
}

type generator struct{ *rand.Rand }

// forArguments checks a property of the same random arguments on every run.
func forArguments(t *testing.T, check func(g generator, s *Schema, a argument)) {
	for seed := range uint64(300) {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		a := g.maybeQuoted(g.object(2))
		if check(g, NewSchema(encode(a.schema)), a); t.Failed() {
			t.Fatalf("with seed %d and the schema %s", seed, encode(a.schema))
		}
	}
}

func encode(v any) string {
	encoded, err := Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

func (g generator) pick(choices ...any) any { return choices[g.IntN(len(choices))] }

func (g generator) value(depth int) argument {
	scalar := func(kind string, v any) argument { return argument{jsonObject{"type": kind}, v, v} }
	switch n := g.IntN(6); {
	case n == 0:
		return g.maybeQuoted(scalar("integer", g.Int64()>>g.IntN(63)))
	case n == 1:
		return g.maybeQuoted(scalar("number", g.NormFloat64()))
	case n == 2:
		return g.maybeQuoted(scalar("boolean", g.IntN(2) == 0))
	case n == 3 && depth > 0:
		return g.list(depth - 1)
	case n == 4 && depth > 0:
		return g.maybeQuoted(g.object(depth - 1))
	}
	return scalar("string", g.pick("a <b>", "7", "true", "null", "{}", "[id].tsx", "é\n"))
}

func (g generator) list(depth int) argument {
	item := g.value(depth)
	a := argument{jsonObject{"type": "array", "items": item.schema}, []any{item.valid}, []any{item.slipped}}
	if item.schema["type"] == "string" && g.IntN(2) == 0 {
		a.slipped = item.valid
		return a
	}
	return g.maybeQuoted(a)
}

func (g generator) object(depth int) argument {
	properties, required, valid, slipped := jsonObject{}, []string{}, jsonObject{}, jsonObject{}
	for i := range 1 + g.IntN(4) {
		name, field := fmt.Sprint("field", i), g.value(depth)
		properties[name] = field.schema
		switch g.IntN(4) {
		case 0: // The model means to leave it out.
			slipped[name] = nil
			if field.schema["type"] != "string" {
				slipped[name] = g.pick(nil, "")
			}
			continue
		case 1:
			required = append(required, name)
		}
		valid[name], slipped[name] = field.valid, field.slipped
	}
	return argument{jsonObject{"type": "object", "properties": properties, "required": required}, valid, slipped}
}

// maybeQuoted sometimes sends a value as a string that holds its JSON.
func (g generator) maybeQuoted(a argument) argument {
	if g.IntN(3) == 0 {
		a.slipped = encode(a.slipped)
	}
	return a
}

func TestRepairKeepsValidArguments(t *testing.T) {
	forArguments(t, func(_ generator, s *Schema, a argument) {
		valid, _ := json.MarshalIndent(a.valid, "", " ")
		if got := s.Repair(valid); string(got) != string(valid) {
			t.Errorf("got %s, want %s", got, valid)
		}
	})
}

func TestRepairUndoesEverySlip(t *testing.T) {
	forArguments(t, func(_ generator, s *Schema, a argument) {
		if got, want := s.Repair([]byte(encode(a.slipped))), encode(a.valid); string(got) != want {
			t.Errorf("from %s:\ngot  %s\nwant %s", encode(a.slipped), got, want)
		}
	})
}

// These arguments were made for another schema, so most are beyond repair.
func TestRepairingTwiceIsRepairingOnce(t *testing.T) {
	forArguments(t, func(g generator, s *Schema, _ argument) {
		given := encode(g.object(2).slipped)
		once := s.Repair([]byte(given))
		if twice := s.Repair(once); string(twice) != string(once) {
			t.Errorf("from %s:\nonce  %s\ntwice %s", given, once, twice)
		}
	})
}
