package protocol

import (
	"time"

	"wheelhouse/internal/rpc"
)

// The methods that a server calls on a runner which has the feature Pools. The rpc.Route of each
// but AskParked names the account.
const (
	// AskParked lists the runner's parked sessions.
	AskParked = rpc.Method[rpc.None, []ParkedSession]("parked")
	// AskInventory lists what an account has on the runner's disk.
	AskInventory = rpc.Method[rpc.None, Inventory]("inventory")
	// AskSettle makes the runner's files and their copy the same, and closes the copy. It fails as
	// api.ProfileBusy if they are in use.
	AskSettle = rpc.Method[Item, rpc.None]("settle")
	// AskDiscard deletes the runner's files of an item, if they are of an epoch before the one given.
	AskDiscard = rpc.Method[ItemAt, rpc.None]("discard")

	// AskSetAside moves a released profile or desktop to where no session finds it. The answer is
	// false if the runner has no files of it.
	AskSetAside = rpc.Method[SetAside, bool]("set-aside")
	// AskRestore undoes AskSetAside.
	AskRestore = rpc.Method[SetAside, rpc.None]("restore")
	// AskDeleteSetAside deletes what was set aside.
	AskDeleteSetAside = rpc.Method[SetAside, rpc.None]("delete-set-aside")
)

// A ParkedSession is open, but neither an agent nor a person is using it or waiting on it.
type ParkedSession struct {
	Account string `json:"account"`
	Session string `json:"session"`
	// For is a duration and not a time, because the runners' clocks may differ.
	For time.Duration `json:"for"`
}

// An Inventory is what an account has on one runner.
type Inventory struct {
	Profiles []string `json:"profiles"`
	// Copied are the profiles and sessions of which the runner has held a copy.
	Copied []ItemAt `json:"copied"`
}

// An ItemAt is an item with a position.
type ItemAt struct {
	Item
	Position
}

// SetAside names the released files of a profile or a desktop.
type SetAside struct {
	PinnedResource
	// ID is random, and made of lowercase letters and digits.
	ID string `json:"id"`
}
