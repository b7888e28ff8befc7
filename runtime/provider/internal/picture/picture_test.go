package picture

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/gif"
	"image/png"
	"math/rand/v2"
	"reflect"
	"testing"

	"openprogram.internal/runtime/model"
)

func encode(t *testing.T, picture image.Image) model.Image {
	var data bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&data, picture); err != nil {
		t.Fatal(err)
	}
	return model.Image{MediaType: "image/png", Data: data.Bytes()}
}

func noise(width, height int) image.Image {
	picture := image.NewGray(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix)
	return picture
}

func holding(picture model.Image) model.Request {
	images := []model.Image{picture}
	return model.Request{Messages: []model.Message{{Images: images}, {Calls: []model.Call{{Result: model.Result{Images: images}}}}}}
}

func TestLargeImagesAreScaledTheSameEachTime(t *testing.T) {
	for name, tt := range map[string]struct {
		picture       image.Image
		width, height int
	}{
		"too wide":       {noise(9000, 90), 2000, 20},
		"a hairline":     {noise(1, 9000), 1, 2000},
		"too many bytes": {noise(1200, 1200), 900, 900},
	} {
		t.Run(name, func(t *testing.T) {
			original := encode(t, tt.picture)
			req := holding(original)
			fitted := new(Fitter).Fit(t.Context(), req)
			got := fitted.Messages[0].Images[0]
			header, format, err := image.DecodeConfig(bytes.NewReader(got.Data))
			if err != nil || header.Width != tt.width || header.Height != tt.height || len(got.Data) > maxBytes || got.MediaType != "image/"+format {
				t.Errorf("got %s of %d bytes, %+v, %v", got.MediaType, len(got.Data), header, err)
			}
			if !reflect.DeepEqual(new(Fitter).Fit(t.Context(), req), holding(got)) {
				t.Error("another process scales it differently")
			}
			if !reflect.DeepEqual(req, holding(original)) {
				t.Error("the caller's request was changed")
			}
		})
	}
}

func TestScalingKeepsThePictureAndPutsItOnWhite(t *testing.T) {
	picture := image.NewNRGBA(image.Rect(0, 0, 4000, 2))
	for x := range 2000 {
		picture.Set(x, 0, color.Black)
		picture.Set(x, 1, color.Black)
	}
	scaled, _, err := image.Decode(bytes.NewReader(scale(encode(t, picture)).Data))
	if err != nil {
		t.Fatal(err)
	}
	left, _, _, _ := scaled.At(900, 0).RGBA()
	right, _, _, _ := scaled.At(1100, 0).RGBA()
	if left > 0x1000 || right < 0xf000 {
		t.Errorf("got %x on the left and %x on the right", left, right)
	}
}

func TestOtherImagesAreUntouched(t *testing.T) {
	broken := encode(t, noise(9000, 9))
	broken.Data = broken.Data[:100]
	for name, picture := range map[string]model.Image{"small": encode(t, noise(2000, 9)), "broken": broken, "no image": {Data: []byte("PNG")}} {
		if !reflect.DeepEqual(new(Fitter).Fit(t.Context(), holding(picture)), holding(picture)) {
			t.Errorf("%s: it was changed", name)
		}
	}
}

func TestAnImageTooLargeToDecodeIsLeftOut(t *testing.T) {
	var data bytes.Buffer
	if err := gif.Encode(&data, noise(1, 1), nil); err != nil {
		t.Fatal(err)
	}
	binary.LittleEndian.PutUint32(data.Bytes()[len("GIF89a"):], 0xffffffff) // the width and the height
	got := new(Fitter).Fit(t.Context(), holding(model.Image{MediaType: "image/gif", Data: data.Bytes()})).Messages[0]
	if len(got.Images) > 0 || got.Text != leftOutNotice {
		t.Errorf("got %+v", got)
	}
}
