// Package jsvm runs cells under limits, in jailed worker processes.
//
//	pool := jsvm.NewPool(command)
//	vm := pool.NewVM() // one for each session
//	failure := vm.Run(ctx, jsvm.Cell{Code: "6 * 7", NewHost: newHost})
//
// A cell is the JavaScript of one tool call. A worker runs every cell in a new QuickJS engine, and
// can reach nothing but the pipe to its Host. This package is the runner's end of that pipe, and
// treats all that it reads there as untrusted. Package worker is the other end.
package jsvm

import (
	"encoding/json"
	"io/fs"

	"wheelhouse/internal/api"
)

// Limits on one cell.
const (
	MemoryBytes = 256 << 20
	// KeptMemoryBytes bounds an engine that is kept for its handlers.
	KeptMemoryBytes = 128 << 20
	// MaxMessageBytes bounds each message between a cell and its host.
	MaxMessageBytes = 96 << 20
	MaxOpenCalls    = 10_000
	maxOpenBytes    = 2 * MaxMessageBytes
)

// A Program is the JavaScript that defines a cell's globals. It is a folder with NAME.gen.js for each of
// its parts. The part named main runs before every cell, and loads the others when they are needed.
type Program = fs.FS

// A Kind is the type of a Message.
type Kind string

// From the runner to the worker.
const (
	KindRun   Kind = "run"   // Body is the cell's setup, and the data is its code
	KindReply Kind = "reply" // to the call with that ID
	KindEvent Kind = "event"
	KindStop  Kind = "stop" // end the cell now
)

// From the worker to the runner.
const (
	KindReady Kind = "ready" // the first message; Error says why the jail failed
	KindCall  Kind = "call"  // expects a reply, unless its ID is zero
	KindDone  Kind = "done"  // Failure is set if the cell failed
	// KindHeapFull reports that the engine has refused the cell an allocation. It is sent at once, in
	// case the worker then crashes.
	KindHeapFull Kind = "heapFull"
)

// A Message is the header of one frame on the pipe.
type Message struct {
	Kind    Kind            `json:"kind"`
	ID      int             `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Body    json.RawMessage `json:"body,omitempty"`
	Error   *api.Error      `json:"error,omitempty"`
	Failure *Failure        `json:"failure,omitempty"`
	// Stays is set in KindDone if the worker goes on with this engine, and will run no other cell.
	Stays bool `json:"stays,omitempty"`
}

// A Failure describes why a cell failed.
type Failure struct {
	Message string   `json:"message"`
	Code    api.Code `json:"code,omitempty"`
	// Name is the class of what was thrown, such as TypeError.
	Name string `json:"name,omitempty"`
	// Uncertain is set if the command that failed may have had its effect.
	Uncertain bool `json:"uncertain,omitempty"`
	// Line is the line number in the cell's code, or zero if it is unknown.
	Line int `json:"line,omitempty"`
	// Waiting names the call that a stopped cell was waiting for.
	Waiting string `json:"waiting,omitempty"`
}

// OutOfMemory returns the failure of a cell that reached its memory limit.
func OutOfMemory() *Failure {
	return &Failure{
		Code:    api.MemoryLimit,
		Message: "the cell ran out of memory (the limit is 256 MiB). Work on less data at a time",
	}
}
