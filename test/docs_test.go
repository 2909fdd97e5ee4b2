package test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestEveryErrorCodeIsInTheDocs(t *testing.T) {
	t.Parallel()
	var listed []string
	for line := range strings.Lines(readFile(t, "../docs/errors.md")) {
		if !strings.HasPrefix(line, "| `") {
			continue
		}
		for code := range strings.SplitSeq(strings.Split(line, "|")[1], ",") {
			listed = append(listed, "error "+strings.Trim(code, " `"))
		}
	}
	defined := codeSurface(t)
	for _, code := range defined {
		if !slices.Contains(listed, code) {
			t.Errorf("docs/errors.md lacks the %s", code)
		}
	}
	for _, code := range listed {
		if !slices.Contains(defined, code) {
			t.Errorf("docs/errors.md has the %s, which does not exist", code)
		}
	}
}

var (
	relativeLink   = regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	heading        = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnAnchor  = regexp.MustCompile(`[^\w -]`)
	markdownBlocks = regexp.MustCompile("(?s)```.*?```")
)

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../docs/*.md")
	for _, page := range append(pages, "../README.md") {
		text := markdownBlocks.ReplaceAllString(readFile(t, page), "")
		for _, link := range relativeLink.FindAllStringSubmatch(text, -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to a missing file: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(readFile(t, target)), anchor) {
				t.Errorf("%s links to #%s, which is not in %s", page, anchor, target)
			}
		}
	}
}

// anchorsOf returns the anchors that GitHub gives the headings of a Markdown text.
func anchorsOf(text string) (anchors []string) {
	for _, found := range heading.FindAllStringSubmatch(text, -1) {
		title := notInAnAnchor.ReplaceAllString(strings.ToLower(found[1]), "")
		anchors = append(anchors, strings.ReplaceAll(title, " ", "-"))
	}
	return anchors
}
