// Package programs holds the small programs that scenarios configure as
// commands and upstreams. The test binary plays them all.
package programs

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
)

// All returns the programs by name, for testscript.Main.
func All() map[string]func() {
	return map[string]func(){
		"linger":        asMain(linger),
		"test-upstream": asMain(serveUpstream),
	}
}

func asMain(run func(args []string) error) func() {
	return func() {
		if err := run(os.Args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
}

// PNG returns the test picture.
func PNG() []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, 2, 2))) // a buffer cannot fail
	return file.Bytes()
}
