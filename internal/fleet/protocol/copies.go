package protocol

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/rpc"
)

// A runner of a pool keeps a copy of each profile and session in the fleet's store. It does that
// over connections of another kind, on which it sends the requests and a server answers. The server allows
// only what concerns the profiles and sessions that were sent to that runner.
//
// A copy has one holder, which is the last runner to claim it. Only the holder can save to it.

// The query parameters of RunnerPath.
const (
	// NameParameter is the name that a runner asks for, if its join string is that of a pool.
	NameParameter = "name"
	// StoreParameter, if present, asks for a connection to the store.
	StoreParameter = "store"
)

// The methods of a connection to the store. The rpc.Route of each names the account.
const (
	// AskClaim makes the runner the copy's holder, and marks the copy as open.
	AskClaim = rpc.Method[ClaimRequest, Claim]("claim")
	// AskLoad reads one part of a copy that the runner holds.
	AskLoad = rpc.Method[LoadRequest, LoadedPart]("load")
	// AskSave changes a copy that the runner holds.
	AskSave = rpc.Method[SaveRequest, SaveResult]("save")
	// AskBeginOperation stores a receipt for an operation that has none. Otherwise it returns the
	// receipt that the operation has.
	AskBeginOperation = rpc.Method[Receipt, *Receipt]("begin-operation")
	// AskEndOperation replaces the receipt that the same attempt began.
	AskEndOperation = rpc.Method[Receipt, rpc.None]("end-operation")
)

// ErrNotHolder is the failure of a save or a load, once the copy has another holder or is removed.
var ErrNotHolder = api.Errorf("not_holder", "it has moved to another runner, or has been removed")

// StoreLimits apply to both ends of a connection to the store. A part travels as base64.
var StoreLimits = rpc.Limits{SilenceTimeout: SilenceTimeout, RequestBytes: MaxPartBytes * 3 / 2, Calls: 4096}

// NewStoreClient returns the runner's end of a connection to the store. It dials when it is needed.
func NewStoreClient(dial func(context.Context) (io.ReadWriteCloser, error)) *rpc.Client {
	return rpc.NewDialingClient(func(ctx context.Context) (*rpc.Link, error) {
		conn, err := dial(ctx)
		if err != nil {
			slog.Warn("the fleet's store cannot be reached", "error", err)
			return nil, rpc.ErrNotSent
		}
		return rpc.NewLink(conn, StoreLimits), nil
	})
}

// An Item names a profile or a session of one account.
type Item struct {
	// Kind is Profile or Session.
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Session is the Kind of an Item that is a session.
const Session = "session"

func (i Item) String() string { return fmt.Sprintf("%s %q", i.Kind, i.Name) }

// The parts of a copy. Each is saved by itself, as gzip.
const (
	// LoginsPart has a profile's cookies and passkeys.
	LoginsPart = "logins"
	// These three have a profile's other site storage.
	LocalStoragePart = "localStorage"
	DatabasesPart    = "IndexedDB"
	CachesPart       = "caches"

	// RequestPart has the pause of a session that waits for a person. PausePart has a pause that is
	// no longer listed, because the session's client has left.
	RequestPart = "request"
	PausePart   = "pause"
	// RecordPrefix starts the name of each part that has some minutes of a session's record.
	RecordPrefix = "record-"
)

// The limits of a copy.
const (
	// MaxPartBytes bounds a part before it is compressed.
	MaxPartBytes = 64 << 20
	// MaxUrgentBytes bounds an urgent part after it is compressed.
	MaxUrgentBytes = 8 << 20
	// MaxRecordParts bounds the parts of a session's record. The newest are kept.
	MaxRecordParts = 96
)

// IsUrgent reports whether a part is one of the small ones that never wait behind another.
func IsUrgent(part string) bool {
	return part == LoginsPart || part == RequestPart || part == PausePart
}

// IsEssential reports whether a profile or a session must not open without that part.
func IsEssential(part string) bool {
	return part != CachesPart && !strings.HasPrefix(part, RecordPrefix)
}

// A Position says how new a runner's files, or a copy, are.
type Position struct {
	// Epoch increases each time that the copy gets another holder.
	Epoch int64 `json:"epoch"`
	// Serial increases with each save.
	Serial uint64 `json:"serial"`
}

// IsBefore reports whether p is older than other.
func (p Position) IsBefore(other Position) bool {
	return p.Epoch < other.Epoch || p.Epoch == other.Epoch && p.Serial < other.Serial
}

// A ClaimRequest asks for a copy, which is made if there is none.
type ClaimRequest struct {
	Item
	// Serial is the highest that the runner has used. Saves up to it that are still on their way
	// will be refused.
	Serial uint64 `json:"serial"`
	// ForUse is set if a session or a browser is about to open, and not only files to be saved or loaded.
	ForUse bool `json:"forUse,omitempty"`
}

// A Claim describes a copy to its holder.
type Claim struct {
	// Position is that of the copy's last save.
	Position
	// RefusedUpTo is the highest serial that the copy refuses.
	RefusedUpTo uint64 `json:"refusedUpTo"`
	// Versions has the SaveRequest.Version of each part.
	Versions map[string]string `json:"versions"`
	// WasCleared is set if parts have been removed by an admin, and not by a holder.
	WasCleared bool `json:"wasCleared,omitempty"`
	// Move is set until the holder has confirmed that it has the copy's parts.
	Move *Move `json:"move,omitempty"`
}

// A Move says how a copy left the runner that saved it.
type Move struct {
	From string `json:"from"`
	// Epoch is the copy's while From was its holder.
	Epoch   int64     `json:"epoch"`
	SavedAt time.Time `json:"savedAt"`
	// WasOpen is set if From was lost before its last save.
	WasOpen bool `json:"wasOpen,omitempty"`
	// Failure is why the last save did not succeed, if it did not.
	Failure string `json:"failure,omitempty"`
}

// A LoadRequest names a part of a copy.
type LoadRequest struct {
	Item
	Part string `json:"part"`
}

// A LoadedPart is a part's content.
type LoadedPart struct {
	// Data is nil if the part is missing, and then Warning says why.
	Data []byte `json:"data,omitempty"`
	// Warning is a clause for the agent, if Data is not what the last holder had.
	Warning string `json:"warning,omitempty"`
}

// A SaveRequest writes or removes one part. With no Part, it confirms that the runner has the
// copy's parts.
type SaveRequest struct {
	Item
	Position
	Part string `json:"part,omitempty"`
	// Version tells one content of the part from another. An empty one removes the part.
	Version string `json:"version,omitempty"`
	// Data is nil for a part that is over MaxPartBytes.
	Data []byte `json:"data,omitempty"`
	// IsWhole says that the copy has every part that the runner has. Close also says that the runner
	// has stopped using it.
	IsWhole bool `json:"isWhole,omitempty"`
	Close   bool `json:"close,omitempty"`
}

// UnknownVersion is the version of a part that must be saved again, whatever its content.
const UnknownVersion = "unknown"

// A SaveResult answers a SaveRequest.
type SaveResult struct {
	// LeftOut is why the part was not stored, if a limit kept it out.
	LeftOut string `json:"leftOut,omitempty"`
}

// A Receipt records an operation for every runner of a pool, so that none of them runs it again.
type Receipt struct {
	Session   string `json:"session"`
	Operation string `json:"operation"`
	// Attempt is a random ID of the call that wrote the receipt.
	Attempt string `json:"attempt"`
	Hash    string `json:"hash"`
	// State is that of package store, or Withdrawn.
	State  string `json:"state"`
	Result []byte `json:"result,omitempty"`
}

// Withdrawn is the State of an operation that never began, and so may be tried again.
const Withdrawn = "withdrawn"
