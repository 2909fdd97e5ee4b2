package jsapi

import (
	"image"
	"strconv"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/command"
	"wheelhouse/internal/jsapi/manifest"
	"wheelhouse/internal/jsapi/manual"
	"wheelhouse/internal/policy"
	"wheelhouse/internal/result"
)

// maxOutlines bounds the boxes that are drawn on one screenshot.
const maxOutlines = 100

// browserCommands are the browser commands that need the cell, its files or the manual. The rest are in
// package command.
func (c *cell) browserCommands() []command.Command {
	return []command.Command{
		command.New(command.Spec{Name: "look", Scope: command.TabScope, LargeReply: true}, c.look),
		command.New(command.Spec{Name: "screenshot", Scope: command.TabScope, LargeReply: true}, c.screenshot),
		command.New(command.Spec{Name: "upload", Scope: command.TabScope, Effect: command.Input}, uploadFiles),
		command.New(command.Spec{Name: "browsers.list", Scope: command.BrowserScope}, listBrowsers),
		command.New(command.Spec{Name: "browser.describe", Scope: command.BrowserScope},
			func(r *command.Request, _ command.None) (map[string]any, error) { return describe(r, r.Browser), nil }),
		command.New(command.Spec{Name: "manual.browser", Scope: command.BrowserScope},
			func(r *command.Request, _ command.None) (string, error) {
				return manual.Browser(audienceOf(r, r.Browser)), nil
			}),
	}
}

type screenshotParams struct {
	Options browser.ScreenshotOptions `json:"shot"`
	// Outline has boxes to draw on the image. Such an image is not added to the result by itself.
	Outline []browser.Box `json:"outline"`
	// Path, if set, is where to save the image too.
	Path string `json:"path"`
}

func (c *cell) screenshot(r *command.Request, p screenshotParams) (command.Bytes, error) {
	data, err := command.Capture.RunWithin(r, command.OnTab(r.Tab), p.Options)
	if err != nil {
		return nil, err
	}
	if p.Outline == nil {
		c.draft.Screenshot(data)
	} else {
		var rectangles []image.Rectangle
		for _, box := range p.Outline[:min(len(p.Outline), maxOutlines)] {
			rectangles = append(
				rectangles,
				image.Rect(int(box.X), int(box.Y), int(box.X+box.Width), int(box.Y+box.Height)),
			)
		}
		data, err = result.Outline(data, rectangles)
	}
	if err == nil && p.Path != "" {
		_, err = r.Files.Save(p.Path, data)
	}
	return data, err
}

func audienceOf(r *command.Request, c *browser.Context) manual.Audience {
	return manual.Audience{
		ID:       c.ID,
		Type:     c.Type(),
		Name:     c.Name(),
		Features: r.FeaturesOf(c),
		Beside:   c.Kind.HasUserTabs() || len(r.Browsers.All) > 1,
	}
}

func listBrowsers(r *command.Request, _ command.None) ([]map[string]any, error) {
	descriptors := []map[string]any{}
	for _, c := range r.Browsers.Available(r.Ctx) {
		descriptors = append(descriptors, describe(r, c))
	}
	return descriptors, nil
}

// describe returns ZCode's BrowserDescriptor of a browser.
func describe(r *command.Request, c *browser.Context) map[string]any {
	features := r.FeaturesOf(c)
	capabilities := []any{}
	if features.Has(policy.Visibility) {
		visibility := map[string]string{"id": policy.Visibility, "description": "Show or hide the browser's window"}
		capabilities = append(capabilities, visibility)
	}
	overrides := map[string]bool{}
	for _, object := range manifest.Get().Objects {
		for _, member := range object.Members {
			if member.Needs != policy.Script && member.Needs != policy.Visibility && !features.Has(member.Needs) {
				overrides[object.Name+"."+member.Name] = false
			}
		}
	}
	launchMode := "attached"
	if c.Kind.IsOurs() {
		launchMode = "managed"
	}
	return map[string]any{
		"id":                  c.ID,
		"type":                c.Type(),
		"name":                c.Name(),
		"capabilities":        map[string][]any{"browser": capabilities, "tab": {}},
		"apiSupportOverrides": overrides,
		"metadata": map[string]string{
			"provider":   "wheelhouse",
			"launchMode": launchMode,
			"headless":   strconv.FormatBool(c.Kind == driver.Headless),
		},
	}
}
