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
	"encoding/json"
	"fmt"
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

	// These run in the page's own world, once a cell has asked for what they do. Each is followed by a
	// call of one of the functions that it puts in PageGlobal.

	// BindingsScript is bindings.ts: exposed functions, routed WebSockets and reading the clipboard.
	//go:embed bindings.gen.js
	BindingsScript string
	// ClockScript is clock.ts, the fake clock.
	//go:embed clock.gen.js
	ClockScript string
	// StorageScript is site-storage.ts, which reads and writes local storage and IndexedDB.
	//go:embed site-storage.gen.js
	StorageScript string
)

const (
	// PageGlobal is the name of an object in the page's own world. See page-global.ts.
	PageGlobal = "__wheelhouse__"
	// BindingFunction is the name of the function by which bindings.ts sends a message to Go.
	BindingFunction = "__wheelhouseBinding__"
)

// CallOf returns the source of a call of a function in PageGlobal. The arguments must be plain data.
func CallOf(function string, arguments ...any) string {
	// JSON.parse keeps a key named __proto__ as data, which an object literal would not.
	encoded, _ := json.Marshal(string(encode(append([]any{}, arguments...)...)))
	return fmt.Sprintf("\n;globalThis.%s.%s(...%[1]s.parse(%[3]s))", PageGlobal, function, encoded)
}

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
