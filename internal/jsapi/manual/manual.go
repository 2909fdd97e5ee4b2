// Package manual holds the documentation that a model can look up: guide pages, the API reference
// made from the manifest, and the skills.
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
	"wheelhouse/internal/policy"
)

//go:embed pages
var pages embed.FS

// Skills holds a folder for each skill, under "skills", in the Agent Skills format.
//
//go:embed skills
var Skills embed.FS

// An Audience describes the browser that the reader is using.
type Audience struct {
	ID, Type, Name string
	Features       policy.Features
	// Beside is set if the user has tabs of their own in the browser, or if the session has several browsers.
	Beside bool
}

// A document is one page of the manual.
type document struct {
	name string
	// alias is a second name under which Page finds the document.
	alias string
	// included makes the page part of browser.documentation(). Other pages must be looked up.
	included bool
	// includedWithUserTabs does the same, but only for an audience that has Beside set.
	includedWithUserTabs bool
	// hasAPI appends the reference of the objects whose @page tag names this page.
	hasAPI bool
	// requires lists the members, as Object.member, that must exist for the page to apply.
	requires []string
}

var documents = []document{
	{name: "overview", included: true},
	{name: "workflow", included: true},
	{name: "playwright", included: true, requires: []string{"Tab.playwright"}},
	{name: "tabs", included: true, requires: []string{"Tabs.finalize"}},
	{name: "browsers", includedWithUserTabs: true},
	{name: "people", included: true, requires: []string{"Human.ask"}},
	{name: "safety", included: true},
	{name: "scripts", requires: []string{"Surface.evaluate"}},
	{name: "developer", requires: []string{"Routing.route"}},
	{name: "developer-api", hasAPI: true},
	{name: "files"},
	{name: "pdfs", alias: "pdf"},
	{name: "screenshots", alias: "screenshot"},
	{name: "recording", requires: []string{"Recorder.start"}},
	{name: "viewport", requires: []string{"Tab.setViewportSize"}},
	{name: "computer-use", hasAPI: true},
	{name: "browser-troubleshooting"},
}

// hasMember reports whether the audience has the member that path names as Object.member.
func (a Audience) hasMember(path string) bool {
	for _, object := range manifest.Get().Objects {
		for _, member := range object.Members {
			if object.Name+"."+member.Name == path {
				return a.Features.Has(member.Needs)
			}
		}
	}
	return false
}

// sees reports whether the manual lists a member for the audience.
func (a Audience) sees(member manifest.Member) bool {
	return !member.Hidden && a.Features.Has(member.Needs)
}

func (d document) appliesTo(a Audience) bool {
	return !slices.ContainsFunc(d.requires, func(path string) bool { return !a.hasMember(path) })
}

func (d document) text() string {
	text, _ := pages.ReadFile("pages/" + d.name + ".md") // a test checks that each file exists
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

// Page returns one page. The name may end in .md.
func Page(name string, a Audience) (string, error) {
	wanted := strings.TrimSuffix(strings.TrimSpace(name), ".md")
	if wanted == "api" {
		return apiReference(a, ""), nil
	}
	for _, d := range documents {
		if (d.name == wanted || d.alias == wanted && wanted != "") && d.appliesTo(a) {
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
		if (d.included || d.includedWithUserTabs && a.Beside) && d.appliesTo(a) {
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

// apiReference lists the members on a page that the audience has, and the types that they use.
func apiReference(a Audience, page string) string {
	var text strings.Builder
	text.WriteString("## API manifest\n`[async]` methods must be awaited.\n")
	for _, object := range manifest.Get().Objects {
		if object.Page != page || !slices.ContainsFunc(object.Members, a.sees) {
			continue
		}
		fmt.Fprintf(&text, "\n### %s (%s)", object.Name, object.At)
		if object.Extends != "" {
			fmt.Fprintf(&text, ", with all of %s", object.Extends)
		}
		for _, member := range object.Members {
			if !a.sees(member) {
				continue
			}
			for _, declaration := range member.Declarations() {
				text.WriteString("\n- " + shortSignature(declaration.Signature, member.Async))
				if declaration.Doc != "" {
					text.WriteString(" // " + declaration.Doc)
				}
			}
		}
		text.WriteByte('\n')
	}
	// api.d.ts declares each type after those that it uses, so one backward pass finds them all.
	var types []string
	used := text.String()
	for _, t := range slices.Backward(manifest.Get().Types) {
		if regexp.MustCompile(`\b` + t.Name + `\b`).MatchString(used) {
			types = append([]string{fmt.Sprintf("- %s%s = %s", t.Name, t.TypeParams, t.Definition)}, types...)
			used += " " + t.Definition
		}
	}
	if page == "" {
		text.WriteString(missingFeatures(a))
	}
	return text.String() + "\n### Types\n" + strings.Join(types, "\n")
}

// missingFeatures explains why members that another browser or policy has are absent here.
func missingFeatures(a Audience) (text string) {
	for _, absent := range [][2]string{
		{policy.Script, "Script in pages, routes, extra headers and the clock: the managed policy forbids them"},
		{policy.Secrets, "Reading cookies, and page.request, storage state and recording a HAR, which use them: " +
			"the managed policy withholds cookies, and in a browser that is not ours they are the user's"},
		{policy.Cookies, "Changing cookies or permissions, and new contexts: a browser that is not ours is the user's"},
		{policy.Downloads, "A download's file, and downloadMedia: a browser that is not ours saves to its " +
			"own downloads"},
		{policy.History, "user.history: only the extension has it"},
	} {
		if !a.Features.Has(absent[0]) {
			text += "\n- " + absent[1]
		}
	}
	if text == "" {
		return ""
	}
	return "\n### Absent here" + text + "\n"
}

// shortSignature replaces the Promise around an async method's result with the prefix "[async]".
func shortSignature(signature string, async bool) string {
	call, returned, found := strings.Cut(signature, "): Promise<")
	if !found || !async {
		return signature
	}
	return strings.TrimSuffix("[async] "+call+"): "+strings.TrimSuffix(returned, ">"), ": void")
}
