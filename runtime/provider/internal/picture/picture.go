// Package picture scales a request's images down to what every model takes.
package picture

import (
	"bytes"
	"context"
	"crypto/sha256"
	"image"
	"image/color"
	_ "image/gif" // registers the format
	"image/jpeg"
	_ "image/png" // registers the format
	"slices"
	"sync"

	_ "golang.org/x/image/webp" // registers the format

	"openprogram.internal/runtime/model"
)

const (
	// maxSide is Claude's limit, in pixels, for a request with many images.
	maxSide = 2000
	// maxBytes lets twenty images fit in one request, in base64.
	maxBytes = 700_000
	// maxDecoded bounds the memory that decoding takes, since a small file can
	// declare any size.
	maxDecoded = 256 << 20
	quality    = 85
)

// maxCached is in bytes. It is more than one request can hold.
const maxCached = 32 << 20

const leftOutNotice = "\n[An image is left out: it has too many pixels.]"

// A Fitter scales images, and remembers the results, since each request of a
// session sends the same ones again. The zero value is ready to use.
type Fitter struct {
	mu     sync.Mutex // held while scaling, so that one image is decoded at a time
	scaled map[[sha256.Size]byte]model.Image
	cached int
}

// Fit returns req with every image within the limits, or left out with a notice
// if it is too large to decode. It stops scaling once ctx is done.
func (f *Fitter) Fit(ctx context.Context, req model.Request) model.Request {
	if !req.HasImages() {
		return req
	}
	req.Messages = slices.Clone(req.Messages)
	for i := range req.Messages {
		m := &req.Messages[i]
		m.Text, m.Images = f.fit(ctx, m.Text, m.Images)
		m.Calls = slices.Clone(m.Calls)
		for j := range m.Calls {
			result := &m.Calls[j].Result
			result.Text, result.Images = f.fit(ctx, result.Text, result.Images)
		}
	}
	return req
}

func (f *Fitter) fit(ctx context.Context, text string, images []model.Image) (string, []model.Image) {
	var fitted []model.Image
	for _, image := range images {
		switch header, format, tooLarge := measure(image.Data); {
		case !tooLarge || ctx.Err() != nil:
			fitted = append(fitted, image)
		case decodedSize(header, format) > maxDecoded:
			text += leftOutNotice
		default:
			fitted = append(fitted, f.scaleOnce(image))
		}
	}
	return text, fitted
}

func (f *Fitter) scaleOnce(image model.Image) model.Image {
	key := sha256.Sum256(image.Data)
	f.mu.Lock()
	defer f.mu.Unlock()
	if scaled, ok := f.scaled[key]; ok {
		return scaled
	}
	if f.scaled == nil || f.cached > maxCached {
		f.scaled, f.cached = map[[sha256.Size]byte]model.Image{}, 0
	}
	scaled := scale(image)
	f.scaled[key] = scaled
	f.cached += len(scaled.Data)
	return scaled
}

// measure reads an image's header, and reports whether it needs scaling. An
// image that cannot be read does not: the provider is left to judge it.
func measure(data []byte) (header image.Config, format string, tooLarge bool) {
	header, format, err := image.DecodeConfig(bytes.NewReader(data))
	return header, format, err == nil && (max(header.Width, header.Height) > maxSide || len(data) > maxBytes)
}

// decodedSize estimates the memory that decoding an image takes.
func decodedSize(header image.Config, format string) float64 {
	bytesPerPixel := 4.0
	switch _, paletted := header.ColorModel.(color.Palette); {
	case format == "jpeg" && header.ColorModel != color.GrayModel:
		bytesPerPixel = 8 // A progressive one keeps its coefficients too.
	case header.ColorModel == color.RGBA64Model, header.ColorModel == color.NRGBA64Model:
		bytesPerPixel = 8
	case paletted:
		bytesPerPixel = 1
	}
	const workingRows = 2 // These matter if the image is one long row.
	return float64(header.Width) * float64(header.Height+workingRows) * bytesPerPixel
}

// scale returns a JPEG within the limits. The same input always gives the same
// bytes, so a conversation keeps its prefix. An image that turns out to be
// unreadable is returned as it is.
func scale(original model.Image) model.Image {
	decoded, _, err := image.Decode(bytes.NewReader(original.Data))
	source, ok := decoded.(image.RGBA64Image) // every standard type is one
	if err != nil || !ok || source.Bounds().Empty() {
		return original
	}
	side := min(max(source.Bounds().Dx(), source.Bounds().Dy()), maxSide)
	for ; ; side = side * 3 / 4 {
		source = resize(source, side)
		var encoded bytes.Buffer
		_ = jpeg.Encode(&encoded, source, &jpeg.Options{Quality: quality}) // it fails only on a size past maxSide
		if encoded.Len() <= maxBytes {
			return model.Image{MediaType: "image/jpeg", Data: encoded.Bytes()}
		}
	}
}

// resize draws source on white, with that many pixels on its longer side. Each
// pixel is the mean of those that it covers. The filters of x/image/draw take
// either hundreds of megabytes or several times as long.
func resize(source image.RGBA64Image, side int) *image.RGBA {
	from := source.Bounds()
	longer := max(from.Dx(), from.Dy())
	width, height := max(from.Dx()*side/longer, 1), max(from.Dy()*side/longer, 1)
	to := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		top, bottom := y*from.Dy()/height, (y+1)*from.Dy()/height
		for x := range width {
			area := image.Rect(x*from.Dx()/width, top, (x+1)*from.Dx()/width, bottom)
			to.SetRGBA(x, y, meanOnWhite(source, area.Add(from.Min)))
		}
	}
	return to
}

func meanOnWhite(source image.RGBA64Image, area image.Rectangle) color.RGBA {
	var r, g, b int
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			c := source.RGBA64At(x, y)
			white := 0xffff - int(c.A)
			r, g, b = r+int(c.R)+white, g+int(c.G)+white, b+int(c.B)+white
		}
	}
	mean := func(sum int) uint8 { return uint8(sum / (area.Dx() * area.Dy()) >> 8) }
	return color.RGBA{R: mean(r), G: mean(g), B: mean(b), A: 0xff}
}
