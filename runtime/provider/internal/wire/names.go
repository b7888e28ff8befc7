package wire

import (
	"crypto/sha256"
	"encoding/base32"
	"strconv"
	"strings"
)

// The strictest limits among the APIs.
const (
	maxIDLength   = 40
	MaxNameLength = 64
	digestLength  = 9 // the only length of id that Mistral takes
)

func portableID(id string) bool {
	return id != "" && len(id) <= maxIDLength && !strings.ContainsFunc(id, unportable)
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
	for _, taken := s[id]; taken || !acceptable; _, taken = s[claimed] {
		s[id]++
		claimed, acceptable = digest(id+"#"+strconv.Itoa(s[id])), true
	}
	s[claimed] = 0
	return claimed
}

// portableName returns name, or a likeness of it that no other name has.
func portableName(name string) string {
	likeness := strings.Map(func(r rune) rune {
		if unportable(r) {
			return '_'
		}
		return r
	}, name)
	if likeness == "" || likeness[0] == '-' || isDigit(rune(likeness[0])) {
		likeness = "_" + likeness
	}
	if likeness == name && len(name) <= MaxNameLength {
		return name
	}
	return likeness[:min(len(likeness), MaxNameLength-digestLength-1)] + "_" + digest(name)
}

func unportable(r rune) bool {
	letter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	return !letter && !isDigit(r) && r != '_' && r != '-'
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:digestLength])
}
