package gate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/sniff"
	"openprogram.internal/runtime/tool"
)

// canonical re-encodes arguments, so that the gate and the tool cannot read a
// repeated key differently, and no escape can disguise a secret.
func (g *Gate) canonical(args json.RawMessage) (json.RawMessage, error) {
	var value any
	dec := json.NewDecoder(bytes.NewReader(args))
	dec.UseNumber()
	if len(args) > 0 && dec.Decode(&value) != nil {
		return nil, tool.ArgumentError("they must be a JSON object")
	}
	if value == nil {
		return json.RawMessage("{}"), nil
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return json.RawMessage(g.Secrets.Hide(string(encoded))), nil
}

// run turns whatever the tool returns into a clean result or a [*tool.Failure].
func (g *Gate) run(ctx context.Context, t *tool.Tool, call *tool.Call) (tool.Result, error) {
	result, err := t.Run(ctx, call)
	if err == nil {
		return g.inspect(t, result)
	}
	if failure, ok := errors.AsType[*tool.Failure](err); ok {
		return nil, failure
	}
	return nil, executionFailed(err)
}

func executionFailed(cause error) error {
	return tool.Fail(tool.ExecutionFailed, "the tool failed; the owner can see why with `mcp-serve tools run`", cause)
}

// inspect lets through only valid text without secrets, and real images.
func (g *Gate) inspect(t *tool.Tool, result tool.Result) (tool.Result, error) {
	hugeImage := func(block tool.Block) bool { return len(block.Image) > tool.MaxResult }
	if slices.ContainsFunc(result, hugeImage) || t.External && result.Oversized() {
		return nil, tool.Fail(tool.TooLarge, "the result is past the limit of 4 MiB; ask for less", nil)
	}
	clean := make(tool.Result, len(result))
	for i, block := range result {
		if block.MediaType == "" && block.Image == nil {
			clean[i].Text = g.Secrets.Hide(strings.ToValidUTF8(block.Text, "\uFFFD"))
			continue
		}
		actual := sniff.ImageType(block.Image)
		if actual == "" || !strings.HasPrefix(block.MediaType, "image/") || g.Secrets.InBytes(block.Image) {
			return nil, tool.Fail(tool.UnsupportedContent, "the result is neither text nor a PNG, JPEG, GIF or WebP image",
				fmt.Errorf("declared as %q, found %q", block.MediaType, actual))
		}
		clean[i] = tool.Block{Image: block.Image, MediaType: actual}
	}
	return g.hideAcrossBlocks(clean), nil
}

// hideAcrossBlocks hides a secret that runs from one text block into the next.
// A result that has one comes back as a single text, followed by its images.
func (g *Gate) hideAcrossBlocks(result tool.Result) tool.Result {
	if len(result) < 2 {
		return result
	}
	whole := strings.Join(result.Texts(), "")
	if !g.Secrets.In(whole) {
		return result
	}
	images := slices.DeleteFunc(result, func(block tool.Block) bool { return block.MediaType == "" })
	return append(tool.Text(g.Secrets.Hide(whole)), images...)
}
