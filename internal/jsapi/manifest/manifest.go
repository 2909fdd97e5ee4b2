// Package manifest describes the objects that a cell sees, as api.d.ts declares them.
//
//	for _, object := range manifest.Get().Objects { ... }
//
// At go generate, the TypeScript compiler reads api.d.ts into manifest.gen.json, which this package
// embeds. The option checks, the @command methods, the manual and docs/api.md all come from it.
package manifest

import (
	_ "embed"
	"encoding/json"
	"sync"
)

// Source is the text of api.d.ts.
//
//go:embed api.d.ts
var Source string

//go:embed manifest.gen.json
var generated []byte

// A Manifest lists the type aliases and interfaces of api.d.ts, in source order.
type Manifest struct {
	Types   []Type   `json:"types"`
	Objects []Object `json:"objects"`
}

// A Type is a type alias, such as a set of options.
type Type struct {
	Name string `json:"name"`
	// TypeParams is the parameter list of a generic type, such as "<T>".
	TypeParams string `json:"typeParams"`
	Definition string `json:"definition"`
}

// An Object is an interface, such as Page.
type Object struct {
	Name string `json:"name"`
	// At says how a cell gets an instance, such as "page.keyboard".
	At string `json:"at"`
	// Page is the manual page that lists the object. It is empty for the main API page.
	Page string `json:"page"`
	// Extends names the interfaces that it extends, between commas.
	Extends string   `json:"extends"`
	Members []Member `json:"members"`
}

// A Member is a method or a property. An overloaded method is one Member.
type Member struct {
	Name string `json:"name"`
	// Signature and Doc are those of the first declaration, each on one line.
	Signature string `json:"signature"`
	Doc       string `json:"doc"`
	// Overloads are the declarations after the first.
	Overloads []Declaration `json:"overloads"`
	// Needs is the feature without which the member is absent, if there is one.
	Needs string `json:"needs"`
	// Hidden keeps the member out of the manual.
	Hidden bool `json:"hidden"`
	// Async is set for a method that returns a Promise.
	Async bool `json:"async"`
	// OptionsAt is the index of the parameter named options. It is -1 if there is none, or if the
	// overloads disagree about its position.
	OptionsAt int `json:"optionsAt"`
	// Options are the keys that the options parameter accepts.
	Options []string `json:"options"`
	// Command is set for a method with a @command tag.
	Command *Command `json:"command"`
}

// A Declaration is one signature of a member, with its doc comment.
type Declaration struct {
	Signature string `json:"signature"`
	Doc       string `json:"doc"`
}

// Declarations returns the member's first declaration, followed by its overloads.
func (m Member) Declarations() []Declaration {
	return append([]Declaration{{Signature: m.Signature, Doc: m.Doc}}, m.Overloads...)
}

// A Command is the request that a method with no hand-written JavaScript sends to the runner.
type Command struct {
	Name string `json:"name"`
	// Fixed holds the tag's key=value pairs, which are part of every request.
	Fixed map[string]string `json:"fixed"`
	// Params are the method's parameters other than options. Each name is a key of the request.
	Params []Param `json:"params"`
}

// A Param is a parameter of a @command method.
type Param struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Optional bool   `json:"optional"`
}

// Get returns the manifest. Callers must not change it.
var Get = sync.OnceValue(func() *Manifest {
	m := &Manifest{}
	if err := json.Unmarshal(generated, m); err != nil {
		panic("manifest.gen.json is damaged; run make generate: " + err.Error())
	}
	return m
})
