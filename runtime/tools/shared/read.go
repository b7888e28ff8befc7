package shared

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"openprogram.internal/runtime/internal/sniff"
	"openprogram.internal/runtime/internal/text"
	"openprogram.internal/runtime/tool"
)

func (ts *toolset) readTool() *tool.Tool {
	return &tool.Tool{
		Name:        readName,
		Description: "Read a file in a shared folder: text as numbered lines, or a PNG, JPEG, GIF or WebP image.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"path":{"type":"string","description":"<share>/<relative>, as shared_list shows it."},` +
			`"offset":{"type":"integer","minimum":0,"description":"The first line to show, from 1."},` +
			`"limit":{"type":"integer","minimum":1,"description":"The most lines to show."},` +
			`"rev":{"type":"string","description":"Read it as of this git commit."},` +
			encodingProperty +
			`},"required":["path"],"additionalProperties":false}`),
		Run: tool.Typed(ts.read),
	}
}

type readArgs struct {
	Path     string `json:"path"`
	Offset   int    `json:"offset"`
	Limit    int    `json:"limit"`
	Rev      string `json:"rev"`
	Encoding string `json:"encoding"`
}

func (ts *toolset) read(ctx context.Context, call *tool.Call, args readArgs) (tool.Result, error) {
	if at, err := ts.stored(call, readName, args.Path, args.Rev); err != nil {
		return nil, err
	} else if at != nil {
		content, err := at.Read(ctx, at.revision)
		if err != nil {
			return nil, err
		}
		return ts.show(ctx, strings.NewReader(content), int64(len(content)), args)
	}
	f, err := ts.open(call, args.Path, nil) // The gate has applied the rules.
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if f.Entry.IsDir() {
		return nil, tool.Fail(tool.InvalidValue, "path is a directory; shared_list shows what is in it", nil)
	}
	return ts.show(ctx, f, f.Size, args)
}

// show returns a file as an image, or as the page of lines that args ask for.
func (ts *toolset) show(ctx context.Context, file io.ReaderAt, size int64, args readArgs) (tool.Result, error) {
	encoding, err := lookupEncoding(args.Encoding)
	if err != nil {
		return nil, err
	}
	if mediaType := imageType(file); mediaType != "" {
		return readImage(file, size, mediaType)
	}

	s := ts.scanners.Get().(*text.Scanner)
	defer ts.scanners.Put(s)
	switch err := s.Reset(file, size, encoding); {
	case errors.Is(err, text.ErrBinary):
		return nil, tool.Fail(tool.UnsupportedContent, "the file is neither text nor a PNG, JPEG, GIF or WebP image", nil)
	case err != nil:
		return nil, err
	}
	x := excerpt{page: ts.newPage(), first: max(args.Offset, 1), limit: args.Limit}
	return x.read(ctx, s)
}

// An excerpt is a page of a file's lines.
type excerpt struct {
	page
	first, limit int  // a limit of 0 is none
	lastIsCut    bool // whether the last line is longer than a page
	guessed      bool // whether the encoding is a guess
}

func (x *excerpt) read(ctx context.Context, s *text.Scanner) (tool.Result, error) {
	last := 0
	for number, line := range s.Lines(ctx) {
		last = number
		if number < x.first {
			continue
		}
		if !x.take(number, line) {
			return x.finish(fmt.Sprintf("more lines follow; continue with offset=%d", number)), nil
		}
		x.guessed = x.guessed || s.IsGuessed()
	}
	switch {
	case s.Err() != nil:
		return nil, s.Err()
	case last == 0:
		return x.resultWith("the file is empty"), nil
	case last < x.first:
		return x.resultWith(fmt.Sprintf("offset is past the end; the last line is %d", last)), nil
	}
	return x.finish(""), nil
}

// take adds a line, if it belongs on this page.
func (x *excerpt) take(number int, line []byte) bool {
	if x.lastIsCut || x.limit > 0 && number-x.first >= x.limit {
		return false
	}
	label := strconv.Itoa(number) + "\t"
	if room := x.room() - len(label); x.empty() && len(line) > room {
		line, x.lastIsCut = line[:text.Boundary(line, room)], true
	}
	return x.add(label+string(line)) == nil
}

func (x *excerpt) finish(more string) tool.Result {
	var notes []string
	if x.guessed {
		notes = append(notes, "the file is "+notUTF8)
	}
	if x.lastIsCut {
		notes = append(notes, "this line is cut to fit; shared_grep can search the rest of it")
	}
	if more != "" {
		notes = append(notes, more)
	}
	if notes == nil {
		return x.result()
	}
	return x.resultWith(strings.Join(notes, "; "))
}

// imageType returns the media type that a file's first bytes claim, if any.
func imageType(file io.ReaderAt) string {
	var head [16]byte
	n, _ := file.ReadAt(head[:], 0) // Reading the file as text will report any error.
	mediaType := sniff.ImageType(head[:n])
	if mediaType == "image/gif" && bytes.IndexByte(head[:n], 0) < 0 {
		return "" // Text may start with "GIF89a", but has no NUL.
	}
	return mediaType
}

func readImage(file io.ReaderAt, size int64, mediaType string) (tool.Result, error) {
	if size > tool.MaxResult {
		return nil, tool.Fail(tool.TooLarge, "the image is over the limit of 4 MiB", nil)
	}
	image := make([]byte, size)
	if _, err := file.ReadAt(image, 0); err != nil {
		return nil, err
	}
	return tool.Result{{Image: image, MediaType: mediaType}}, nil
}
