package outline

import (
	"cmp"
	"strings"
	"testing"
)

// In each source, the lines that start with | are the outermost function around HERE.
func TestAround(t *testing.T) {
	for name, source := range map[string]string{
		"a.go": `
 package a
 
|// run has a label and a raw string.
|func (s *Server[T]) run(
|	ctx context.Context,
|) (err error) {
|retry:
|	HERE()
|	print(` + "`" + `
|Some text.
|` + "`" + `)
|}
 
 func next() {}`,
		"a.py": `
 class A:
     x = 1
 
|    @property
|    async def run(
|        self,
|    ) -> int:
|        def inner():
|            HERE()
|        text = """
|Some text.
|"""
|# A stray comment.
|        return 1
 
     def next(self): ...`,
		"a.rs": `
 impl<T> Store<T> {
|    /// Why.
|    #[inline]
|    pub(crate) async fn run<'a>(&'a self) -> Result<(), Error>
|    where
|        T: Send,
|    {
|        if ready(self) {
|            HERE();
|        }
|    }
     fn next() {}
 }`,
		"arrow.ts": `
 import { a } from './a'
|export const run = async <T>(
|  c: Context
|): Promise<T> => {
|  useEffect(() => {
|    HERE()
|  })
|}
 export const next = 1`,
		"method.ts": `
 export class A {
|  private async run<T>(c: Context): Promise<void> {
|    for (const x of c) {
|      HERE(x)
|    }
|  }
   next() {}
 }`,
		"a.js": `
 setup(app)
|module.exports.run = function (req, res) {
|  if (req) {
|    HERE()
|  }
|};`,
		"A.java": `
 public class A {
|    /**
|     * Why.
|     */
|    @Override
|    public <T> Map<String, List<T>> run(int a,
|            int b) throws IOException {
|        try (var in = open(a)) {
|            HERE();
|        }
|    }
     void next() {}
 }`,
		"gnu.c": `
 #include <a.h>
 
|static struct item *
|run (int a)
|{
|#ifdef X
|  while (a)
|    {
|      HERE ();
|    }
|#endif
|out:
|  return 0;
|}
 int next;`,
		"a.cpp": `
 namespace n {
|template <typename T>
|Store<T>::run(const std::string& name)
|    : name_(name) {
|  HERE();
|}
 }  // namespace n`,
	} {
		var (
			text string
			want Span
			here int
		)
		for i, line := range strings.Split(source, "\n")[1:] {
			if text += line[1:] + "\n"; line[0] == '|' {
				want = Span{cmp.Or(want.First, i+1), i + 1}
			}
			if strings.Contains(line, "HERE") {
				here = i + 1
			}
		}
		for _, line := range []int{here, want.First, want.Last} {
			var got Definition
			for _, d := range New(name, text).Around(line) {
				if d.IsFunction && !got.IsFunction {
					got = d
				}
			}
			if got.Name != "run" || got.Span != want {
				t.Errorf("%s, line %d: got %+v, want run at %v", name, line, got, want)
			}
		}
		if got := New(name+".unknown", text).Around(here); got != nil {
			t.Errorf("%s in an unknown language: got %+v", name, got)
		}
	}
}

func TestAt(t *testing.T) {
	for name, lines := range map[string]map[string]string{
		"a.go":   {"type Cart struct {": "Cart", "const limit = 1": "limit", "go func() {": "", "run(a)": ""},
		"a.py":   {"class Cart(Base):": "Cart", "define(a)": ""},
		"a.rs":   {"pub struct Cart {": "Cart", "macro_rules! check {": "check", `pub extern "C" fn run() {`: "run", "let x = run();": ""},
		"a.tsx":  {"export default function Cart() {": "Cart", "interface Props {": "Props", "run: (a) => a,": "run", "run(a)": "", "if (a) {": "", "it('x', () => {": ""},
		"A.java": {"int size();": "size", "public record Cart(int a) {": "Cart", "return run(a);": "", "run(a);": "", "int a = run(b);": "", "} else if (a) {": ""},
		"a.h":    {"#define MAX(a) a": "MAX", "char *copy(const char *s);": "copy", "struct cart {": "cart", "else if (a) {": "", "free(a);": ""},
	} {
		for line, want := range lines {
			if d, ok := New(name, line+"\n").At(1); ok != (want != "") || ok && d.Name != want {
				t.Errorf("%s in %s: got %q, %t, want %q", line, name, d.Name, ok, want)
			}
		}
	}
}

func TestKindOf(t *testing.T) {
	for want, names := range map[Kind]string{
		Source: "a.go contest.py CMakeLists.txt latest.ts EDIT.c Makefile",
		Test:   "a_test.go test_a.py a.spec.ts CartTest.java tests/data.json",
		Prose:  "README.md docs/a.rst plan.txt PLAN TODO",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := KindOf(name); got != want {
				t.Errorf("%s: got %d, want %d", name, got, want)
			}
		}
	}
}

func FuzzAround(f *testing.F) {
	f.Add("func f(\n)\n{\n", 2)
	f.Add("", 0)
	f.Add("a(\n\n\n@", 4)
	f.Fuzz(func(t *testing.T, text string, line int) {
		for _, name := range []string{"a.go", "a.py", "a.rs", "a.ts", "A.java", "a.c", "a.ipynb"} {
			file := New(name, text)
			for _, d := range file.Around(line % 1000) {
				if d.First < 1 || d.Last > len(file.Lines) || !d.Has(d.Head.First) || !d.Has(d.Head.Last) {
					t.Errorf("%s: %+v is not within %d lines", name, d, len(file.Lines))
				}
			}
		}
	})
}
