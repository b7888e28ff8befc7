package search

import "strings"

// stem reduces a folded English word by M. F. Porter's algorithm of 1980, so
// that "databases" and "database" are one term. Other words pass unchanged.
func stem(word string) string {
	if len(word) < 3 || strings.IndexFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) >= 0 {
		return word
	}
	word = dropInflection(dropPlural(word))
	if base, ok := strings.CutSuffix(word, "y"); ok && hasVowel(base) {
		word = base + "i"
	}
	word = rewrite(word, doubleSuffixes[:], 1)
	word = rewrite(word, derivations[:], 1)
	if base, ok := strings.CutSuffix(word, "ion"); !ok {
		word = rewrite(word, endings[:], 2)
	} else if measure(base) > 1 && strings.ContainsAny(base[len(base)-1:], "st") {
		word = base
	}
	if base, ok := strings.CutSuffix(word, "e"); ok {
		if m := measure(base); m > 1 || m == 1 && !endsShort(base) {
			word = base
		}
	}
	if strings.HasSuffix(word, "ll") && measure(word) > 1 {
		word = word[:len(word)-1]
	}
	return word
}

func dropPlural(word string) string {
	switch {
	case strings.HasSuffix(word, "sses"), strings.HasSuffix(word, "ies"):
		return word[:len(word)-2]
	case strings.HasSuffix(word, "ss"):
		return word
	}
	return strings.TrimSuffix(word, "s")
}

func dropInflection(word string) string {
	if base, ok := strings.CutSuffix(word, "eed"); ok {
		if measure(base) > 0 {
			return base + "ee"
		}
		return word
	}
	base, ok := strings.CutSuffix(word, "ed")
	if !ok {
		base, ok = strings.CutSuffix(word, "ing")
	}
	if !ok || !hasVowel(base) {
		return word
	}
	switch last := len(base) - 1; {
	case strings.HasSuffix(base, "at"), strings.HasSuffix(base, "bl"), strings.HasSuffix(base, "iz"):
		return base + "e"
	case last > 0 && base[last] == base[last-1] && !strings.ContainsAny(base[last:], "aeioulsz"):
		return base[:last]
	case measure(base) == 1 && endsShort(base):
		return base + "e"
	}
	return base
}

type rule struct{ suffix, replacement string }

// rewrite applies the first rule whose suffix fits, if what is left has at
// least the given measure.
func rewrite(word string, rules []rule, least int) string {
	for _, r := range rules {
		if word[len(word)-1] != r.suffix[len(r.suffix)-1] {
			continue
		}
		if base, ok := strings.CutSuffix(word, r.suffix); ok {
			if measure(base) >= least {
				return base + r.replacement
			}
			break
		}
	}
	return word
}

var doubleSuffixes = [...]rule{
	{"ational", "ate"}, {"tional", "tion"}, {"enci", "ence"}, {"anci", "ance"}, {"izer", "ize"},
	{"bli", "ble"}, {"alli", "al"}, {"entli", "ent"}, {"eli", "e"}, {"ousli", "ous"},
	{"ization", "ize"}, {"ation", "ate"}, {"ator", "ate"}, {"alism", "al"}, {"iveness", "ive"},
	{"fulness", "ful"}, {"ousness", "ous"}, {"aliti", "al"}, {"iviti", "ive"}, {"biliti", "ble"},
	{"logi", "log"},
}

var derivations = [...]rule{
	{"icate", "ic"}, {"ative", ""}, {"alize", "al"}, {"iciti", "ic"}, {"ical", "ic"}, {"ful", ""}, {"ness", ""},
}

var endings = [...]rule{
	{"al", ""}, {"ance", ""}, {"ence", ""}, {"er", ""}, {"ic", ""}, {"able", ""}, {"ible", ""},
	{"ant", ""}, {"ement", ""}, {"ment", ""}, {"ent", ""}, {"ou", ""}, {"ism", ""}, {"ate", ""},
	{"iti", ""}, {"ous", ""}, {"ive", ""}, {"ize", ""},
}

func isVowel(word string, i int) bool {
	switch word[i] {
	case 'a', 'e', 'i', 'o', 'u':
		return true
	case 'y':
		return i > 0 && !isVowel(word, i-1)
	}
	return false
}

func hasVowel(word string) bool {
	for i := range len(word) {
		if isVowel(word, i) {
			return true
		}
	}
	return false
}

// measure counts the places where a consonant follows a vowel.
func measure(word string) (m int) {
	for i := 1; i < len(word); i++ {
		if isVowel(word, i-1) && !isVowel(word, i) {
			m++
		}
	}
	return m
}

// endsShort reports whether word ends in a short syllable, as "hop" does.
func endsShort(word string) bool {
	n := len(word)
	return n >= 3 && !isVowel(word, n-3) && isVowel(word, n-2) && !isVowel(word, n-1) &&
		!strings.ContainsAny(word[n-1:], "wxy")
}
