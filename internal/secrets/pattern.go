package secrets

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
)

// A pattern finds one value in text. Encoders differ in which characters they escape, so it takes each
// character in any of its spellings.
//
// It never matches a part of the value. A cell can have any text of its own redacted, so a match of the first
// few characters would let it find the rest one by one.
type pattern struct {
	value, placeholder string
	// spellings has, for each character of the value, the ways in which it can be written.
	spellings [][]string
	// isNumber is set for a value that is all digits, which does not match inside a longer number.
	isNumber bool
}

func newPattern(name, value string) *pattern {
	p := &pattern{value: value, placeholder: placeholderOf(name), isNumber: strings.Trim(value, "0123456789") == ""}
	wasSpace := false
	for _, character := range strings.TrimSpace(value) { // pages trim what they show
		spellings := spellingsOf(character)
		if wasSpace && unicode.IsSpace(character) { // and collapse a run of spaces
			spellings = append(spellings, "")
		}
		wasSpace = unicode.IsSpace(character)
		p.spellings = append(p.spellings, spellings)
	}
	return p
}

// namedSpellings are the escapes of HTML and of forms that do not follow from a character's number.
var namedSpellings = map[rune][]string{
	'&':      {"&amp;", "&amp;amp;", `\u0026amp;`},
	'<':      {"&lt;"},
	'>':      {"&gt;"},
	'"':      {"&quot;"},
	'\'':     {"&apos;", "&#039;"},
	' ':      {"+", "%2B", "\u00a0", "&nbsp;"},
	'\u00a0': {" ", "&nbsp;"},
}

// spellingsOf returns a character as it is, and as it is written in a URL, JSON, JavaScript, Markdown, HTML
// and hexadecimal. Some are escaped twice, as a URL inside a URL is.
func spellingsOf(character rune) []string {
	text := string(character)
	each := func(format string, numbers []rune) (spelling string) {
		for _, number := range numbers {
			spelling += fmt.Sprintf(format, number)
		}
		return spelling
	}
	var bytes, units []rune
	for _, b := range []byte(text) {
		bytes = append(bytes, rune(b))
	}
	for _, unit := range utf16.Encode([]rune{character}) {
		units = append(units, rune(unit))
	}
	// string(bytes) is UTF-8 that was read as Latin-1.
	all := []string{text, string(bytes), fmt.Sprintf("&#%d;", character)}
	for _, hex := range []string{"x", "X"} {
		all = append(all,
			each("%02"+hex, bytes), each("%%%02"+hex, bytes), each("%%25%02"+hex, bytes), each(`\x%02`+hex, bytes),
			each(`\u%04`+hex, units), each(`\\u%04`+hex, units), fmt.Sprintf("&#x%"+hex+";", character))
	}
	if character < unicode.MaxASCII && (unicode.IsPunct(character) || unicode.IsSymbol(character)) {
		all = append(all, `\`+text, `\\`+text, `\\\`+text)
	}
	all = append(all, namedSpellings[character]...)
	slices.Sort(all)
	return slices.Compact(all)
}

// matchAt returns where the longest match that starts at an offset ends, or -1.
func (p *pattern) matchAt(text string, start int) int {
	var buffers [2][8]int
	ends, next := append(buffers[0][:0], start), buffers[1][:0]
	for _, spellings := range p.spellings {
		next = next[:0]
		for _, at := range ends {
			for _, spelling := range spellings {
				if strings.HasPrefix(text[at:], spelling) && !slices.Contains(next, at+len(spelling)) {
					next = append(next, at+len(spelling))
				}
			}
		}
		if len(next) == 0 {
			return -1
		}
		ends, next = next, ends
	}
	end := slices.Max(ends)
	if p.isNumber && (isDigitAt(text, start-1) && !isEscapeBefore(text, start) || isDigitAt(text, end)) {
		return -1
	}
	return end
}

func isDigitAt(text string, at int) bool {
	return at >= 0 && at < len(text) && text[at] >= '0' && text[at] <= '9'
}

// isEscapeBefore reports whether an escape such as %22 ends at an offset.
func isEscapeBefore(text string, at int) bool { return at >= 3 && text[at-3] == '%' }
