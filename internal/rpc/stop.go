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
	rec, _ := readRecord(dir) // a runner that has none is not listening
	if rec.PID == 0 || hasGone(dir, rec) {
		return false, nil
	}
	// A runner that agrees answers that it is leaving, which dial reports as no runner.
	if _, err := dial(dir, "", toStop); errors.Is(err, ErrNoRunner) && awaitGone(ctx, dir, rec) {
		return true, nil
	}
	if ctx.Err() != nil {
		return true, ctx.Err()
	}
	// It still holds the lock, so the process id is still its own.
	if process, err := os.FindProcess(rec.PID); err == nil && process.Kill() == nil && awaitGone(ctx, dir, rec) {
		return true, nil
	}
	return true, api.Errorf(api.RunnerOffline, "the runner (process %d) will not stop", rec.PID)
}

func awaitGone(ctx context.Context, dir home.Dir, rec record) bool {
	for deadline := time.Now().Add(exitTimeout); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(pollInterval) {
		if hasGone(dir, rec) {
			return true
		}
	}
	return false
}

// hasGone reports whether the runner of a record has gone, and if so sweeps up after it.
func hasGone(dir home.Dir, rec record) bool {
	lock, err := acquire(context.Background(), dir, runnerLock, 0)
	if err != nil {
		now, err := readRecord(dir)
		return err == nil && now != rec // a client has already started the next
	}
	defer lock.Close()
	_ = os.Remove(dir.Run(recordFile)) // there only if the runner was killed
	dir.RemoveScratch()
	return true
}

// Running returns the process that holds a home, if one answers.
func Running(dir home.Dir) (pid int, running bool) {
	conn, err := dial(dir, "", toLook)
	if err != nil {
		return 0, false
	}
	conn.Close()
	rec, _ := readRecord(dir) // it has just been read
	return rec.PID, true
}
