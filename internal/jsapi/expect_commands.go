package jsapi

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/imagediff"
)

// This file has the parts of expect() that run in Go.

const (
	maxBaselineBytes = 32 << 20
	maxTemplateBytes = 1 << 20
	// screenshotInterval is the pause between two screenshots of one assertion.
	screenshotInterval = 100 * time.Millisecond
)

func (c *cell) expectCommands() []command.Command {
	return []command.Command{
		command.New(command.Spec{Name: "expect.screenshot", Scope: command.TabScope}, c.expectScreenshot),
		command.New(command.Spec{Name: "expect.parseYAML", Scope: command.CallScope}, parseYAML),
	}
}

// parseYAML returns a document in which every scalar is a string, and a mapping is a list of
// {key, value}, so that no order and no repeated key is lost.
func parseYAML(_ *command.Request, p struct{ Text string }) (any, error) {
	var document yaml.Node
	if len(p.Text) > maxTemplateBytes {
		return nil, api.Errorf(api.InvalidArgument, "an ARIA snapshot can have at most %d MiB", maxTemplateBytes>>20)
	}
	if err := yaml.Unmarshal([]byte(p.Text), &document); err != nil {
		return nil, api.Errorf(api.InvalidArgument,
			"the ARIA snapshot is not valid: %v. Write it as locator.ariaSnapshot() gives it", err)
	}
	if len(document.Content) == 0 {
		return []any{}, nil
	}
	return plainValueOf(document.Content[0]), nil
}

func plainValueOf(node *yaml.Node) any {
	items := []any{}
	switch node.Kind {
	case yaml.SequenceNode:
		for _, item := range node.Content {
			items = append(items, plainValueOf(item))
		}
		return items
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			items = append(items, map[string]any{"key": pair[0].Value, "value": plainValueOf(pair[1])})
		}
		return map[string]any{"entries": items}
	}
	return node.Value
}

type expectScreenshotParams struct {
	Options browser.ScreenshotOptions `json:"shot"`
	// Path is that of the baseline, the image to compare with.
	Path string `json:"path"`
	imagediff.Tolerance
	// IsNot waits for the page to differ from the baseline.
	IsNot     bool    `json:"isNot"`
	TimeoutMs float64 `json:"timeoutMs"`
}

type screenshotVerdict struct {
	Matches bool `json:"matches"`
	// Detail says how the images differ, and which files were written.
	Detail string `json:"detail"`
}

// expectScreenshot takes screenshots until one is as wanted, or the time is up. It writes a baseline
// that is missing, and that is a failure, as in Playwright.
func (c *cell) expectScreenshot(r *command.Request, p expectScreenshotParams) (verdict screenshotVerdict, err error) {
	baseline, err := r.Files.ReadFile(p.Path, maxBaselineBytes)
	isMissing := api.HasCode(err, "ENOENT") && !p.IsNot
	if err != nil && !isMissing {
		return verdict, err
	}
	deadline := time.Now().Add(time.Duration(p.TimeoutMs) * time.Millisecond)
	for {
		actual, err := command.Capture.RunWithin(r, command.OnTab(r.Tab), p.Options)
		if err != nil {
			return verdict, err
		}
		isLast := p.TimeoutMs > 0 && time.Now().After(deadline)
		if isMissing && (bytes.Equal(actual, baseline) || isLast) { // the page has stopped changing
			saved, err := r.Files.Save(p.Path, actual)
			verdict.Detail = fmt.Sprintf(
				"A snapshot doesn't exist at %s, writing actual. The next run compares with it.",
				saved,
			)
			return verdict, err
		}
		if isMissing {
			baseline = actual
		} else if verdict, err = c.compare(r, p, baseline, actual, isLast); err != nil || verdict.Matches != p.IsNot || isLast {
			return verdict, err
		}
		select {
		case <-time.After(screenshotInterval):
		case <-r.Ctx.Done():
			return verdict, context.Cause(r.Ctx)
		}
	}
}

// compare saves and shows the difference, if the last screenshot of an assertion has one.
func (c *cell) compare(
	r *command.Request, p expectScreenshotParams, baseline, actual []byte, isLast bool,
) (verdict screenshotVerdict, err error) {
	difference, err := imagediff.Compare(baseline, actual, p.Tolerance)
	if err != nil {
		return verdict, api.Errorf(api.InvalidArgument,
			"%.200q cannot be compared with: %v. Remove it, and the next run writes it again", p.Path, err)
	}
	verdict = screenshotVerdict{difference.IsTolerated, difference.Description}
	if verdict.Matches || !isLast || p.IsNot {
		return verdict, nil
	}
	picture, stem := difference.PNG(), strings.TrimSuffix(p.Path, ".png")
	actualPath, actualErr := r.Files.Save(stem+"-actual.png", actual)
	diffPath, diffErr := r.Files.Save(stem+"-diff.png", picture)
	verdict.Detail += fmt.Sprintf("\nReceived: %s\nDiff:     %s, with the differences in red", actualPath, diffPath)
	c.showIfFails(picture)
	return verdict, cmp.Or(actualErr, diffErr)
}

// showIfFails keeps a picture for the result. It is left out if the cell catches the failure.
func (c *cell) showIfFails(picture []byte) { c.failurePicture.Store(&picture) }
