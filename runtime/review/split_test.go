package review

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// sized has lines of the given sizes, which all differ from each other's.
func sized(path string, sizes ...int) patch {
	p := patch{file: &file{File: modified(path, "", "")}}
	for i, size := range sizes {
		line := fmt.Sprintf("%s:%d", path, i)
		p.lines = append(p.lines, line+strings.Repeat(".", max(size-len(line)-1, 0))+"\n")
	}
	return p
}

func TestSplit(t *testing.T) {
	const space = 100 // for lines, in a part with one patch
	room := sized("a").frame() + space
	for _, tt := range []struct {
		name    string
		patches []patch
		// A part is the path and the count of lines of each patch, with "…" if it continues.
		want    []string
		leftOut []string
	}{
		{"nothing", nil, nil, nil},
		{"small ones share a part", []patch{sized("a", 10), sized("b", 10)}, []string{"a1 b1"}, nil},
		{"one without lines is still sent", []patch{sized("a")}, []string{"a0"}, nil},
		{"one that a part can hold stays whole", []patch{sized("a", 10), sized("b", 50, 50)}, []string{"a1", "b2"}, nil},
		{"a larger one is divided", []patch{sized("a", 10), sized("b", 50, 50, 50, 50, 10), sized("c", 10)}, []string{"a1", "b2…", "b2…", "b1 c1"}, nil},
		{"a line is too long", []patch{sized("a", 10, 101), sized("b", 100)}, []string{"b1"}, []string{"a"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			parts, leftOut := split(tt.patches, room)
			var got []string
			for _, part := range parts {
				var patches []string
				for _, p := range part {
					patches = append(patches, fmt.Sprint(p.file.Path, len(p.lines))+map[bool]string{true: "…"}[p.continues])
				}
				got = append(got, strings.Join(patches, " "))
			}
			var left []string
			for _, f := range leftOut {
				left = append(left, f.Path)
			}
			equal(t, got, tt.want)
			equal(t, left, tt.leftOut)
		})
	}
}

func TestRelatedFilesShareAPartAndSourceGoesFirst(t *testing.T) {
	var patches []patch
	for path := range strings.FieldsSeq("README.md a/x.go a/x_test.go b/x.go b/x_test.go include/io.h lib/cart.py src/io.c tests/test_cart.py tests/test_other.py") {
		patches = append(patches, sized(path, 1000))
	}
	for room, want := range map[int][]string{
		2300:    {"a/x.go a/x_test.go", "b/x.go b/x_test.go", "lib/cart.py tests/test_cart.py", "src/io.c include/io.h", "tests/test_other.py README.md"},
		100_000: {"a/x.go b/x.go lib/cart.py src/io.c include/io.h a/x_test.go b/x_test.go tests/test_cart.py tests/test_other.py README.md"},
	} {
		parts, _ := split(patches, room)
		var got []string
		for _, p := range parts {
			got = append(got, strings.Join(p.paths(), " "))
		}
		equal(t, got, want)
	}
}

// Splitting what was split already, as after an overflow, must keep that true.
func TestEveryLineLandsInExactlyOnePartOrItsFileIsNamed(t *testing.T) {
	divided, refused := 0, 0
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var patches []patch
		for i := range rng.IntN(12) {
			sizes := make([]int, rng.IntN(1<<rng.IntN(9)))
			for j := range sizes {
				sizes[j] = rng.IntN(80 + 200*(i%2))
			}
			patches = append(patches, sized(fmt.Sprint("f", i), sizes...))
		}
		room := 200 + rng.IntN(2000)
		parts, leftOut := split(patches, room)
		if seed%2 == 1 {
			room /= 2
			var more []*file
			parts, more = split(slices.Concat(parts...), room)
			leftOut = append(leftOut, more...)
		}

		sent, ends := map[*file][]string{}, map[*file]int{}
		for _, part := range parts {
			if size := len(part.text()); size == 0 || size > room {
				t.Fatalf("seed %d: a part has %d bytes, with room for %d", seed, size, room)
			}
			for _, p := range part {
				if ends[p.file] > 0 {
					t.Fatalf("seed %d: %s goes on after its end", seed, p.file.Path)
				}
				if sent[p.file] = append(sent[p.file], p.lines...); p.continues {
					divided++
				} else {
					ends[p.file]++
				}
			}
		}
		for _, p := range patches {
			if slices.Contains(leftOut, p.file) {
				refused++
			} else if ends[p.file] != 1 || !slices.Equal(sent[p.file], p.lines) {
				t.Fatalf("seed %d: %d of the %d lines of %s were sent", seed, len(sent[p.file]), len(p.lines), p.file.Path)
			}
		}
	}
	if divided == 0 || refused == 0 {
		t.Errorf("the cases divided %d patches and left out %d", divided, refused)
	}
}
