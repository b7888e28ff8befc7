package shared

import (
	"io"
	"strings"

	"openprogram.internal/runtime/tool"
)

// imageType returns the media type that a file's first bytes claim, if any.
func imageType(file io.ReaderAt) string {
	var buf [16]byte
	n, _ := file.ReadAt(buf[:], 0) // reading it as text meets the same error
	switch head := string(buf[:n]); {
	case strings.HasPrefix(head, "\x89PNG\r\n\x1a\n"):
		return "image/png"
	case strings.HasPrefix(head, "\xff\xd8\xff"):
		return "image/jpeg"
	case (strings.HasPrefix(head, "GIF87a") || strings.HasPrefix(head, "GIF89a")) && strings.Contains(head, "\x00"):
		return "image/gif" // text may start with those letters, but has no NUL
	case n == len(buf) && head[:4] == "RIFF" && head[8:15] == "WEBPVP8":
		return "image/webp"
	}
	return ""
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
