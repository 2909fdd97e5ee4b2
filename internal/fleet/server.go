// Package fleet carries api.Service over NATS, from any server to the runner that has a session.
//
//	server, err := fleet.Open(ctx, options)
//	defer server.Close()
//
//	credential, err := server.AdmitRunner(ctx, runnerToken, name) // when a runner connects
//	server.AttachRunner(credential, conn)
//
//	principal, err := server.Admit(token) // when an agent or a person makes a request
//	result, err := principal.Connect(clientID).Run(ctx, call)
//
// A server stores nothing itself: all shared records are in JetStream (package state). It
// authenticates callers, places new sessions on runners, and relays requests from other servers to
// the runners that are connected to it. Only a session's runner has its generation and receipts.
//
// Each part of a Server has its own mutex, and none is held while another part's is taken. Any of
// them may be held while reading the state, whose mutex is therefore always taken last.
package fleet

import (
	"context"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/bus"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/secrets"
)

const (
	openTimeout = 30 * time.Second
	// disconnectAfterLag is how long a server that has lost NATS keeps its connections. It then
	// closes them, so that clients and runners move to another server.
	disconnectAfterLag = 10 * time.Second
)

// Options configure a Server.
type Options struct {
	NATS bus.Options
	// Replicas is how many copies a new JetStream store gets. Zero means three in a NATS cluster,
	// and otherwise one.
	Replicas int
	// PublicURL is the origin at which people and runners reach the fleet.
	PublicURL string
	// Network restricts every runner's network. Only its Policy, Only and Block fields are used.
	Network      api.Network
	MaxFileBytes int64
	// Confirm has rules for approvals that hold for every account.
	Confirm []string
	// SecretKey encrypts the accounts' secrets and the pools' copies. Every server of a fleet needs the same one.
	SecretKey secrets.Key
	// Observe, if set, is called when an agent's call has ended.
	Observe func(account string, call api.Call, failed bool, took time.Duration)
	// Count, if set, is told of each Occurrence on this server.
	Count func(Occurrence)
	// Now is the clock for stored timestamps. Nil means time.Now.
	Now func() time.Time
}

// An Occurrence is something that an operator counts.
type Occurrence string

// The occurrences.
const (
	// RefusedForRoom is a new session for which every runner was full.
	RefusedForRoom Occurrence = "refused"
	// SlotTaken is a parked session that was closed for an account below its share.
	SlotTaken Occurrence = "taken"
	// ProfileMoved is a profile that another runner of its pool has claimed.
	ProfileMoved Occurrence = "moved"
	// SaveFailed is a part of a copy that the store did not take.
	SaveFailed Occurrence = "unsaved"
)

// A Server is one of a fleet's servers. It creates its parts, connects them, and shuts them down in
// order. It is safe for concurrent use.
type Server struct {
	options Options
	bus     *bus.Bus
	state   *state.State
	tasks   *backgroundTasks
	calls   callGate

	auth        *authenticator
	runners     *runnerDirectory
	router      *router
	placer      *placer
	fence       *fence
	copies      *copyStore
	receipts    *receiptStore
	mover       *mover
	hub         *runnerHub
	attachments *attachmentStore
	secrets     *secretStore
	audit       *auditLog
	housekeeper *housekeeper
	admin       *admin
}

