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
	// ProtocolVersion changes when a message changes its meaning.
	ProtocolVersion  = 1
	handshakeTimeout = 5 * time.Second
	// connectTimeout is how long the extension has to connect, after the port opens or its last
	// connection ends. It tries once a second.
	connectTimeout = 4 * time.Second
)

// A Listener accepts a connection from one browser's extension. It is safe for concurrent use.
type Listener struct {
	folder   string
	onListen func(net.Addr)
	changed  chan struct{}

	mu      sync.Mutex // guards the fields below
	pairing Pairing
	server  *http.Server
	link    *link
	// waitingSince is when the port opened, a handshake began, or the last link ended.
	waitingSince time.Time
	// state is what the popup last reported. It stays in effect while the extension is
	// disconnected.
	state    popupState
	outdated bool
}

// A popupState is what the person has chosen in the extension's popup.
type popupState struct {
	Taken  bool   `json:"taken"`
	CutOff bool   `json:"cutOff"`
	Note   string `json:"note"`
}

// NewListener returns a Listener for the extension in that folder. It opens its port when it is
// first needed, and then calls onListen.
func NewListener(folder string, onListen func(net.Addr)) *Listener {
	return &Listener{folder: folder, onListen: onListen, changed: make(chan struct{}, 1)}
}

// listen opens the pairing's port. It reads the pairing each time, since that may be new or reset.
func (ln *Listener) listen() error {
	pairing, err := ReadPairing(ln.folder)
	if errors.Is(err, os.ErrNotExist) {
		return api.Errorf(
			api.BackendUnavailable,
			"the extension has not been set up. Ask the user to run `wheelhouse extension`, and follow its steps",
		)
	}
	if err != nil {
		return err
	}
	ln.mu.Lock()
	defer ln.mu.Unlock()
	if ln.pairing.Secret == pairing.Secret {
		return nil
	}
	ln.closeLocked()
	listener, err := net.Listen("tcp", pairing.address())
	if err != nil {
		return api.Errorf(
			api.BackendUnavailable,
			"the extension's port is in use: %v. Ask the user to free it, or to run `wheelhouse extension --reset` "+
				"and pair again",
			err,
		)
	}
	ln.onListen(listener.Addr())
	server := &http.Server{
		ReadHeaderTimeout: handshakeTimeout,
		IdleTimeout:       handshakeTimeout,
		MaxHeaderBytes:    16 << 10,
	}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ln.serve(w, r, pairing)
	})
	ln.pairing, ln.server, ln.waitingSince, ln.state = pairing, server, time.Now(), popupState{}
	// Serve returns when closeLocked closes the server.
	task.Go(func() { _ = server.Serve(netutil.LimitListener(listener, 64)) })
	return nil
}

func (ln *Listener) closeLocked() {
	if ln.server != nil {
		ln.server.Close()
	}
	if ln.link != nil {
		ln.link.socket.Close()
	}
	ln.pairing, ln.server, ln.link = Pairing{}, nil, nil
}

// Close closes the connection, which makes the extension detach from every tab.
func (ln *Listener) Close() {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	ln.closeLocked()
}

func (ln *Listener) serve(w http.ResponseWriter, r *http.Request, pairing Pairing) {
	if r.Header.Get("Origin") != pairing.Origin() || r.Host != pairing.address() {
		http.Error(w, "This port is only for wheelhouse's own extension.", http.StatusForbidden)
		return
	}
	// The extension probes with plain HTTP first, because a browser delays WebSockets after many
	// have failed.
	if r.Header.Get("Upgrade") == "" {
		w.Header().Set("Access-Control-Allow-Origin", pairing.Origin())
		return
	}
	// This option skips only the Origin check, which was done above.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // there is nobody left to tell
	// The popup says "Connected" once the extension has sent its proof, which is before the link
	// is recorded here. A call that comes in between must wait for the link.
	ln.mu.Lock()
	ln.waitingSince = time.Now()
	ln.mu.Unlock()
	message, err := handshake(r.Context(), conn, pairing.Secret)
	if err != nil {
		return
	}
	ln.mu.Lock()
	ln.outdated = message.Version != ProtocolVersion
	if ln.outdated || ln.link != nil || ln.pairing.Secret != pairing.Secret {
		ln.mu.Unlock()
		return
	}
	l := &link{socket: cdp.Socket(conn)}
	ln.link = l
	ln.mu.Unlock()
	ln.setState(message.State)
	l.readLoop(ln.setState)
	ln.mu.Lock()
	defer ln.mu.Unlock()
	if ln.link == l {
		ln.link, ln.waitingSince = nil, time.Now()
	}
}

// A handshakeMessage is any of the handshake's three messages: the extension's nonce; the runner's
// proof and nonce; and the extension's proof.
type handshakeMessage struct {
	Version int        `json:"version"`
	Nonce   string     `json:"nonce,omitempty"`
	Proof   string     `json:"proof,omitempty"`
	State   popupState `json:"state,omitzero"`
}

func proof(secret, side, nonce string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(side + " " + nonce))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func handshake(
	ctx context.Context, conn *websocket.Conn, secret string,
) (message handshakeMessage, err error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	nonce := rand.Text()
	if err = wsjson.Read(ctx, conn, &message); err == nil {
		err = wsjson.Write(
			ctx,
			conn,
			handshakeMessage{
				Version: ProtocolVersion,
				Nonce:   nonce,
				Proof:   proof(secret, "runner", message.Nonce),
			},
		)
	}
	if err == nil {
		err = wsjson.Read(ctx, conn, &message)
	}
	if err == nil && !hmac.Equal([]byte(message.Proof), []byte(proof(secret, "extension", nonce))) {
		err = errors.New("it is not paired")
	}
	return message, err
}

func (ln *Listener) setState(s popupState) {
	ln.mu.Lock()
	ln.state = s
	ln.mu.Unlock()
	select {
	case ln.changed <- struct{}{}:
	default:
	}
}

// Changed returns a channel that receives a value when the popup's state has changed.
func (ln *Listener) Changed() <-chan struct{} { return ln.changed }

// Taken reports whether the person has taken over in the popup, and their last handback note.
func (ln *Listener) Taken() (taken bool, note string) {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	return ln.state.Taken, ln.state.Note
}

// Show displays an agent's request for a person in the popup. An empty request clears it.
func (ln *Listener) Show(request string) {
	ln.mu.Lock()
	l := ln.link
	ln.mu.Unlock()
	if l != nil {
		l.show(request)
	}
}

// Await returns once the extension is connected and lets the agent in, or says why it does not.
func (ln *Listener) Await(ctx context.Context) error {
	_, err := ln.await(ctx)
	return err
}

func (ln *Listener) await(ctx context.Context) (*link, error) {
	if err := ln.listen(); err != nil {
		return nil, err
	}
	for {
		ln.mu.Lock()
		l, s, outdated, waited := ln.link, ln.state, ln.outdated, time.Since(ln.waitingSince)
		ln.mu.Unlock()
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
		case waited > connectTimeout:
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

// Open returns a CDP transport to the browser, and closes any earlier one.
func (ln *Listener) Open(ctx context.Context) (cdp.Transport, error) {
	l, err := ln.await(ctx)
	if err != nil {
		return nil, err
	}
	return l.open(), nil
}
