package rpc

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/home"
	"wheelhouse/internal/task"
	"wheelhouse/internal/wire"
)

// maxSocketPath is a length of a Unix socket's path that every supported system accepts.
const maxSocketPath = 100

// A Runner is what a Server serves.
type Runner interface {
	// Connect returns the handler for a new client, and a function to call when the client leaves.
	Connect() (handle Handler, leave func())
	// SessionCount counts the open sessions.
	SessionCount() int
	// Needed reports whether the runner must keep running although it has no client and no session.
	Needed() bool
}

// A Server holds a home's runner lock, its scratch folder and its socket.
type Server struct {
	// Scratch is a private temporary folder, which Close removes.
	Scratch string

	dir      home.Dir
	version  string
	token    string
	lock     *os.File
	listener net.Listener

	mu       sync.Mutex // guards the fields below
	clients  int
	lastUsed time.Time // when there was last a client or a session
	exiting  bool
}

// Listen makes this process the runner of a home. It waits for an earlier runner that is exiting.
func Listen(ctx context.Context, dir home.Dir, version string) (*Server, error) {
	if err := dir.Create(); err != nil {
		return nil, err
	}
	lock, err := acquireLock(ctx, dir, runnerLock, exitTimeout)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errStuckRunner(dir)
	}
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, version: version, lock: lock, lastUsed: time.Now()}
	if err := s.open(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) open() (err error) {
	s.Scratch, err = s.dir.NewScratch()
	if err != nil {
		return err
	}
	// The home's path may be too long for a socket, or its file system may not support sockets.
	for _, path := range []string{s.dir.Run("runner.sock"), filepath.Join(s.Scratch, "runner.sock")} {
		if len(path) <= maxSocketPath && s.listener == nil {
			_ = os.Remove(path) // a killed runner may have left it
			s.listener, err = net.Listen("unix", path)
		}
	}
	if s.listener == nil {
		return fmt.Errorf(
			"cannot make the runner's socket: %w. Set %s to a folder with a short path",
			err,
			home.Variable,
		)
	}
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // never fails
	s.token = hex.EncodeToString(secret)
	return runnerInfo{Format: 1, PID: os.Getpid(), Socket: s.listener.Addr().String(), Token: s.token}.write(s.dir)
}

// Serve answers clients until ctx ends, a client stops the runner, or there has been no client and
// no session for the duration of linger.
func (s *Server) Serve(ctx context.Context, runner Runner, linger time.Duration) {
	ctx, stop := context.WithCancel(ctx)
	var running task.Group
	running.Go(func() {
		for {
			conn, err := s.listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			// Running out of file descriptors, for example, must not end every session.
			if err != nil {
				slog.Warn("cannot accept a client", "error", err)
				time.Sleep(10 * pollInterval)
				continue
			}
			running.Go(func() { s.serveConn(ctx, conn, runner, stop) })
		}
	})

	ticker := time.NewTicker(linger / 5)
	defer ticker.Stop()
	for ctx.Err() == nil && !s.exitIfUnused(runner, linger) {
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
	stop()
	s.listener.Close()
	running.Wait()
}

func (s *Server) exitIfUnused(runner Runner, linger time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clients > 0 || runner.SessionCount() > 0 {
		s.lastUsed = time.Now()
	}
	s.exiting = s.exiting || time.Since(s.lastUsed) >= linger && !runner.Needed()
	return s.exiting
}

// Close removes runner.json and the scratch folder, and releases the lock. Call it last.
func (s *Server) Close() {
	if s.listener != nil {
		s.listener.Close()
	}
	_ = os.Remove(s.dir.Run(runnerInfoFile)) // clients cope with a stale file
	s.dir.RemoveScratch()
	s.lock.Close()
}

func (s *Server) serveConn(ctx context.Context, conn net.Conn, runner Runner, stop func()) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout)) // fails only once closed
	handshake := wire.New(conn, conn, 4096)
	var h hello
	if _, err := handshake.Receive(&h); err != nil {
		return
	}
	w := s.admit(h, runner)
	err := handshake.Send(w, nil)
	if w.Leaving {
		stop()
	}
	if w.Leaving || w.Error != nil {
		return
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.clients--
	}()
	if err == nil {
		_ = conn.SetDeadline(time.Time{})
		handle, leave := runner.Connect()
		Answer(ctx, conn, Limits{}, handle, func(error) {
			// If ctx has ended, the client did not leave: the runner is stopping, and closed the
			// connection.
			if ctx.Err() == nil {
				leave()
			}
		})
	}
}

// admit answers a hello, and counts the client if it is accepted.
func (s *Server) admit(h hello, runner Runner) welcome {
	if subtle.ConstantTimeCompare([]byte(h.Token), []byte(s.token)) != 1 {
		return welcome{Error: api.Errorf(api.RunnerOffline, "the runner refused this client's token")}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	otherVersion := h.Intent == intentWork && h.Version != s.version
	if open := runner.SessionCount(); otherVersion && open > 0 && !s.exiting {
		return welcome{
			Error: api.Errorf(
				api.RunnerVersion,
				"this is wheelhouse %s, but the runner is version %s and has sessions open. "+
					"Run `wheelhouse stop`, which closes them, and try again",
				h.Version,
				s.version,
			),
		}
	}
	s.exiting = s.exiting || otherVersion || h.Intent == intentStop
	if s.exiting {
		return welcome{Leaving: true}
	}
	s.clients++
	if h.Intent == intentWork {
		s.lastUsed = time.Now()
	}
	return welcome{}
}
