// Package outline lays out the lines of a snapshot for a model: within a budget, as a diff, or
// around the matches of a search. It does no I/O.
//
//	text := outline.Fit("url: ...\n", lines, outline.DefaultBudget)
//
// Whatever is left out is marked "not shown", with the way to get it.
package outline

import (
	"fmt"
	"strings"
	"unicode/utf16"
)

// Budgets are in characters, as JavaScript counts them.
const (
	DefaultBudget = 12_000
	MinBudget     = 1000
)

// Flags say why a line matters. The injected script sets them, by the names that
// internal/generate/type_files.go gives them.
type Flags int

// The flags.
const (
	InViewport Flags = 1 << iota
	InDialog
	Matched
	// Pinned marks what stays in the viewport wherever the page is scrolled.
	Pinned
	// Menu marks a menu, a header or a footer, which other pages of the site may have too. It has a
	// ref.
	Menu
)

// A Line is one node of a page's tree.
type Line struct {
	Text  string
	Depth int
	Flags Flags
}

// Nest appends a frame's lines after the last line, which must be that of the frame's element. If
// indent is set, they are indented under it.
func Nest(lines, inner []Line, indent bool) []Line {
	if len(inner) == 0 {
		return lines
	}
	owner := &lines[len(lines)-1]
	for i := range inner {
		if owner.Flags&InViewport == 0 {
			inner[i].Flags &^= InViewport | InDialog
		}
		inner[i].Flags |= owner.Flags & (InDialog | Pinned)
		if indent {
			inner[i].Depth += owner.Depth + 1
		}
	}
	if indent {
		owner.Text += ":"
	}
	return append(lines, inner...)
}

// Render returns every line.
func Render(lines []Line) string {
	var text strings.Builder
	size := 0
	for _, line := range lines {
		size += 2*line.Depth + len("- \n") + len(line.Text)
	}
	text.Grow(size)
	for _, line := range lines {
		line.write(&text, "")
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func (l Line) write(text *strings.Builder, prefix string) {
	text.WriteString(prefix)
	for range l.Depth {
		text.WriteString("  ")
	}
	text.WriteString("- ")
	text.WriteString(l.Text)
	text.WriteByte('\n')
}

func (l Line) cost() int { return 2*l.Depth + len("- \n") + length(l.Text) }

func length(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

// cut returns the start of text, at most limit long.
func cut(text string, limit int) string {
	for i, r := range text {
		limit -= utf16.RuneLen(r)
		if limit < 0 {
			return text[:i]
		}
	}
	return text
}

// shortened keeps the start of a line that is over limit, and its ref.
func (l Line) shortened(limit int) Line {
	total := length(l.Text)
	if total <= limit {
		return l
	}
	kept, ref := cut(l.Text, limit), ""
	if at := strings.Index(l.Text, "[ref="); at >= 0 {
		if end := at + strings.IndexByte(l.Text[at:], ']') + 1; end > len(kept) {
			kept, ref = kept[:min(at, len(kept))], " "+l.Text[at:end]
		}
	}
	l.Text = fmt.Sprintf("%s… (%d characters not shown)%s", kept, total-length(kept), ref)
	return l
}

// parents returns the index of each line's parent, or -1.
func parents(lines []Line) []int {
	parent := make([]int, len(lines))
	for i, line := range lines {
		parent[i] = i - 1
		for parent[i] >= 0 && lines[parent[i]].Depth >= line.Depth {
			parent[i] = parent[parent[i]]
		}
	}
	return parent
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if strings.HasSuffix(noun, "ch") {
		noun += "e"
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Prose joins the blocks of a page's Markdown, and cuts it to a budget unless that is zero.
func Prose(blocks []Line, budget int) string {
	var texts []string
	for _, block := range blocks {
		if block.Text != "" {
			texts = append(texts, block.Text)
		}
	}
	text := strings.Join(texts, "\n\n")
	if total := length(text); budget > 0 && total > budget {
		kept := cut(text, budget-100)
		return fmt.Sprintf(
			"%s\n\n… %d characters not shown. Raise maxChars, or read a part with locator.markdown().",
			kept,
			total-length(kept),
		)
	}
	return text
}
