package main

import (
	_ "embed"
	"fmt"
	"strings"

	"wheelhouse/internal/jsapi/manifest"
)

//go:embed reference_intro.md
var referenceIntro string

// markdownEscaper escapes the characters that Markdown would interpret in a doc comment.
var markdownEscaper = strings.NewReplacer("<", `\<`, "*", `\*`, "$", `\$`)

// apiReference returns docs/api.md. Unlike the manual, it lists every member for every browser.
func apiReference(m *manifest.Manifest) string {
	var text strings.Builder
	text.WriteString(referenceIntro)
	text.WriteString("\n## Classes\n\n| Class | Where a cell gets one |\n|---|---|\n")
	for _, object := range m.Objects {
		fmt.Fprintf(&text, "| %s | %s |\n", classLink(object.Name), object.At)
	}

	for _, object := range m.Objects {
		fmt.Fprintf(&text, "\n### %s\n\nFrom: %s.", object.Name, object.At)
		if object.Extends != "" {
			fmt.Fprintf(&text, " It also has every member of %s.", classLink(object.Extends))
		}
		text.WriteString("\n\n")
		for _, member := range object.Members {
			writeMember(&text, member)
		}
	}

	text.WriteString("\n## Types\n\n")
	for _, t := range m.Types {
		fmt.Fprintf(&text, "- `%s%s` = `%s`\n", t.Name, t.TypeParams, t.Definition)
	}
	return text.String()
}

func classLink(name string) string {
	return fmt.Sprintf("[%s](#%s)", name, strings.ToLower(name))
}

func writeMember(text *strings.Builder, member manifest.Member) {
	for _, declaration := range member.Declarations() {
		fmt.Fprintf(text, "- `%s`", declaration.Signature)
		if member.Needs != "" {
			fmt.Fprintf(text, " (needs [%s](#features))", member.Needs)
		}
		if member.Hidden {
			text.WriteString(" †")
		}
		if declaration.Doc != "" {
			text.WriteString("\\\n  " + markdownEscaper.Replace(declaration.Doc))
		}
		text.WriteByte('\n')
	}
}
