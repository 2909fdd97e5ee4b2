// Package bus connects a server to NATS, and through that to the other servers.
//
//	b, err := bus.Open(options)
//	defer b.Close()
//	err = b.Listen(id, accept)
//	conn, err := b.Dial(ctx, otherID)
//
// Traffic between servers goes over core NATS in chunks, and is never stored.
package bus

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"wheelhouse/internal/api"
)

// minPayloadBytes is the smallest max_payload that fits a pipe's chunks and the fleet's records.
const minPayloadBytes = 64 << 10

// Options say where NATS is.
type Options struct {
	// URL is a comma-separated list of a NATS cluster's servers. If URL is empty, an embedded NATS
	// server is started, which keeps its data in Dir.
	URL, Dir string
	// Credentials and CA are paths of files, for a cluster that needs them.
	Credentials, CA string
}

// A Bus is one server's connection to NATS. It is safe for concurrent use.
type Bus struct {
	Conn     *nats.Conn
	embedded *server.Server
	id       string
	accept   func(*Pipe)

	cancellations cancellations

	mu    sync.Mutex // guards pipes
	pipes map[pipeKey]*Pipe
}

// Open connects to NATS. The Bus reconnects by itself whenever the connection is lost.
func Open(options Options) (_ *Bus, err error) {
	b := &Bus{pipes: map[pipeKey]*Pipe{}}
	b.cancellations.byKey = map[string]map[*func()]bool{}
	settings := []nats.Option{
		nats.Name("wheelhouse"),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond),
		nats.IgnoreAuthErrorAbort(),
		nats.Timeout(2 * time.Second),
		nats.PingInterval(time.Second),
		nats.MaxPingsOutstanding(3),
		nats.FlusherTimeout(4 * time.Second),
		// Buffer nothing while disconnected: a message whose send failed must not arrive later.
		nats.ReconnectBufSize(-1),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			b.closePipes()
			if err != nil {
				slog.Warn("lost the connection to NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) {
			slog.Info("connected to NATS again", "server", conn.ConnectedUrlRedacted())
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			slog.Warn("NATS reports a fault", "error", err)
		}),
	}
	if options.Credentials != "" {
		settings = append(settings, nats.UserCredentials(options.Credentials))
	}
	if options.CA != "" {
		settings = append(settings, nats.RootCAs(options.CA))
	}
	if options.URL == "" {
		b.embedded, err = startEmbedded(options.Dir)
		if err != nil {
			return nil, api.Errorf(api.StorageInvalid,
				"the store in %s did not open: %v. Check its disk, or restore it from a backup",
				options.Dir, err)
		}
		settings = append(settings, nats.InProcessServer(b.embedded), nats.PingInterval(time.Minute))
	}
	b.Conn, err = nats.Connect(options.URL, settings...)
	if err != nil {
		b.Close()
		return nil, api.Errorf(api.ServerUnavailable,
			"NATS cannot be reached: %v. Check --nats, and its credentials", err)
	}
	if limit := b.Conn.MaxPayload(); limit < minPayloadBytes {
		b.Close()
		return nil, api.Errorf(api.InvalidConfig, "NATS takes messages of at most %d bytes, and "+
			"wheelhouse needs %d. Raise max_payload in its configuration", limit, minPayloadBytes)
	}
	if _, err := b.Conn.Subscribe(cancelSubject, b.cancellations.receive); err != nil {
		b.Close()
		return nil, api.Errorf(api.ServerUnavailable,
			"NATS refused a subscription: %v. Check the permissions of --nats-creds", err)
	}
	return b, nil
}

// startEmbedded starts a NATS server inside this process. It listens on no port.
func startEmbedded(dir string) (*server.Server, error) {
	s, err := server.NewServer(&server.Options{
		ServerName: "wheelhouse",
		DontListen: true,
		JetStream:  true,
		StoreDir:   dir,
		SyncAlways: true,
		NoSigs:     true,
	})
	if err != nil {
		return nil, err
	}
	log := logger{fatal: make(chan error, 1)}
	s.SetLogger(log, false, false)
	s.Start()
	if len(log.fatal) > 0 {
		err = <-log.fatal
	} else if !s.ReadyForConnections(time.Minute) {
		err = errors.New("it took over a minute")
	}
	if err != nil {
		s.Shutdown()
		return nil, err
	}
	return s, nil
}

// Close closes every pipe and the connection, and stops the embedded NATS server, if any.
func (b *Bus) Close() {
	b.closePipes()
	if b.Conn != nil {
		b.Conn.Close()
	}
	if b.embedded != nil {
		b.embedded.Shutdown()
		b.embedded.WaitForShutdown()
	}
}

// A logger forwards the embedded NATS server's warnings and errors to slog. The first fatal error
// also goes to the fatal channel, so that startEmbedded can return it.
type logger struct{ fatal chan error }

func (logger) Noticef(string, ...any) {}
func (logger) Debugf(string, ...any)  {}
func (logger) Tracef(string, ...any)  {}

func (logger) Warnf(format string, args ...any) { slog.Warn("NATS: " + fmt.Sprintf(format, args...)) }

func (logger) Errorf(format string, args ...any) { slog.Error("NATS: " + fmt.Sprintf(format, args...)) }

func (l logger) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
	}
}
