// Package result turns a cell's output into the result that a model reads.
//
//	var draft result.Draft
//	err := draft.Log("hello")
//	r := draft.Finish(ctx, failure, result.Options{MaxOutput: 40_000, Save: folder.SaveUnique})
//
// Images come first, shrunk to a size that models accept; then structured
// blocks, the text and the notices. What is cut is saved whole, and its path is given.
package result

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"wheelhouse/internal/api"
)

// The limits on one cell's output, before any of it is cut for the model.
const (
	maxTextBytes  = 32 << 20
	maxImages     = 20
	maxImageBytes = 64 << 20
	maxMetaBytes  = 256 << 10
	maxBlocks     = 1000
	maxNotices    = 40
)

// A Draft collects a cell's output. It is safe for concurrent use, and its zero value is ready.
type Draft struct {
	// Redact, if set, takes secrets out of a text before that is cut or saved. It must not change.
	Redact func(string) string

	mu         sync.Mutex // guards the fields below
	logs       []string
	value      *string
	images     []api.Image
	blocks     []api.Block
	isError    bool
	structured json.RawMessage
	meta       map[string]any
	notices    []string
	// frame is the newest screenshot of the desktop. frameID is the ID by which coordinates refer
	// to it.
	frame       []byte
	frameID     string
	screenshots map[[sha256.Size]byte]bool

	textBytes, imageBytes, metaBytes int
}

func (d *Draft) spendTextLocked(bytes int) error {
	if d.textBytes+bytes > maxTextBytes {
		return api.Errorf(
			api.OutputLimit,
			"the cell was stopped for printing more than 32 MiB. Print less, or write to a file with node:fs",
		)
	}
	d.textBytes += bytes
	return nil
}

// Log adds one entry to the text.
func (d *Draft) Log(entry string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.spendTextLocked(len(entry) + 16) // an empty entry takes room too
	if err == nil {
		d.logs = append(d.logs, entry)
	}
	return err
}

// Value sets the text of the cell's last expression.
func (d *Draft) Value(text string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.spendTextLocked(len(text))
	if err == nil {
		d.value = &text
	}
	return err
}

// Notice adds a line to the notices.
func (d *Draft) Notice(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.addNoticeLocked(text)
}

// NoticeOnce adds a line to the notices, unless they have it.
func (d *Draft) NoticeOnce(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Contains(d.notices, text) {
		d.addNoticeLocked(text)
	}
}

// Announce puts a line before the other notices, even if their limit has been reached.
func (d *Draft) Announce(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.notices = append([]string{text}, d.notices...)
}

// moreNotices stands for all the notices after maxNotices.
const moreNotices = "There were more notices, which are not shown."

func (d *Draft) addNoticeLocked(text string) {
	if len(d.notices) < maxNotices {
		d.notices = append(d.notices, truncateBytes(d.redacted(text), 4000))
	} else if !slices.Contains(d.notices, moreNotices) {
		d.notices = append(d.notices, moreNotices)
	}
}

func (d *Draft) redacted(text string) string {
	if d.Redact == nil {
		return text
	}
	return d.Redact(text)
}

// Frame sets the screenshot of the desktop that the result has.
func (d *Draft) Frame(data []byte, id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.frame, d.frameID = data, id
}

// Screenshot records that these bytes are a real screenshot of a tab.
func (d *Draft) Screenshot(data []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.screenshots == nil {
		d.screenshots = map[[sha256.Size]byte]bool{}
	}
	d.screenshots[sha256.Sum256(data)] = true
}

