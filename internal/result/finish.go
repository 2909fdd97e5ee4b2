package result

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/jsvm"
)

// imageGrace is how long images are still shrunk after the cell's deadline, so that a cell which
// timed out can show the screenshots that it took.
const imageGrace = 2 * time.Second

// Options say how to finish a result.
type Options struct {
	// Code is the cell's source, for quoting the line that failed.
	Code string
	// MaxOutput bounds the bytes of all its text. Zero means no bound.
	MaxOutput  int
	SaveImages bool
	// Meta is the runner's own _meta, which overrides the cell's.
	Meta map[string]any
	// Save saves a file in the session's folder, and returns its path.
	Save func(name string, content io.Reader) (string, error)
}

// Finish returns the result of a cell that has ended, with a failure or with nil. The context is
// the cell's: an image that has not been shrunk by imageGrace after its end is saved, and left out.
func (d *Draft) Finish(ctx context.Context, failure *jsvm.Failure, options Options) *api.Result {
	ctx, cancel := withGrace(ctx, imageGrace)
	defer cancel()
	d.mu.Lock()
	defer d.mu.Unlock()
	r := &api.Result{IsError: d.isError || failure != nil}
	var screenshots []int
	for _, image := range d.images {
		if d.frame != nil && bytes.Equal(image.Data, d.frame) {
			continue
		}
		if shown := d.prepareImageLocked(ctx, image, options); shown != nil {
			if d.screenshots[sha256.Sum256(image.Data)] {
				screenshots = append(screenshots, len(r.Content))
			}
			r.Content = append(r.Content, api.Block{Image: shown})
		}
	}
	if d.frame != nil {
		if shown := d.prepareImageLocked(ctx, api.Image{MimeType: "image/png", Data: d.frame}, options); shown != nil {
			r.Content = append(
				r.Content,
				api.Block{Image: shown},
				api.Block{Text: fmt.Sprintf(`{"image_ref":{"frame_id":%q}}`, d.frameID)},
			)
		}
	}
	r.Meta = d.finalMetaLocked(options.Meta, screenshots)

	room := options.MaxOutput
	if room == 0 {
		room = 4 * maxTextBytes
	}
	r.Structured = d.structured
	if len(r.Structured) > room {
		where := saveAndDescribe(options, "structured.json", d.redacted(string(r.Structured)))
		d.addNoticeLocked("The structuredContent is too large to send, and is " + where)
		r.Structured = nil
	}
	notices := strings.Join(d.notices, "\n")
	if notices != "" {
		notices = fit(notices, room/4, func() string {
			return saveAndDescribe(options, "notices.txt", notices)
		})
		room -= len(notices) + 1
	}

	blocks, text := d.blocks, d.textLocked(failure, options.Code)
	text = d.redacted(text)
	size := len(text)
	for _, block := range blocks {
		size += len(block.Raw) + 1
	}
	// Blocks cannot be cut, so if they do not fit they become part of the text, which can.
	if size > room && len(blocks) > 0 || failure != nil && len(blocks) > 0 {
		text, blocks = d.redacted(joinBlocks(blocks, text, failure != nil)), nil
	}
	r.Content = append(r.Content, blocks...)
	if text == "" && len(r.Content) == 0 {
		text = "(no output)"
	}
	if text != "" {
		r.Content = append(
			r.Content,
			api.Block{
				Text: fit(text, room, func() string {
					return saveAndDescribe(options, "output.txt", text)
				}),
			},
		)
	}
	if notices != "" {
		r.Content = append(r.Content, api.Block{Text: notices})
	}
	return r
}

// withGrace returns a context that ends some time after its parent does.
func withGrace(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(grace, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}

func (d *Draft) textLocked(failure *jsvm.Failure, code string) string {
	logs := strings.Join(d.logs, "\n")
	switch {
	case failure != nil && len(d.logs) > 0:
		return describe(failure, code) + "\nOutput before that:\n" + logs
	case failure != nil:
		return describe(failure, code)
	case d.value == nil:
		return logs
	case len(d.logs) == 0:
		return "=> " + *d.value
	}
	return logs + "\n=> " + *d.value
}

// describe formats a failure: its message, its code, and then its line.
func describe(failure *jsvm.Failure, code string) string {
	lines := []string{failure.Message}
	if failure.Code != "" {
		lines = append(lines, "code: "+truncateBytes(string(failure.Code), 100))
	}
	if failure.Uncertain {
		lines[len(lines)-1] += " (it may have had its effect)"
	}
	source := strings.Split(code, "\n")
	if failure.Line < 1 || failure.Line > len(source) {
		return strings.Join(lines, "\n")
	}
	place := fmt.Sprint("line ", failure.Line)
	if failure.Waiting != "" {
		place += ", waiting for " + truncateBytes(failure.Waiting, 100) + "()"
	} else if failure.Code == "" && failure.Name != "" && failure.Name != "Error" {
		// The engine's own messages, such as "not a function", name nothing.
		place += ": " + truncateBytes(strings.TrimSpace(source[failure.Line-1]), 160)
	}
	return strings.Join(append(lines, place), "\n")
}

// joinBlocks returns blocks as text, before the cell's own text or after it.
func joinBlocks(blocks []api.Block, text string, after bool) string {
	var parts []string
	for _, block := range blocks {
		var plain struct{ Type, Text string }
		if json.Unmarshal(block.Raw, &plain) != nil || plain.Type != "text" {
			plain.Text = string(block.Raw)
		}
		parts = append(parts, plain.Text)
	}
	if after {
		return text + "\n" + strings.Join(parts, "\n")
	}
	return strings.TrimSuffix(strings.Join(parts, "\n")+"\n"+text, "\n")
}

// saveAndDescribe saves text to a file, and returns a phrase that says where.
func saveAndDescribe(options Options, name, text string) string {
	path, err := options.Save(name, strings.NewReader(text))
	if err != nil {
		return "not saved (" + err.Error() + ")"
	}
	return "saved to " + path
}

// fit keeps the head and the tail of text that is over limit, and says where the whole is.
func fit(text string, limit int, save func() string) string {
	if len(text) <= limit {
		return text
	}
	note := fmt.Sprintf("\n… [cut here. All %d bytes are %s ] …\n", len(text), save())
	room := max(limit-len(note), 0)
	start := len(text) - room/3
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return truncateBytes(truncateBytes(text, room-room/3)+note+text[start:], limit)
}

// truncateBytes returns at most limit bytes from the start of text, in whole characters.
func truncateBytes(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

// prepareImageLocked returns an image as the model gets it, or nil if it cannot be sent.
func (d *Draft) prepareImageLocked(ctx context.Context, image api.Image, options Options) *api.Image {
	shown, note, err := Shrink(ctx, image)
	if note == "" && err == nil && !options.SaveImages {
		return &shown
	}
	extension := map[string]string{
		"image/png":  ".png",
		"image/jpeg": ".jpg",
		"image/webp": ".webp",
		"image/gif":  ".gif",
	}[image.MimeType]
	path, saveErr := options.Save("image"+extension, bytes.NewReader(image.Data))
	where := "saved to " + path
	shown.Path = path
	if saveErr != nil {
		where = "not saved (" + saveErr.Error() + ")"
	}
	switch {
	case err != nil:
		d.addNoticeLocked(fmt.Sprintf("An image was left out: %v. It is %s", err, where))
		return nil
	case saveErr != nil || !options.SaveImages:
		d.addNoticeLocked(strings.TrimSpace(note + " The original is " + where))
	}
	return &shown
}
