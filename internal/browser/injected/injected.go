// Package injected holds the scripts that run inside pages, and the Go types by which they are called.
//
// The main script is main.ts. It runs in an isolated world of every document: a JavaScript context
// that shares the page's DOM, but none of its variables, so the page can neither see nor change it.
// It exports operations, which Go declares beside the code that uses them:
//
//	var opCount = injected.NewElementOp[injected.None, int]("count")
//
// `go generate` writes the TypeScript type of every declared operation to operations.gen.ts, and
// tsc checks main.ts against that file. The Go declaration is therefore the one source of both.
package injected

import (
	_ "embed"
)

var (
	// Script is main.ts. It is loaded into a document's isolated world when it is first needed.
	//go:embed page.gen.js
	Script string
	// EarlyScript is early.ts. It runs in the isolated world at the start of every document, so
	// that its event listeners come before the page's.
	//go:embed early.gen.js
	EarlyScript string
	// MainWorldScript is mainworld.ts. It runs in the page's own world at the start of every
	// document, for what an isolated world cannot see: writes to navigator.clipboard, the
	// ElementInternals of custom elements, and pending timers.
	//go:embed mainworld.gen.js
	MainWorldScript string
	// EvaluateScript is evaluate.ts. It sets __wheelhouse to the function that runs a cell's script.
	//go:embed evaluate.gen.js
	EvaluateScript string
)

// HidePasswordsScript is appended to Script and EarlyScript under the managed policy. See secrets.ts.
const HidePasswordsScript = "\nglobalThis.withholding = true;"

// A real mouse always reports PointerEvent.twist as 0. The driver sets one of these values on a
// button's release, so that early.ts can recognise the release and cancel what would follow it.
const (
	// CancelledReleaseTwist marks a release that must not become a click. It is sent when control
	// changes while a button is down.
	CancelledReleaseTwist = 359
	// NoPasteTwist marks a release of the middle button, at which Linux would paste whatever
	// anybody last selected.
	NoPasteTwist = 358
)
