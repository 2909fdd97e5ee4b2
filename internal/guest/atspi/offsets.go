package atspi

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// objectPlaceholder stands in a page's text for a child element, such as a link.
	objectPlaceholder = '\uFFFC'
	// geckoPadding follows each character outside the Basic Multilingual Plane in Firefox's text.
	geckoPadding = '\uFEFF'
)

// A text is an element's text, or the start of it, as its toolkit gives it. AT-SPI counts offsets
// in characters, but Qt and LibreOffice count UTF-16 units, in which an emoji is two.
type text struct {
	raw string
	// length is that of the whole text, as the toolkit counts.
	length      int
	countsUTF16 bool
}

// newText tells how a toolkit counts from its answer to a request for that many units.
func newText(raw string, requested, length int) text {
	countsUTF16 := utf8.RuneCountInString(raw) < requested && utf16Length(raw) == requested
	return text{raw, length, countsUTF16}
}

func utf16Length(s string) int { return len(utf16.Encode([]rune(s))) }

func isPadding(previous, r rune) bool { return r == geckoPadding && utf16.RuneLen(previous) == 2 }

// withPlaceholders returns the text without Firefox's padding.
func (t text) withPlaceholders() string {
	var previous rune
	return strings.Map(func(r rune) rune {
		padding := isPadding(previous, r)
		previous = r
		if padding {
			return -1
		}
		return r
	}, t.raw)
}

// visible returns the characters that a person sees.
func (t text) visible() string {
	return strings.ReplaceAll(t.withPlaceholders(), string(objectPlaceholder), "")
}

// offsets returns the toolkit's offsets for the characters of visible from start up to end.
func (t text) offsets(start, end int) (from, to int32) {
	var previous rune
	var offset int32
	seen := 0
	from = -1
	for _, r := range t.raw {
		isVisible := r != objectPlaceholder && !isPadding(previous, r)
		if seen >= end && !isPadding(previous, r) {
			break
		}
		if isVisible && seen == start {
			from = offset
		}
		if isVisible {
			seen++
		}
		offset++
		if t.countsUTF16 && utf16.RuneLen(r) == 2 {
			offset++
		}
		previous = r
	}
	if from < 0 {
		from = offset
	}
	return from, offset
}
