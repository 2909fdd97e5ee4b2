package rpc

import (
	"context"
	"errors"
	"net"
	"os"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/home"
	"wheelhouse/internal/proc"
	"wheelhouse/internal/wire"
)

// ErrNoRunner reports that no runner is running, and none was to be started.
var ErrNoRunner = errors.New("no runner is running")

// dial connects to the running runner and does the handshake.
func dial(dir home.Dir, version string, purpose intent) (net.Conn, error) {
	info, err := readRunnerInfo(dir)
	if err != nil {
		return nil, ErrNoRunner
	}
	conn, err := net.DialTimeout("unix", info.Socket, handshakeTimeout)
	if err != nil {
		return nil, ErrNoRunner
	}
	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout)) // fails only once closed
	handshake := wire.New(conn, conn, 4096)
	var w welcome
	if err = handshake.Send(hello{Token: info.Token, Version: version, Intent: purpose}, nil); err == nil {
		_, err = handshake.Receive(&w)
	}
	if err == nil && !w.Leaving && w.Error == nil {
		_ = conn.SetDeadline(time.Time{})
		return conn, nil
	}
	conn.Close()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, errStuckRunner(dir)
	}
	// The token is also refused if a new runner took over the socket after runner.json was read.
	if now, _ := readRunnerInfo(dir); w.Error != nil && now == info {
		return nil, w.Error
	}
	return nil, ErrNoRunner
}

// dialOrStart connects to the runner, starting one if there is none. A file lock makes sure that
// only one of several concurrent clients starts it.
func dialOrStart(ctx context.Context, dir home.Dir, version string, start Starter) (net.Conn, error) {
	conn, err := dial(dir, version, intentWork)
	if !errors.Is(err, ErrNoRunner) {
		return conn, err
	}
	if err := dir.Create(); err != nil {
		return nil, err
	}
	lock, err := acquireLock(ctx, dir, startLock, 2*exitTimeout)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, api.Errorf(
			api.RunnerOffline,
			"another wheelhouse command is stuck starting the runner. See %s, and try again",
			dir.Log(),
		)
	}
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	conn, err = dial(dir, version, intentWork)
	if !errors.Is(err, ErrNoRunner) {
		return conn, err
	}
	if err := start(ctx); err != nil {
		return nil, err
	}
	conn, err = dial(dir, version, intentWork)
	if errors.Is(err, ErrNoRunner) {
		err = api.Errorf(
			api.RunnerOffline,
			"the runner stopped as soon as it had started. See %s, and try again",
			dir.Log(),
		)
	}
	return conn, err
}

// acquireLock takes one of the home's file locks, waiting up to timeout.
func acquireLock(
	ctx context.Context, dir home.Dir, name string, timeout time.Duration,
) (*os.File, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	lock, err := proc.Lock(ctx, dir.Run(name))
	if err != nil && !errors.Is(err, ctx.Err()) {
		err = dir.Unwritable(err)
	}
	return lock, err
}

func errStuckRunner(dir home.Dir) error {
	info, _ := readRunnerInfo(dir)
	return api.Errorf(
		api.RunnerOffline,
		"the runner (process %d) does not answer. Run `wheelhouse stop` and try again",
		info.PID,
	)
}