// Open starts a server.
func Open(ctx context.Context, options Options) (*Server, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Count == nil {
		options.Count = func(Occurrence) {}
	}
	b, err := bus.Open(options.NATS)
	if err != nil {
		return nil, err
	}
	if options.Replicas == 0 {
		options.Replicas = 1
		if b.Conn.ConnectedClusterName() != "" {
			options.Replicas = 3
		}
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	records, err := state.Open(ctx, b.Conn, options.Replicas)
	if err != nil {
		b.Close()
		return nil, err
	}

	s := newServer(options, b, records)
	if err := b.Listen(records.ID, s.acceptPeer); err != nil {
		s.Close()
		return nil, err
	}
	s.tasks.spawn(s.enforceRevocations)
	s.tasks.spawn(func() { s.runFailover(s.tasks.ctx) })
	s.tasks.spawn(func() { s.housekeeper.run(s.tasks.ctx) })
	return s, nil
}

func newServer(options Options, b *bus.Bus, records *state.State) *Server {
	s := &Server{options: options, bus: b, state: records, tasks: newBackgroundTasks()}
	s.auth = newAuthenticator(s.tasks.ctx, records)
	s.runners = &runnerDirectory{state: records, policy: options.Network.Policy}
	s.router = newRouter(s.tasks.ctx, b, s.runners)
	s.fence = &fence{state: records, router: s.router, now: options.Now}
	keys := &keyring{state: records, router: s.router, file: options.SecretKey}
	s.copies = &copyStore{
		state:   records,
		runners: s.runners,
		router:  s.router,
		fence:   s.fence,
		keys:    keys,
		tasks:   s.tasks,
		count:   options.Count,
		now:     options.Now,
	}
	s.receipts = &receiptStore{state: records, copies: s.copies, keys: keys}
	s.mover = &mover{state: records, runners: s.runners, fence: s.fence, copies: s.copies, now: options.Now}
	reserved := &reservations{state: records, tasks: s.tasks}
	s.placer = &placer{
		state:            records,
		runners:          s.runners,
		mover:            s.mover,
		reservations:     reserved,
		count:            options.Count,
		now:              options.Now,
		reservedOnRunner: map[string]int{},
	}
	s.hub = &runnerHub{
		state:      records,
		router:     s.router,
		runners:    s.runners,
		fence:      s.fence,
		copies:     s.copies,
		tasks:      s.tasks,
		publicURL:  options.PublicURL,
		conns:      map[string]*runnerConn{},
		handshakes: map[string]chan struct{}{},
	}
	s.attachments = newAttachmentStore(records, reserved, options.MaxFileBytes, options.Now)
	s.secrets = &secretStore{state: records, keys: keys}
	s.audit = &auditLog{state: records, now: options.Now}
	s.housekeeper = &housekeeper{
		state:       records,
		copies:      s.copies,
		receipts:    s.receipts,
		isConnected: s.hub.isConnected,
		now:         options.Now,
	}
	s.admin = &admin{
		state:       records,
		runners:     s.runners,
		router:      s.router,
		fence:       s.fence,
		copies:      s.copies,
		mover:       s.mover,
		housekeeper: s.housekeeper,
		audit:       s.audit,
		tasks:       s.tasks,
		publicURL:   options.PublicURL,
		now:         options.Now,
	}
	return s
}

// acceptPeer serves a pipe that a server, possibly this one, has dialled.
func (s *Server) acceptPeer(pipe *bus.Pipe) {
	s.tasks.spawn(func() {
		rpc.Answer(s.tasks.ctx, pipe, peerLimits, askKeyIDs.Handle(s.hub.relay, s.copies.keys.listIDs), func(error) {})
	})
}

// Err returns why the server cannot take calls, or nil if it can.
func (s *Server) Err() error {
	if s.calls.isClosed() {
		return errStopping
	}
	return s.state.Err()
}

// Admit authenticates an agent's or a person's token. A server that is draining still admits people, so
// that one who has control keeps it for as long as the server can renew it.
func (s *Server) Admit(token string) (*Principal, error) {
	active, err := s.auth.authenticate(token)
	if stopping := s.Err(); stopping != nil &&
		(err != nil || !active.Person || s.tasks.ctx.Err() != nil || s.state.Err() != nil) {
		return nil, stopping
	}
	if err != nil {
		return nil, err
	}
	return &Principal{activeToken: active, server: s}, nil
}

// Drain refuses new calls, and returns when the running ones have ended or ctx has. It disconnects
// each runner as soon as no call is passing through to it, so that the runner dials another server.
func (s *Server) Drain(ctx context.Context) {
	for ctx.Err() == nil {
		running := s.calls.close()
		relayed := s.hub.disconnectIdle()
		if running+relayed == 0 {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// Close closes every connection. The sessions stay open on their runners, for the next server.
func (s *Server) Close() {
	s.calls.close()
	s.tasks.stop()
	s.auth.cancelAll(errStopping)
	s.hub.disconnectAll()
	s.router.closePeers(func(string) bool { return true })
	s.tasks.wait()
	s.state.Close()
	s.bus.Close()
}

// enforceRevocations closes the connections of revoked tokens and runners as soon as this server
// learns of the revocation. If the server has been out of touch with NATS for too long to know, it
// closes every connection. It also closes the pipes to servers that have gone.
func (s *Server) enforceRevocations() {
	ticker := time.NewTicker(time.Second / 2)
	defer ticker.Stop()
	for {
		rulesChanged := s.state.RulesChanged()
		if s.state.Lag() > disconnectAfterLag {
			if err := s.state.Err(); err != nil {
				s.auth.cancelAll(err)
			}
			s.hub.disconnectAll()
		}
		s.auth.cancelRevoked()
		s.hub.disconnectRevoked()
		s.router.closePeers(func(serverID string) bool {
			_, known := s.state.Servers.Get("", serverID)
			return !known
		})
		select {
		case <-rulesChanged:
		case <-ticker.C:
		case <-s.tasks.ctx.Done():
			return
		}
	}
}
