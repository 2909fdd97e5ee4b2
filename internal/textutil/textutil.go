// Package textutil shortens text without splitting a UTF-8 character.
//
//	textutil.Truncate("harbour", 4)  // "harb"
//	textutil.Ellipsize("harbour", 4) // "harb…"
package textutil

import (
	"strconv"
	"strings"
)

// Truncate returns at most the first maxChars runes of text. It adds no ellipsis.
func Truncate(text string, maxChars int) string {
	if len(text) <= maxChars {
		return text
	}
	runes := []rune(text)
	if len(runes) <= maxChars {
		return text
	}
	return string(runes[:maxChars])
}

// Ellipsize returns text unchanged if it has at most maxBytes bytes. Otherwise it returns the
// valid UTF-8 in the first maxBytes bytes, followed by "…", which does not count toward the limit.
func Ellipsize(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxBytes], "") + "…"
}

// EllipsizeURL is Ellipsize for a URL. It keeps a value of the query whole or not at all, since a secret that has
// been cut is not redacted.
func EllipsizeURL(address string, maxBytes int) string {
	if len(address) > maxBytes {
		kept := address[:maxBytes]
		if equals := strings.LastIndexAny(kept, "=&"); strings.Contains(kept[:max(equals, 0)], "?") {
			maxBytes = equals + 1
		}
	}
	return Ellipsize(address, maxBytes)
}

// Quote returns a page's text in double quotes, so that a model cannot mistake it for wheelhouse's
// own words. It keeps at most 500 bytes of the text.
func Quote(text string) string { return strconv.Quote(Ellipsize(text, 500)) }
