package atspi

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestOffsetsAreInEachToolkitsUnits(t *testing.T) {
	for _, c := range []struct {
		toolkit, raw string
		length       int
		wanted       string
		from, to     int32
	}{
		{"GTK", "😀😀 berth 12", 11, "12", 9, 11},
		{"Qt", "😀😀 berth 12", 13, "12", 11, 13},
		{"Qt, an emoji", "a😀b", 4, "😀", 1, 3},
		{"Firefox", "😀\uFEFF😀\uFEFF berth 12", 13, "12", 11, 13},
		{"Firefox, an emoji", "a😀\uFEFFb", 4, "😀", 1, 3},
		{"a page, after a link", "see \uFFFC here", 10, "here", 6, 10},
		{"a page, before a link", "see\uFFFC", 4, "see", 0, 3},
		{"a real byte order mark", "\uFEFFab", 3, "b", 2, 3},
	} {
		text := newText(c.raw, c.length, c.length)
		before, _, _ := strings.Cut(text.visible(), c.wanted)
		start := utf8.RuneCountInString(before)
		from, to := text.offsets(start, start+utf8.RuneCountInString(c.wanted))
		if from != c.from || to != c.to {
			t.Errorf("%s: %q is at %d to %d, want %d to %d", c.toolkit, c.wanted, from, to, c.from, c.to)
		}
	}
}

func TestGTK4NamesAreCleaned(t *testing.T) {
	for _, c := range [][3]string{
		{"GtkMenuButton", "push button", ""},
		{"EditorSourceView", "text", ""},
		{"YouTube", "push button", "YouTube"},
		{"_Save Save", "push button", "Save"},
		{"Save _As Save As", "push button", "Save As"},
		{"bye bye", "label", "bye bye"},
	} {
		if got := cleanGTK4Name(c[0], c[1]); got != c[2] {
			t.Errorf("the %s %q became %q, want %q", c[1], c[0], got, c[2])
		}
	}
}
