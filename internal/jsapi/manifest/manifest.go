// Package manifest reads api.d.ts, the one description of the objects that a cell sees.
//
//	for _, object := range manifest.Get().Objects { ... }
//
// TypeScript checks the objects' code against that file. From what this package
// reads of it come their option checks, their trimming and the manual.
package manifest

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Source is the text of api.d.ts.
//
//go:embed api.d.ts
var Source string

// A Manifest is the parsed file.
type Manifest struct {
	Types   []Type
	Objects []Object
}

// A Type is a named type, such as a set of options.
type Type struct{ Name, Definition string }

// An Object is an interface of the file.
type Object struct {
	Name string
	At   string // how a cell reaches one
	// Page is the page of the manual that lists it, if not the API's own.
	Page    string
	Extends string
	Members []Member
}

// A Member is a method or a property.
type Member struct {
	Name, Signature, Doc string
	// Needs is the feature without which it is absent, if any.
	Needs  string
	Hidden bool
	Async  bool
	// OptionsAt is the place of its parameter named options, or -1; Options are the keys that it takes.
	OptionsAt int
	Options   []string
}

var (
	typeLine    = regexp.MustCompile(`^export type (\w+) = (.*);$`)
	objectLine  = regexp.MustCompile(`^export interface (\w+)(?: extends (\w+))? \{$`)
	memberLine  = regexp.MustCompile(`^  (?:readonly )?'?([\w$]+)'?(.*);$`)
	commentLine = regexp.MustCompile(`^\s*/\*\* (.*) \*/$`)
	needsTag    = regexp.MustCompile(`\s*@needs (\w+)`)
	optionsType = regexp.MustCompile(`^options\??: (.*)`)
)

// Get returns the manifest.
var Get = sync.OnceValue(func() *Manifest {
	m := &Manifest{}
	var comment string
	var object *Object
	for line := range strings.SplitSeq(Source, "\n") {
		if parts := commentLine.FindStringSubmatch(line); parts != nil {
			comment = parts[1]
			continue
		}
		if parts := typeLine.FindStringSubmatch(line); parts != nil {
			m.Types = append(m.Types, Type{parts[1], parts[2]})
		} else if parts := objectLine.FindStringSubmatch(line); parts != nil {
			object = &Object{Name: parts[1], Extends: parts[2]}
			object.At, object.Page, _ = strings.Cut(strings.TrimPrefix(comment, "@at "), " @page ")
		} else if parts := memberLine.FindStringSubmatch(line); parts != nil && object != nil {
			object.Members = append(object.Members, m.member(parts[1], parts[2], comment))
		} else if line == "}" && object != nil {
			m.Objects, object = append(m.Objects, *object), nil
		}
		comment = ""
	}
	return m
})

func (m *Manifest) member(name, rest, comment string) Member {
	member := Member{Name: name, Signature: name + rest, OptionsAt: -1, Async: strings.Contains(rest, "): Promise<")}
	if parts := needsTag.FindStringSubmatch(comment); parts != nil {
		member.Needs, comment = parts[1], needsTag.ReplaceAllString(comment, "")
	}
	member.Hidden = strings.Contains(comment, "@hidden")
	member.Doc = strings.TrimSpace(strings.ReplaceAll(comment, "@hidden", ""))
	if _, parameters, isMethod := strings.Cut(rest, "("); isMethod {
		for i, parameter := range split(parameters, ',') {
			if parts := optionsType.FindStringSubmatch(parameter); parts != nil {
				member.OptionsAt, member.Options = i, m.keys(parts[1])
			}
		}
	}
	return member
}

// keys returns the property names of an object type, following named types.
func (m *Manifest) keys(definition string) (keys []string) {
	for _, part := range split(split(definition, '|')[0], '&') {
		if body, literal := strings.CutPrefix(part, "{"); literal {
			for _, property := range split(body, ';') {
				keys = append(keys, property[:strings.IndexAny(property, "?:")])
			}
		} else if i := slices.IndexFunc(m.Types, func(t Type) bool { return t.Name == part }); i >= 0 {
			keys = append(keys, m.keys(m.Types[i].Definition)...)
		}
	}
	return keys
}

// split cuts text at each separator outside brackets, up to a bracket that closes nothing in it.
func split(text string, separator byte) (parts []string) {
	text = strings.ReplaceAll(text, "=>", "= ")
	depth, start, end := 0, 0, 0
	for ; end < len(text) && depth >= 0; end++ {
		switch c := text[end]; {
		case strings.IndexByte("({[<", c) >= 0:
			depth++
		case strings.IndexByte(")}]>", c) >= 0:
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, strings.TrimSpace(text[start:end])), end+1
		}
	}
	if depth < 0 {
		end--
	}
	return append(parts, strings.TrimSpace(text[start:end]))
}

// Features are what a back end and a policy together allow.
type Features []string

// The features.
const (
	// Script is running a cell's code in a page.
	Script = "script"
	// Secrets is reading cookies, logins in headers, request bodies and passwords.
	Secrets = "secrets"
	// Cookies is changing them, and Downloads reading those.
	Cookies   = "cookies"
	Downloads = "downloads"
	// History is reading the person's, and Visibility showing and hiding a window.
	History    = "history"
	Visibility = "visibility"
)

// All has every feature, which no one browser has.
var All = Features{Script, Secrets, Cookies, Downloads, History, Visibility}

// Has reports whether what needs a feature, or none, is available.
func (f Features) Has(feature string) bool { return feature == "" || slices.Contains(f, feature) }
