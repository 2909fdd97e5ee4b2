// Package panel serves the web page in which a person watches sessions and takes over.
//
//	p := panel.New(options) // it listens when it is first needed
//	defer p.Close()
//	url, token, err := p.Access()
//
// The page's source is in ./ui. A Panel is the local panel, on loopback. A program calls its routes
// with a bearer token. A browser opens a single-use link, and gets a cookie. The token is valid until
// the runner exits, and the cookie until then or until its browser signs out.
package panel

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"wheelhouse/internal/api"
	"wheelhouse/internal/proc"
)

const maxConnections = 256

// Options configure a Panel.
type Options struct {
	// Connect returns a connection to the runner.
	Connect func() api.Service
	// Routes returns the handler of the HTTP API, and those of its paths that are not under /api/.
	Routes func(Local) (_ http.Handler, paths []string)
	// Port is the TCP port. Zero means any free one.
	Port int
	// PublicURL is the origin at which a tunnel offers the panel, if one does.
	PublicURL string
	// Listening is called with the panel's address before anything is served there.
	Listening func(net.Addr)
	Now       func() time.Time
}

// Local is what the routes of the HTTP API need from the local panel.
type Local struct {
	Service api.Service
	// URL is the panel's origin on loopback.
	URL string
	// ForPeople admits the token for programs, and a browser that has signed in. ForPrograms admits
	// only the token.
	ForPeople, ForPrograms func(http.Handler) http.Handler
	// NewLink returns a single-use login URL. If session is not empty, the URL opens that session.
	NewLink func(session string) string
}

// A Panel is the local runner's panel. It is safe for concurrent use.
type Panel struct {
	options Options
	// lastUsed is when the last authenticated request ended, in Unix nanoseconds. openRequests counts
	// those that have not ended.
	lastUsed, openRequests atomic.Int64

	mu     sync.Mutex // guards the fields below; auth and url never change once set
	auth   *localAuth
	url    string
	stop   func()
	closed bool
}

// New returns a panel that is not listening yet.
func New(options Options) *Panel { return &Panel{options: options} }

// Access starts the panel if needed, and returns its loopback URL and its bearer token.
func (p *Panel) Access() (address, token string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return "", "", context.Canceled
	}
	if p.auth == nil {
		if err := p.startLocked(); err != nil {
			return "", "", err
		}
	}
	return p.url, p.auth.token, nil
}

func (p *Panel) startLocked() error {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", p.options.Port))
	if err != nil {
		return api.Errorf(
			api.InvalidConfig,
			"the panel cannot listen: %v. Free that port, or change panelPort in config.json and run `wheelhouse stop`",
			err,
		)
	}
	p.options.Listening(listener.Addr())
	p.lastUsed.Store(time.Now().UnixNano())
	p.url = "http://" + listener.Addr().String()
	p.auth = newLocalAuth(p.url, p.options.PublicURL, p.options.Now)

	service := p.options.Connect()
	lifetime, cancel := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: p.routes(service), BaseContext: func(net.Listener) context.Context { return lifetime },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	go func() { _ = server.Serve(netutil.LimitListener(listener, maxConnections)) }() // ends at Close
	p.stop = func() {
		cancel()
		server.Close()
		service.Close()
	}
	return nil
}

func (p *Panel) routes(service api.Service) http.Handler {
	routes, paths := p.options.Routes(Local{
		Service:     service,
		URL:         p.url,
		ForPeople:   func(next http.Handler) http.Handler { return p.auth.requireToken(p.countUse(next)) },
		ForPrograms: func(next http.Handler) http.Handler { return p.auth.requireProgram(p.countUse(next)) },
		NewLink:     p.auth.newLoginURL,
	})

	mux := http.NewServeMux()
	mux.HandleFunc("GET /login", p.auth.serveLogin)
	s := site{
		publicURL:  p.auth.publicURL,
		hostAdvice: "For a tunnel, set panelUrl in config.json",
		cookieName: p.auth.cookieName(),
		tokenFor:   p.auth.tokenFor,
	}
	mux.Handle("POST /in/{key}/logout", s.signOutHandler(p.auth.signOut))
	return s.handler(mux, routes, paths)
}

func (p *Panel) countUse(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.openRequests.Add(1)
		defer func() {
			p.lastUsed.Store(time.Now().UnixNano())
			p.openRequests.Add(-1)
		}()
		next.ServeHTTP(w, r)
	})
}

// LastUsed returns when somebody last used the panel. That is now, while a request is open.
func (p *Panel) LastUsed() time.Time {
	if p.openRequests.Load() > 0 {
		return time.Now()
	}
	return time.Unix(0, p.lastUsed.Load())
}

// URL returns the URL of a session in the panel. It contains no credential.
func (p *Panel) URL(session string) (string, error) {
	if _, _, err := p.Access(); err != nil {
		return "", err
	}
	return p.auth.origin() + SessionPath(session), nil
}

// SessionURL returns the URL of a session in the panel at that origin. It contains no credential.
func SessionURL(origin, session string) string {
	return strings.TrimSuffix(origin, "/") + SessionPath(session)
}

// SessionPath returns the path and fragment of a session's URL in the panel.
func SessionPath(session string) string {
	if session == "" {
		return "/"
	}
	return "/#/s/" + strings.ReplaceAll(url.QueryEscape(session), "+", "%20")
}

// Summon opens a session's page in the person's browser, if there is a display.
func (p *Panel) Summon(session string, display []string) {
	if _, _, err := p.Access(); err != nil || len(display) == 0 {
		return
	}
	if err := proc.OpenInBrowser(p.auth.newLoginURL(session), display); err != nil {
		slog.Info("the panel was not opened", "error", err)
	}
}

// Close ends every connection.
func (p *Panel) Close() {
	p.mu.Lock()
	stop := p.stop
	p.closed, p.stop = true, nil
	p.mu.Unlock()
	if stop != nil {
		stop()
	}
}
