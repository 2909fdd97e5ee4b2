// Package manual is what a model can look up: pages of guidance, the API as the
// manifest has it, and the skills.
//
//	text := manual.Browser(audience)
//	page, err := manual.Page("screenshots", audience)
//
// Each audience gets only the pages and members that apply to it.
package manual

import (
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/jsapi/manifest"
)

//go:embed pages
var pages embed.FS

// Skills holds a folder for each skill, under "skills", in the Agent Skills format.
//
//go:embed skills
var Skills embed.FS

// An Audience is the browser that a reader has.
type Audience struct {
	ID, Type, Name string
	Features       manifest.Features
	// Beside is set if a person has tabs in it too.
	Beside bool
}

// A document is one page of the manual.
type document struct {
	name, stem string
	// included pages are part of Browser; the rest are looked up.
	included bool
	// includedBeside has it included for a browser that a person has tabs in.
	includedBeside bool
	// hasAPI is set for a page that objects of the manifest name.
	hasAPI bool
	// when lists the members that must exist for the page to apply, as Object.member.
	when []string
}

var documents = []document{
	{name: "overview", included: true},
	{name: "workflow", included: true},
	{name: "playwright", included: true, when: []string{"Tab.playwright"}},
	{name: "tabs", included: true, when: []string{"Tabs.finalize"}},
	{name: "browsers", includedBeside: true},
	{name: "people", included: true, when: []string{"Human.ask"}},
	{name: "safety", included: true},
	{name: "scripts", when: []string{"Surface.evaluate"}},
	{name: "files"},
	{name: "pdfs", stem: "pdf"},
	{name: "screenshots", stem: "screenshot"},
	{name: "recording", when: []string{"Recorder.start"}},
	{name: "viewport", when: []string{"Tab.setViewportSize"}},
	{name: "computer-use", hasAPI: true},
	{name: "browser-troubleshooting"},
}

func (a Audience) has(path string) bool {
	for _, object := range manifest.Get().Objects {
		for _, member := range object.Members {
			if object.Name+"."+member.Name == path {
				return a.Features.Has(member.Needs)
			}
		}
	}
	return false
}

func (d document) appliesTo(a Audience) bool {
	return !slices.ContainsFunc(d.when, func(path string) bool { return !a.has(path) })
}

func (d document) text() string {
	text, _ := pages.ReadFile("pages/" + d.name + ".md") // a test holds the list to the files
	return strings.TrimSpace(string(text))
}

// Names lists the pages that an audience can look up.
func Names(a Audience) []string {
	names := []string{"api"}
	for _, d := range documents {
		if d.appliesTo(a) {
			names = append(names, d.name)
		}
	}
	return names
}

// Page returns one page, by its name or its file's.
func Page(name string, a Audience) (string, error) {
	wanted := strings.TrimSuffix(strings.TrimSpace(name), ".md")
	if wanted == "api" {
		return apiReference(a, ""), nil
	}
	for _, d := range documents {
		if (d.name == wanted || d.stem == wanted && wanted != "") && d.appliesTo(a) {
			if d.hasAPI {
				return d.text() + "\n\n" + apiReference(a, d.name), nil
			}
			return d.text(), nil
		}
	}
	return "", api.Errorf(
		api.InvalidArgument,
		"Browser documentation not found: %.80s. The pages are %s",
		name,
		strings.Join(Names(a), ", "),
	)
}

// Browser returns the text of browser.documentation().
func Browser(a Audience) string {
	parts := []string{
		fmt.Sprintf("# Selected Browser\n- name: %s\n- type: %s\n- id: %s", a.Name, a.Type, a.ID),
		"# Driving a browser with wheelhouse",
		apiReference(a, ""),
	}
	var others []string
	for _, d := range documents {
		if (d.included || d.includedBeside && a.Beside) && d.appliesTo(a) {
			parts = append(parts, d.text())
		} else if d.appliesTo(a) {
			others = append(others, d.name)
		}
	}
	return strings.Join(
		append(parts, "More, with `await agent.documentation.get(name)`: "+strings.Join(others, ", ")+"."),
		"\n\n",
	)
}

// apiReference lists those of a page's members that the audience has, and the types that they use.
func apiReference(a Audience, page string) string {
	var text strings.Builder
	text.WriteString("## API manifest\n`[async]` methods must be awaited.\n")
	for _, object := range manifest.Get().Objects {
		if object.Page != page ||
			!slices.ContainsFunc(
				object.Members,
				func(m manifest.Member) bool { return !m.Hidden && a.Features.Has(m.Needs) },
			) {
			continue
		}
		fmt.Fprintf(&text, "\n### %s (%s)", object.Name, object.At)
		if object.Extends != "" {
			fmt.Fprintf(&text, ", with all of %s", object.Extends)
		}
		for _, member := range object.Members {
			if member.Hidden || !a.Features.Has(member.Needs) {
				continue
			}
			text.WriteString("\n- " + brief(member))
			if member.Doc != "" {
				text.WriteString(" // " + member.Doc)
			}
		}
		text.WriteByte('\n')
	}
	// A type is declared after those that it uses.
	var types []string
	used := text.String()
	for _, t := range slices.Backward(manifest.Get().Types) {
		if regexp.MustCompile(`\b` + t.Name + `\b`).MatchString(used) {
			types = append([]string{fmt.Sprintf("- %s = %s", t.Name, t.Definition)}, types...)
			used += " " + t.Definition
		}
	}
	if page == "" {
		text.WriteString(absences(a))
	}
	return text.String() + "\n### Types\n" + strings.Join(types, "\n")
}

// absences says why members are missing that another browser or policy has.
func absences(a Audience) (text string) {
	for _, absent := range [][2]string{
		{manifest.Script, "Script in pages: the managed policy forbids it"},
		{manifest.Secrets, "Reading cookies: the managed policy withholds them, and in a browser that is not ours " +
			"they are the user's"},
		{manifest.Cookies, "Changing cookies: in a browser that is not ours they are the user's"},
		{manifest.Downloads, "A download's file, and downloadMedia: a browser that is not ours saves to its " +
			"own downloads"},
		{manifest.History, "user.history: only the extension has it"},
	} {
		if !a.Features.Has(absent[0]) {
			text += "\n- " + absent[1]
		}
	}
	return map[bool]string{true: "\n### Absent here" + text + "\n"}[text != ""]
}

// brief returns a signature without the Promise around its result.
func brief(member manifest.Member) string {
	call, returned, found := strings.Cut(member.Signature, "): Promise<")
	if !found || !member.Async {
		return member.Signature
	}
	return strings.TrimSuffix("[async] "+call+"): "+strings.TrimSuffix(returned, ">"), ": void")
}
