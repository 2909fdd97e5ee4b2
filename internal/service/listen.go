package service

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/netutil"

	"wheelhouse/internal/api"
)

const (
	maxConnections = 16384
	// transferTimeout bounds the transfer of a request's or a response's body.
	transferTimeout = 5 * time.Minute
	// certReloadInterval is how soon a renewed certificate is used.
	certReloadInterval = time.Minute
)

// Listen opens a server's port, with TLS if it is given a certificate.
func Listen(address, certFile, keyFile string) (net.Listener, error) {
	reloader := &certReloader{certFile: certFile, keyFile: keyFile, now: time.Now}
	if (certFile == "") != (keyFile == "") {
		return nil, api.Errorf(
			api.InvalidConfig, "--tls-cert and --tls-key go together. Give both, or neither",
		)
	}
	if _, err := reloader.current(nil); err != nil && certFile != "" {
		return nil, api.Errorf(
			api.InvalidConfig,
			"the certificate cannot be used: %v. Check --tls-cert and --tls-key",
			err,
		)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, explainListenError(err)
	}
	if err := dropAmbientCapabilities(); err != nil {
		slog.Warn("browsers inherit CAP_NET_BIND_SERVICE, and a desktop's sandbox will not start "+
			"with it. Use a wheelhouse that was built with CGO_ENABLED=0", "error", err)
	}
	listener = netutil.LimitListener(listener, maxConnections)
	if certFile != "" {
		listener = tls.NewListener(
			listener,
			&tls.Config{GetCertificate: reloader.current, NextProtos: []string{"http/1.1"}},
		)
	}
	return listener, nil
}

// explainListenError adds the next step, which depends on why the port could not be opened.
func explainListenError(err error) error {
	advice := "Free that port, or choose another with --listen"
	_, unknownHost := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, os.ErrPermission):
		advice = "This user may not open that port. Choose one from 1024 up with --listen, or on " +
			"Linux give the server CAP_NET_BIND_SERVICE, as its systemd unit does"
	case unknownHost || errors.Is(err, syscall.EADDRNOTAVAIL):
		advice = "Give --listen an address of this machine, or :PORT for all of them"
	}
	return api.Errorf(api.InvalidConfig, "the server cannot listen: %v. %s", err, advice)
}

// NewServer returns an HTTP server with timeouts, so that a slow client cannot tie up a connection.
func NewServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       transferTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
}

// A certReloader reloads a TLS certificate from its files. It keeps the last one that was valid.
type certReloader struct {
	certFile, keyFile string
	now               func() time.Time

	mu       sync.Mutex // guards pair and loadedAt
	pair     *tls.Certificate
	loadedAt time.Time
}

func (c *certReloader) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.now().Sub(c.loadedAt) >= certReloadInterval {
		pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
		c.loadedAt = c.now()
		if err == nil {
			c.pair = &pair
		} else if c.pair == nil {
			return nil, err
		}
	}
	return c.pair, nil
}
