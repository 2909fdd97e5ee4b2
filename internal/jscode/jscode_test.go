package jscode

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestValuesAreWrittenAsSource(t *testing.T) {
	for want, got := range map[string]string{
		`'it\'s \\ a\n\u{2028}港'`:                    Value("it's \\ a\n\u2028港"),
		`{ ['__proto__']: 1, 'a-b': [null], c: {} }`: Value(Object{"c": Object{}, "a-b": []any{nil}, "__proto__": 1}),
		`fill(new RegExp('a/\\d', 'i'))`:             Call("fill", RegExp(`a/\d`, "i"), Object{}),
		"// one line only":                           Comment("one\nline\u2029only"),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnyTextIsOneLiteralThatGivesItBack(t *testing.T) {
	pieces := []string{"'", `\`, `\u{27}`, "\n", "\r", "\x00", "\u2028", "`", "${", "n", "港", "😀", `"`}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var text strings.Builder
		for range random.IntN(8) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		var found []string
		rest := ReplaceInStrings(Call("fill", text.String()), func(literal string) string {
			found = append(found, Text(literal))
			return ""
		})
		if rest != "fill()" || len(found) != 1 || found[0] != text.String() {
			t.Fatalf("%q gave %q and %q", text.String(), rest, found)
		}
	}
}
