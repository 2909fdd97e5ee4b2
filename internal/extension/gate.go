package extension

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"golang.org/x/net/netutil"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/task"
)

const (
	// protocolVersion changes when a message changes its meaning.
	protocolVersion = 1
	handshakeTime   = 5 * time.Second
	// arrivalTime is how long the extension, which tries each second, has to come after the port opens or it has gone.
	arrivalTime = 4 * time.Second
)

// A Listener lets one browser's extension in. It is safe for concurrent use.
type Listener struct {
	folder    string
	listening func(net.Addr)
	changed   chan struct{}

	mu      sync.Mutex
	pairing Pairing
	server  *http.Server
	link    *link
	// since is when the port opened, a handshake began, or the last link ended.
	since time.Time
	// state is what the popup last said, which holds while the extension is away.
	state    state
	outdated bool
}

// A state is the person's wish.
type state struct {
	Taken  bool   `json:"taken"`
	CutOff bool   `json:"cutOff"`
	Note   string `json:"note"`
}

// NewListener returns one for the extension in that folder. It listens when it is first needed, and then tells listening.
func NewListener(folder string, listening func(net.Addr)) *Listener {
	return &Listener{folder: folder, listening: listening, changed: make(chan struct{}, 1)}
}

// listen follows the pairing, which may have been made or reset since it was last read.
func (g *Listener) listen() error {
	pairing, err := ReadPairing(g.folder)
	if errors.Is(err, os.ErrNotExist) {
		return api.Errorf(
			api.BackendUnavailable,
			"the extension has not been set up. Ask the user to run `wheelhouse extension`, and follow its steps",
		)
	}
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pairing.Secret == pairing.Secret {
		return nil
	}
	g.shut()
	listener, err := net.Listen("tcp", pairing.address())
	if err != nil {
		return api.Errorf(
			api.BackendUnavailable,
			"the extension's port is in use: %v. Ask the user to free it, or to run `wheelhouse extension --reset` "+
				"and pair again",
			err,
		)
	}
	g.listening(listener.Addr())
	server := &http.Server{ReadHeaderTimeout: handshakeTime, IdleTimeout: handshakeTime, MaxHeaderBytes: 16 << 10}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { g.serve(w, r, pairing) })
	g.pairing, g.server, g.since, g.state = pairing, server, time.Now(), state{}
	task.Go(func() { _ = server.Serve(netutil.LimitListener(listener, 64)) }) // ends at shut
	return nil
}

func (g *Listener) shut() {
	if g.server != nil {
		g.server.Close()
	}
	if g.link != nil {
		g.link.socket.Close()
	}
	g.pairing, g.server, g.link = Pairing{}, nil, nil
}

// Close ends the link, at which the extension lets go of every tab.
func (g *Listener) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shut()
}

func (g *Listener) serve(w http.ResponseWriter, r *http.Request, pairing Pairing) {
	if r.Header.Get("Origin") != pairing.Origin() || r.Host != pairing.address() {
		http.Error(w, "This port is only for wheelhouse's own extension.", http.StatusForbidden)
		return
	}
	if r.Header.Get("Upgrade") == "" { // it knocks first, since a browser delays WebSockets after many have failed
		w.Header().Set("Access-Control-Allow-Origin", pairing.Origin())
		return
	}
	conn, err := websocket.Accept(
		w,
		r,
		&websocket.AcceptOptions{InsecureSkipVerify: true},
	) // the origin has been checked
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // there is nobody left to tell
	// The popup says "Connected" once the extension has sent its proof, which is before the link
	// is recorded here. A call that comes in between must wait for the link.
	g.mu.Lock()
	g.since = time.Now()
	g.mu.Unlock()
	said, err := handshake(r.Context(), conn, pairing.Secret)
	if err != nil {
		return
	}
	g.mu.Lock()
	g.outdated = said.Version != protocolVersion
	if g.outdated || g.link != nil || g.pairing.Secret != pairing.Secret {
		g.mu.Unlock()
		return
	}
	l := &link{socket: cdp.Socket(conn)}
	g.link = l
	g.mu.Unlock()
	g.note(said.State)
	l.pump(g.note)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.link == l {
		g.link, g.since = nil, time.Now()
	}
}

// A greeting is each message of the handshake: the extension's nonce, our proof and nonce, and its proof.
type greeting struct {
	Version int    `json:"version"`
	Nonce   string `json:"nonce,omitempty"`
	Proof   string `json:"proof,omitempty"`
	State   state  `json:"state,omitzero"`
}

func proof(secret, side, nonce string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(side + " " + nonce))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func handshake(ctx context.Context, conn *websocket.Conn, secret string) (said greeting, err error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTime)
	defer cancel()
	nonce := rand.Text()
	if err = wsjson.Read(ctx, conn, &said); err == nil {
		err = wsjson.Write(
			ctx,
			conn,
			greeting{Version: protocolVersion, Nonce: nonce, Proof: proof(secret, "runner", said.Nonce)},
		)
	}
	if err == nil {
		err = wsjson.Read(ctx, conn, &said)
	}
	if err == nil && !hmac.Equal([]byte(said.Proof), []byte(proof(secret, "extension", nonce))) {
		err = errors.New("it is not paired")
	}
	return said, err
}

func (g *Listener) note(s state) {
	g.mu.Lock()
	g.state = s
	g.mu.Unlock()
	select {
	case g.changed <- struct{}{}:
	default:
	}
}

// Changed has a value after the person has done something in the popup.
func (g *Listener) Changed() <-chan struct{} { return g.changed }

// Taken reports whether the person has taken over there, and the note with which they last handed back.
func (g *Listener) Taken() (taken bool, note string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.state.Taken, g.state.Note
}

// Show has the popup say what an agent asks of the person, or with "" nothing.
func (g *Listener) Show(request string) {
	g.mu.Lock()
	l := g.link
	g.mu.Unlock()
	if l != nil {
		l.show(request)
	}
}

// Await returns once the extension is there and willing, or says why it is not.
func (g *Listener) Await(ctx context.Context) error {
	_, err := g.await(ctx)
	return err
}

func (g *Listener) await(ctx context.Context) (*link, error) {
	if err := g.listen(); err != nil {
		return nil, err
	}
	for {
		g.mu.Lock()
		l, s, outdated, waited := g.link, g.state, g.outdated, time.Since(g.since)
		g.mu.Unlock()
		switch {
		case l != nil && s.CutOff:
			return nil, api.Errorf(
				api.BackendUnavailable,
				"the user has cut the agent off from their browser. "+
					"Do not go on in another: tell them, and they can let it back in from the extension's popup",
			)
		case l != nil:
			return l, nil
		case outdated:
			return nil, api.Errorf(
				api.BackendUnavailable,
				"the extension is of another version. Ask the user to run `wheelhouse extension`, and to reload it "+
					"in chrome://extensions",
			)
		case waited > arrivalTime:
			return nil, api.Errorf(
				api.BackendUnavailable,
				"the extension is not connected. Ask the user to open their browser, and to check in wheelhouse's "+
					"popup there that it is paired. `wheelhouse extension` has the steps",
			)
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Open returns the way to the browser, in place of any earlier one.
func (g *Listener) Open(ctx context.Context) (cdp.Transport, error) {
	l, err := g.await(ctx)
	if err != nil {
		return nil, err
	}
	return l.open(), nil
}
