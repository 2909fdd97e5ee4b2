// Package rpc carries api.Service over a byte stream. Locally the stream is a private Unix socket,
// and this package makes sure that each home has only one runner.
//
//	client := rpc.NewClient(dir, version, start) // connects at its first call
//	defer client.Close()
//	result, err := client.Run(ctx, call)
//
// A call is sent at most once. If the runner dies before it answers, the call
// fails as runner_command_uncertain, and the next one starts a new runner.
package rpc

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/atomicfile"
	"wheelhouse/internal/home"
)

const (
	handshakeTimeout = 5 * time.Second
	// exitTimeout is how long a runner may take to close its browsers and exit.
	exitTimeout  = 15 * time.Second
	pollInterval = 10 * time.Millisecond

	runnerInfoFile = "runner.json"
	runnerLock     = "runner.lock" // held by the runner for its whole life
	startLock      = "start.lock"  // held by the client that is starting one
)

// A runnerInfo tells clients how to reach the runner. Only the user can read it.
//
// Any version must be able to stop any other, so fields may be added to runnerInfo, hello and
// welcome, but never changed.
type runnerInfo struct {
	Format int    `json:"format"`
	PID    int    `json:"pid"`
	Socket string `json:"socket"`
	Token  string `json:"token"`
}

// A hello is a client's first message.
type hello struct {
	Token   string `json:"token"`
	Version string `json:"version"`
	Intent  intent `json:"intent"`
}

type intent string

const (
	// intentWork needs a runner of the same version. An idle runner of another version exits.
	intentWork intent = "work"
	// intentInspect accepts a runner of any version, and never makes it exit.
	intentInspect intent = "look"
	intentStop    intent = "stop"
)

// A welcome answers a hello.
type welcome struct {
	// Leaving says that the runner is exiting, and another can be started.
	Leaving bool       `json:"leaving,omitempty"`
	Error   *api.Error `json:"error,omitempty"`
}

// A Panel says how to reach the runner's panel and HTTP API. It is the output of
// `wheelhouse panel --json`.
type Panel struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

// AskPanel starts the runner's panel if it is not running.
const AskPanel = Method[None, Panel]("panel")

func readRunnerInfo(dir home.Dir) (runnerInfo, error) {
	var r runnerInfo
	raw, err := os.ReadFile(dir.Run(runnerInfoFile))
	if err == nil {
		err = json.Unmarshal(raw, &r)
	}
	return r, err
}

func (r runnerInfo) write(dir home.Dir) error {
	raw, err := json.Marshal(r)
	if err != nil {
		return err
	}
	err = atomicfile.Write(dir.Run(runnerInfoFile), raw, atomicfile.Options{NoSync: true})
	if _, renameFailed := errors.AsType[*os.LinkError](err); renameFailed {
		return fmt.Errorf("publishing the runner's address: %w", err)
	}
	if err != nil {
		return dir.Unwritable(err)
	}
	return nil
}
