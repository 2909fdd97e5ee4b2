package rpc

import (
	"context"
	"errors"
	"os"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/home"
)

// Stop stops the runner, of any version, and returns once it has exited. A runner that does not
// exit when asked is killed. Stop reports whether there was a runner.
func Stop(ctx context.Context, dir home.Dir) (bool, error) {
	info, _ := readRunnerInfo(dir) // a runner without this file is not listening
	if info.PID == 0 || cleanUpIfExited(dir, info) {
		return false, nil
	}
	// A runner that agrees answers that it is leaving, which dial reports as no runner.
	if _, err := dial(dir, "", intentStop); errors.Is(err, ErrNoRunner) && awaitExit(ctx, dir, info) {
		return true, nil
	}
	if ctx.Err() != nil {
		return true, ctx.Err()
	}
	// The runner still holds the lock, so its PID cannot have been reused.
	if process, err := os.FindProcess(info.PID); err == nil && process.Kill() == nil &&
		awaitExit(ctx, dir, info) {
		return true, nil
	}
	return true, api.Errorf(api.RunnerOffline, "the runner (process %d) will not stop", info.PID)
}

func awaitExit(ctx context.Context, dir home.Dir, info runnerInfo) bool {
	deadline := time.Now().Add(exitTimeout)
	for ; ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(pollInterval) {
		if cleanUpIfExited(dir, info) {
			return true
		}
	}
	return false
}

// cleanUpIfExited reports whether the runner that info describes has exited. If so, it removes the
// files that the runner left.
func cleanUpIfExited(dir home.Dir, info runnerInfo) bool {
	lock, err := acquireLock(context.Background(), dir, runnerLock, 0)
	if err != nil {
		now, err := readRunnerInfo(dir)
		return err == nil && now != info // a client has already started another runner
	}
	defer lock.Close()
	_ = os.Remove(dir.Run(runnerInfoFile)) // it exists only if the runner was killed
	dir.RemoveScratch()
	return true
}

// Running returns the PID of a home's runner, if one answers.
func Running(dir home.Dir) (pid int, running bool) {
	conn, err := dial(dir, "", intentInspect)
	if err != nil {
		return 0, false
	}
	conn.Close()
	info, _ := readRunnerInfo(dir) // dial has just read it
	return info.PID, true
}
