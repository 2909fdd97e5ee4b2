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

// maxSocketPath is within the limit of every supported system.
const maxSocketPath = 100

// A Runner is what a Server serves.
type Runner interface {
	// Connect returns what answers a new client, and what to call when it has left.
	Connect() (handle Handler, leave func())
	// Sessions counts the open sessions.
	Sessions() int
	// Needed reports whether there is a reason to stay with no client and no session.
	Needed() bool
}

// A Server holds a home's runner lock, its scratch folder and its socket.
type Server struct {
	// Scratch is a private temporary folder that goes when the Server closes.
	Scratch string

	dir      home.Dir
	version  string
	token    string
	lock     *os.File
	listener net.Listener

	mu      sync.Mutex
	clients int
	lastUsed    time.Time // when there was last a client or a session
	exiting bool
}

// Listen becomes the runner of a home. It waits for an earlier one that is exiting.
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
	// The home's path may be too long for a socket, or its file system may hold none.
	for _, path := range []string{s.dir.Run("runner.sock"), filepath.Join(s.Scratch, "runner.sock")} {
		if len(path) <= maxSocketPath && s.listener == nil {
			_ = os.Remove(path) // left by a killed runner, if there at all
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

// Serve answers clients until ctx ends, one of them stops it, or there has been
// no client and no session for the time of linger.
func (s *Server) Serve(ctx context.Context, runner Runner, linger time.Duration) {
	ctx, stop := context.WithCancel(ctx)
	var running task.Group
	running.Go(func() {
		for {
			conn, err := s.listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil { // out of descriptors, perhaps, which is no reason to end every session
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
	if s.clients > 0 || runner.Sessions() > 0 {
		s.lastUsed = time.Now()
	}
	s.exiting = s.exiting || time.Since(s.lastUsed) >= linger && !runner.Needed()
	return s.exiting
}

// Close removes the runner's traces and frees the lock. Call it last.
func (s *Server) Close() {
	if s.listener != nil {
		s.listener.Close()
	}
	_ = os.Remove(s.dir.Run(runnerInfoFile)) // clients cope with a stale record
	s.dir.RemoveScratch()
	s.lock.Close()
}

func (s *Server) serveConn(ctx context.Context, conn net.Conn, runner Runner, stop func()) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout)) // fails only once closed
	greeting := wire.New(conn, conn, 4096)
	var h hello
	if _, err := greeting.Receive(&h); err != nil {
		return
	}
	w := s.admit(h, runner)
	err := greeting.Send(w, nil)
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
			if ctx.Err() == nil { // a runner that is stopping has ended the connection itself
				leave()
			}
		})
	}
}

// admit judges a hello, and counts the client if it may stay.
func (s *Server) admit(h hello, runner Runner) welcome {
	if subtle.ConstantTimeCompare([]byte(h.Token), []byte(s.token)) != 1 {
		return welcome{Error: api.Errorf(api.RunnerOffline, "the runner refused this client's token")}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	otherVersion := h.Intent == intentWork && h.Version != s.version
	if open := runner.Sessions(); otherVersion && open > 0 && !s.exiting {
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
