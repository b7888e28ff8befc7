package outline

import (
	"path"
	"regexp"
	"strings"
	"sync"
)

// A Language is a family whose files can use each other's names. The zero Language is
// every other kind of text.
type Language string

// The languages.
const (
	Go         Language = "go"
	Python     Language = "python"
	JavaScript Language = "javascript" // and TypeScript
	Rust       Language = "rust"
	Java       Language = "java"
	C          Language = "c" // and C++
)

// LanguageOf goes by a file's name.
func LanguageOf(name string) Language {
	switch strings.ToLower(path.Ext(name)) {
	case ".go":
		return Go
	case ".py", ".pyi":
		return Python
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte":
		return JavaScript
	case ".rs":
		return Rust
	case ".java":
		return Java
	case ".c", ".h", ".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx", ".inl", ".cu":
		return C
	}
	return ""
}

// A grammar has the patterns for a line, less its indentation. One group takes part in a
// match, and is the name. In callLike, the type comes before it.
type grammar struct {
	// function and other start a definition. callLike starts a function only if a body
	// follows, or a type comes first.
	function, other, callLike *regexp.Regexp
	// member may declare a field or a constant.
	member *regexp.Regexp
	// quote, unless empty, opens and closes a string of several lines.
	quote string
}

const (
	rustVisibility = `(?:pub(?:\([^)]*\))? +)?`
	javaPrefix     = `(?:@\w+(?:\([^)]*\))? +)*`
	jsModifiers    = `(?:(?:export|default|declare|abstract|async|public|private|protected|static|override|readonly|get|set) +)*`
	lastWord       = `(?:[\w<>\[\],.*&() ]*[ *&])?#?(\w+)\?? *(?:[=;:,]|$)`
	never          = `\b\B`
)

// grammars are compiled on first use, which keeps that out of start-up.
var grammars = sync.OnceValue(func() map[Language]*grammar {
	compile := func(function, other, callLike, member, quote string) *grammar {
		start := func(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)`) }
		return &grammar{start(function), start(other), start(callLike), start(member), quote}
	}
	return map[Language]*grammar{
		Go:     compile(`func (?:\([^)]*\) *)?(\w+)`, `(?:type|var|const) (\w+)`, never, `(\w+)`, "`"),
		Python: compile(`(?:async +)?def +(\w+)`, `class +(\w+)`, never, `(?:self\.)?(\w+) *[:=]`, `"""`),
		Rust: compile(
			rustVisibility+`(?:(?:default|const|async|unsafe|extern(?: "\w+")?) +)*fn +(\w+)|macro_rules! *(\w+)`,
			rustVisibility+`(?:struct|enum|trait|union|type|const|static(?: mut)?) +(\w+)|(?:unsafe +)?impl\b()`,
			never, rustVisibility+`(\w+) *[:,({=]`, ""),
		JavaScript: compile(
			jsModifiers+`(?:function[ *]+(\w+)|(?:const +|let +|var +|\w+\.)*#?(\w+)(?: *:[^=]+)? *[=:] *(?:async\b *)?`+
				`(?:function\b|<\w*(?:$|,| extends|>\()|\(\{?$|(?:\(.*\)(?: *:[^=]+)?|\w+) *=>))`,
			jsModifiers+`(?:class|interface|(?:const )?enum|type|const|let|var) +(\w+)`,
			jsModifiers+`()[*#]?(\w+) *(?:<.*>)?\(`, `(?:readonly +)?(\w+)\??\(|`+lastWord, "`"),
		Java: compile(never, javaPrefix+`(?:[a-z-]+ +)*(?:class|@?interface|enum|record) +(\w+)`,
			javaPrefix+`([\w<>\[\],.?& ]+ )?(\w+) *\(`, lastWord, `"""`),
		C: compile(`# *define +(\w+)`,
			`(?:template *<.*> *)?(?:typedef +)?(?:struct|class|union|enum(?: class)?) +(\w+) *(?:[:{]|final|$)|typedef [^(]*\b(\w+);|using +(\w+) *=`,
			`([\w:<>,*&\[\]\t ]*[ *&\t])?(?:\w+(?:<[^>]*>)?::)*~?(\w+) *\(`, `\} *(\w+);|`+lastWord, ""),
	}
})

// isStatement reports whether a line that starts with a word defines nothing, whatever it looks like.
func isStatement(word string) bool {
	switch word {
	case "if", "else", "for", "while", "do", "switch", "case", "try", "catch", "return", "throw", "new", "await", "yield",
		"goto", "assert", "super", "with", "import", "from", "package", "use":
		return true
	}
	return false
}

// A Kind is what a file is for. Reviewers are sent the kinds in this order.
type Kind int

// The kinds.
const (
	Source Kind = iota
	Test
	Prose
)

var testName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^test_|[._-](?:tests?|spec|unittest)$|Tests?$`)
})

// KindOf goes by a file's path.
func KindOf(name string) Kind {
	base := path.Base(name)
	switch strings.ToLower(path.Ext(base)) {
	case ".md", ".mdx", ".markdown", ".rst", ".adoc", ".org":
		return Prose
	case "":
		if base == strings.ToUpper(base) && base != strings.ToLower(base) && base != "BUILD" && base != "WORKSPACE" { // as README is
			return Prose
		}
	case ".txt":
		if base != "CMakeLists.txt" && !strings.HasPrefix(base, "requirements") {
			return Prose
		}
	}
	for dir := range strings.SplitSeq(path.Dir(name), "/") {
		switch dir {
		case "test", "tests", "__tests__", "spec", "testdata":
			return Test
		}
	}
	if Topic(name) != stem(name) {
		return Test
	}
	return Source
}

// Topic is the name that a file has in common with its header and its test.
func Topic(name string) string { return testName().ReplaceAllString(stem(name), "") }

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }
