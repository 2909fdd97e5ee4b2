// Package copysync keeps a runner's profiles and sessions in step with their copies in the fleet's
// store, so that another runner of the pool can open them.
//
//	syncer := copysync.New(options)
//	defer syncer.Stop()
//	err := syncer.Open(ctx, item) // loads the copy, if that is newer than the runner's files
//	// Use the files. The syncer saves them as they change.
//	syncer.Close(item)
//
// It knows nothing of what the files mean. A Source turns them into named parts, and back.
package copysync

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/task"
)

const (
	// requestTimeout bounds a request that carries little data, and transferTimeout any other.
	requestTimeout  = 8 * time.Second
	transferTimeout = 2 * time.Minute
	// flushTimeout is how long the end of a turn or of a session waits for the store. The saving
	// goes on afterwards.
	flushTimeout = 15 * time.Second
	// maxTransfers bounds the large parts that a runner has in memory at once.
	maxTransfers = 2
)

// A Source is the runner's files of one item. Its methods may be called concurrently.
type Source interface {
	// Versions returns a text for each part, which changes when the part does.
	Versions() (map[string]string, error)
	// Read returns a part's content, or ErrTooLarge.
	Read(part string) ([]byte, error)
	// Replace makes those parts the item's content.
	Replace(parts map[string][]byte) error
	Delete() error
}

// ErrTooLarge reports a part that is over protocol.MaxPartBytes.
var ErrTooLarge = errors.New("the part is too large")

// A Store is a runner's way to the fleet's store, which all its accounts share.
type Store struct {
	// bulk is the connection for the large parts. quick carries all else, so that nothing waits behind them.
	quick, bulk *rpc.Client
	transfers   chan struct{} // a semaphore
}

// NewStore returns a Store that dials a server when it needs one.
func NewStore(dial func(context.Context) (io.ReadWriteCloser, error)) *Store {
	return &Store{
		quick:     protocol.NewStoreClient(dial),
		bulk:      protocol.NewStoreClient(dial),
		transfers: make(chan struct{}, maxTransfers),
	}
}

// Close ends the connections.
func (s *Store) Close() {
	s.quick.Close()
	s.bulk.Close()
}

func handlerFor(server *rpc.Client, account api.Account) rpc.Handler {
	return func(ctx context.Context, req rpc.Request) (rpc.Reply, error) {
		req.Route.Account = account
		reply, err := server.Handler(ctx, req)
		// These errors are worded for an agent's call to a runner.
		if api.HasCode(err, api.CommandUncertain) || errors.Is(err, rpc.ErrNotSent) ||
			errors.Is(err, context.DeadlineExceeded) {
			err = api.Errorf(api.ServerUnavailable, "the runner got no answer from the fleet's store. Try again")
		}
		return reply, err
	}
}

// beginTransfer waits until the runner may hold one more part in memory.
func (s *Store) beginTransfer(ctx context.Context, part string) (done func(), _ error) {
	if protocol.IsUrgent(part) {
		return func() {}, nil
	}
	select {
	case s.transfers <- struct{}{}:
		return func() { <-s.transfers }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Options configure a Syncer.
type Options struct {
	Store   *Store
	Account api.Account
	// Dir is the folder in which the Syncer notes how new each item's files are.
	Dir      string
	SourceOf func(protocol.Item) Source
	Now      func() time.Time
}

// A Syncer has the items of one account. It is safe for concurrent use.
type Syncer struct {
	options   Options
	server    rpc.Handler
	positions positionFiles
	notices   notices
	// queues lets one caller at a time open, close or delete an item.
	queues queue.Keyed[protocol.Item]

	// mu guards held, and the users of each.
	mu   sync.Mutex
	held map[protocol.Item]*heldCopy
}

// New returns a Syncer that holds no copy yet.
func New(options Options) *Syncer {
	return &Syncer{
		options:   options,
		server:    handlerFor(options.Store.quick, options.Account),
		positions: positionFiles(options.Dir),
		held:      map[protocol.Item]*heldCopy{},
	}
}

// serverFor returns the handler of the requests that carry a part, which may be "" for none.
func (s *Syncer) serverFor(part string) rpc.Handler {
	if part == "" || protocol.IsUrgent(part) {
		return s.server
	}
	return handlerFor(s.options.Store.bulk, s.options.Account)
}

// withExclusiveUse runs do once no other caller is opening, closing or deleting the item.
func (s *Syncer) withExclusiveUse(ctx context.Context, item protocol.Item, do func() error) error {
	place := s.queues.Join(item)
	defer place.Leave()
	if err := place.Wait(ctx); err != nil {
		return err
	}
	return do()
}

// find returns the item's copy and the number of its users, or nil if the runner does not have it open.
func (s *Syncer) find(item protocol.Item) (_ *heldCopy, users int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.held[item]; c != nil {
		return c, c.users
	}
	return nil, 0
}

func (s *Syncer) addUsers(c *heldCopy, count int) (users int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.users += count
	s.held[c.item] = c
	return c.users
}

// drop stops saving a copy.
func (s *Syncer) drop(c *heldCopy) {
	c.stop()
	c.tasks.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.held, c.item)
}

// dropIfUnused stops saving an item, or fails if it is in use. It needs exclusive use of the item.
func (s *Syncer) dropIfUnused(item protocol.Item) error {
	c, users := s.find(item)
	if users > 0 {
		return api.Errorf(api.ProfileBusy, "%s is in use. Try again when it has closed", item)
	}
	if c != nil {
		s.drop(c)
	}
	return nil
}

// Open gives the runner the newest version of an item's files, and saves them until Close. It
// fails as api.ErrMisplaced if the item belongs on another runner.
func (s *Syncer) Open(ctx context.Context, item protocol.Item) error {
	return s.withExclusiveUse(ctx, item, func() error {
		if c, users := s.find(item); users > 0 {
			s.addUsers(c, 1)
			return nil
		}
		_, err := s.claim(ctx, item, true)
		return err
	})
}

// Close ends one Open. The last one saves the item, and closes its copy. If that fails, the
// Syncer keeps trying.
func (s *Syncer) Close(item protocol.Item) {
	_ = s.withExclusiveUse(context.Background(), item, func() error { // a failure has been logged
		c, _ := s.find(item)
		if c == nil || s.addUsers(c, -1) > 0 { // Stop may have dropped it
			return nil
		}
		return s.finish(context.Background(), c)
	})
}

// finish saves and closes a copy that has no users. It needs exclusive use of the item.
func (s *Syncer) finish(ctx context.Context, c *heldCopy) error {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	err := c.saveAll(ctx, true)
	if err == nil || c.isLost() {
		s.drop(c)
	}
	return err
}

// Flush returns once the store has the present version of an open item, or has failed to take it.
func (s *Syncer) Flush(item protocol.Item) {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if c, users := s.find(item); users > 0 {
		_ = c.saveAll(ctx, false) // the agent is told of a failure that lasts
	}
}

// Synchronize makes an item's files and their copy the same, and closes the copy.
func (s *Syncer) Synchronize(ctx context.Context, item protocol.Item) error {
	return s.withExclusiveUse(ctx, item, func() error {
		c, err := s.claim(ctx, item, false)
		if err != nil {
			return err
		}
		return s.finish(ctx, c)
	})
}

// Discard deletes an item's files if they are of an epoch before that one.
func (s *Syncer) Discard(ctx context.Context, item protocol.Item, epoch int64) error {
	return s.withExclusiveUse(ctx, item, func() error {
		if own, isKnown := s.positions.read(item); !isKnown || own.Epoch >= epoch {
			return nil
		}
		return s.forgetExclusively(item, s.options.SourceOf(item).Delete)
	})
}

// Forget stops saving an item that is not in use, and calls remove to take its files away.
func (s *Syncer) Forget(ctx context.Context, item protocol.Item, remove func() error) error {
	return s.withExclusiveUse(ctx, item, func() error { return s.forgetExclusively(item, remove) })
}

func (s *Syncer) forgetExclusively(item protocol.Item, remove func() error) error {
	if err := s.dropIfUnused(item); err != nil {
		return err
	}
	if err := remove(); err != nil {
		return err
	}
	s.notices.take(item)
	return s.positions.remove(item)
}

// Copied lists the items of which the runner has held a copy.
func (s *Syncer) Copied() []protocol.ItemAt { return s.positions.list(s.options.Now()) }

// TakeNotices returns what an agent that uses the item has not been told yet.
func (s *Syncer) TakeNotices(item protocol.Item) []string { return s.notices.take(item) }

// Stop ends all saving. Every Open must have been closed.
func (s *Syncer) Stop() {
	s.mu.Lock()
	all := slices.Collect(maps.Values(s.held))
	s.mu.Unlock()
	var stopping task.Group
	for _, c := range all {
		stopping.Go(func() { s.drop(c) })
	}
	stopping.Wait()
}
