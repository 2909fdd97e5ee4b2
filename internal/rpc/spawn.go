package rpc

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/home"
	"wheelhouse/internal/proc"
	"wheelhouse/internal/task"
)

// Spawn returns a Starter that runs this program with args, detached from the caller. The child
// must call Announce on its standard output. Its standard error is discarded, so it must log to
// dir.Log().
func Spawn(dir home.Dir, args ...string) Starter {
	return func(ctx context.Context) error {
		failed := func(why any) error {
			return api.Errorf(
				api.RunnerOffline,
				"the runner did not start: %v. See %s, or run `wheelhouse doctor`",
				why,
				dir.Log(),
			)
		}
		cmd, err := proc.Self(args...)
		if err != nil {
			return failed(err)
		}
		// So that the runner does not keep the user's working directory busy.
		cmd.Dir = string(dir)
		// The runner inherits the whole environment, which is how WHEELHOUSE_DEBUG reaches it.
		cmd.Env = append(os.Environ(), home.Variable+"="+string(dir))
		proc.Detach(cmd)
		announcement, stdout, err := os.Pipe()
		if err != nil {
			return failed(err)
		}
		defer announcement.Close()
		cmd.Stdout = stdout
		err = cmd.Start()
		stdout.Close()
		if err != nil {
			return failed(err)
		}
		task.Go(func() { _ = cmd.Wait() }) // reaps the child, unless it outlives this process

		ctx, cancel := context.WithTimeout(ctx, exitTimeout+5*time.Second)
		defer cancel()
		defer context.AfterFunc(ctx, func() { announcement.Close() })()
		var w welcome
		if err := json.NewDecoder(announcement).Decode(&w); err != nil {
			return failed("it exited, or said nothing")
		}
		if w.Error != nil {
			return w.Error
		}
		return nil
	}
}

// Announce tells the process that spawned this runner that it is listening, or why it is not.
func Announce(w io.Writer, err error) {
	var announcement welcome
	if err != nil {
		announcement.Error = api.AsError(err, api.RunnerOffline)
	}
	_ = json.NewEncoder(w).Encode(announcement) // the parent may have stopped waiting
}
