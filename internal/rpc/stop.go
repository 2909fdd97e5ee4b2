package rpc

import (
	"context"
	"errors"
	"os"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/home"
)

// Stop ends the runner, of whatever version, and returns once it has gone.
// One that does not go when asked is killed. Stop reports whether there was one.
func Stop(ctx context.Context, dir home.Dir) (bool, error) {
	rec, _ := readRunnerInfo(dir) // a runner that has none is not listening
	if rec.PID == 0 || cleanUpIfExited(dir, rec) {
		return false, nil
	}
	// A runner that agrees answers that it is leaving, which dial reports as no runner.
	if _, err := dial(dir, "", intentStop); errors.Is(err, ErrNoRunner) && awaitExit(ctx, dir, rec) {
		return true, nil
	}
	if ctx.Err() != nil {
		return true, ctx.Err()
	}
	// It still holds the lock, so the process id is still its own.
	if process, err := os.FindProcess(rec.PID); err == nil && process.Kill() == nil && awaitExit(ctx, dir, rec) {
		return true, nil
	}
	return true, api.Errorf(api.RunnerOffline, "the runner (process %d) will not stop", rec.PID)
}

func awaitExit(ctx context.Context, dir home.Dir, rec runnerInfo) bool {
	for deadline := time.Now().Add(exitTimeout); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(pollInterval) {
		if cleanUpIfExited(dir, rec) {
			return true
		}
	}
	return false
}

// cleanUpIfExited reports whether the runner of a record has gone, and if so sweeps up after it.
func cleanUpIfExited(dir home.Dir, rec runnerInfo) bool {
	lock, err := acquireLock(context.Background(), dir, runnerLock, 0)
	if err != nil {
		now, err := readRunnerInfo(dir)
		return err == nil && now != rec // a client has already started the next
	}
	defer lock.Close()
	_ = os.Remove(dir.Run(runnerInfoFile)) // there only if the runner was killed
	dir.RemoveScratch()
	return true
}

// Running returns the process that holds a home, if one answers.
func Running(dir home.Dir) (pid int, running bool) {
	conn, err := dial(dir, "", intentInspect)
	if err != nil {
		return 0, false
	}
	conn.Close()
	rec, _ := readRunnerInfo(dir) // it has just been read
	return rec.PID, true
}