// Image adds a picture, with the type of its bytes. It refuses anything else as an invalid argument.
func (d *Draft) Image(givenType string, data []byte) error {
	mimeType, err := imageType(givenType, data)
	if err != nil {
		return api.Errorf(api.InvalidArgument, "emitImage showed nothing: %v", err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.addImageLocked(mimeType, data)
}

func (d *Draft) addImageLocked(mimeType string, data []byte) error {
	d.imageBytes += len(data)
	if len(d.images) == maxImages || d.imageBytes > maxImageBytes {
		return api.Errorf(
			api.OutputLimit,
			"the cell was stopped for emitting more than %d images, or 64 MiB of them. Save the rest to files",
			maxImages,
		)
	}
	d.images = append(d.images, api.Image{MimeType: mimeType, Data: data})
	return nil
}

// Meta merges an object into the result's _meta.
func (d *Draft) Meta(object json.RawMessage) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.mergeMetaLocked(object)
}

func (d *Draft) mergeMetaLocked(object json.RawMessage) error {
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil {
		return nil //nolint:nilerr // what is no object has nothing to merge
	}
	d.metaBytes += len(object)
	if d.metaBytes > maxMetaBytes {
		return api.Errorf(
			api.OutputLimit, "the cell was stopped for setting more than 256 KiB of _meta",
		)
	}
	if d.meta == nil {
		d.meta = map[string]any{}
	}
	for key, value := range fields {
		d.meta[key] = value
	}
	return nil
}

// Structured adds an MCP result that the cell wrote itself.
func (d *Draft) Structured(raw json.RawMessage) error {
	var given struct {
		Content    []json.RawMessage `json:"content"`
		IsError    bool              `json:"isError"`
		Structured json.RawMessage   `json:"structuredContent"`
		Meta       json.RawMessage   `json:"_meta"`
	}
	if err := json.Unmarshal(raw, &given); err != nil {
		return api.Errorf(api.InvalidArgument, "the structured result is not valid: %v", err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.isError = d.isError || given.IsError
	if given.Structured != nil {
		d.structured = given.Structured
	}
	for _, block := range given.Content {
		if err := d.addBlockLocked(block); err != nil {
			return err
		}
	}
	return d.mergeMetaLocked(given.Meta)
}

// addImageBlockLocked adds the picture of a block. If the block holds none, a notice says why.
func (d *Draft) addImageBlockLocked(raw json.RawMessage) error {
	var picture struct {
		MimeType string
		Data     []byte
	}
	if json.Unmarshal(raw, &picture) != nil {
		d.addNoticeLocked("An image block was left out: its data must be a base64 string, and its mimeType a string")
		return nil //nolint:nilerr // the notice reports it
	}
	mimeType, err := imageType(picture.MimeType, picture.Data)
	if err != nil {
		d.addNoticeLocked("An image block was left out: " + err.Error())
		return nil //nolint:nilerr // the notice reports it
	}
	if slices.ContainsFunc(d.images, func(other api.Image) bool { return slices.Equal(other.Data, picture.Data) }) {
		return nil
	}
	return d.addImageLocked(mimeType, picture.Data)
}

func (d *Draft) addBlockLocked(raw json.RawMessage) error {
	var block struct{ Type string }
	if json.Unmarshal(raw, &block) == nil && block.Type == "image" {
		return d.addImageBlockLocked(raw)
	}
	if len(d.blocks) == maxBlocks {
		return api.Errorf(
			api.OutputLimit, "the cell was stopped for emitting more than %d blocks", maxBlocks,
		)
	}
	err := d.spendTextLocked(len(raw))
	if err == nil {
		d.blocks = append(d.blocks, api.Block{Raw: raw})
	}
	return err
}

// The keys of _meta that are set here.
const (
	screenshotsKey  = "zcode/browserScreenshotContentIndices"
	emittedImageKey = "zcode/nodeReplEmittedImage"
)

// hostOnly are the keys of _meta that a cell cannot set.
var hostOnly = []string{
	screenshotsKey,
	"zcode/nodeReplCuaApp",
	"zcode/nodeReplBrowserUse",
	"zcode/nodeReplComputerUse",
	"zcode.cua/app-associations-v1",
}

func (d *Draft) finalMetaLocked(host map[string]any, screenshots []int) map[string]any {
	meta := map[string]any{}
	maps.Copy(meta, d.meta)
	maps.DeleteFunc(meta, func(key string, _ any) bool {
		return slices.Contains(hostOnly, key) || strings.HasPrefix(key, "io.modelcontextprotocol/")
	})
	maps.Copy(meta, host)
	if len(d.images) > 0 || d.frame != nil {
		meta[emittedImageKey] = true
	}
	if len(screenshots) > 0 {
		meta[screenshotsKey] = screenshots
	}
	if len(meta) == 0 {
		return nil
	}
	return meta
}
