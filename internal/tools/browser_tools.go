package tools

import (
	"encoding/json"
	"slices"

	"github.com/google/uuid"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
)

// maxKeptSnapshots bounds the snapshot ids that a session remembers.
const maxKeptSnapshots = 256

func (t *Tools) browserTools() []command.Command {
	return []command.Command{
		newTool(command.Spec{Name: browserPrefix + "open", Effect: command.Write, Check: needsBrowser}, t.open),
		newTool(command.Spec{Name: stateTool, Check: refusesOnlySubagents}, t.report),
		newTool(command.Spec{Name: browserPrefix + "snapshot", Check: needsBrowser}, t.snapshot),
		newTool(
			command.Spec{Name: actionTool, Effect: command.Write, Check: needsBrowser},
			t.browserAction,
		),
		newTool(
			command.Spec{Name: browserPrefix + "export", Effect: command.Write, Check: needsBrowser},
			exportDownload,
		),
		newTool(
			command.Spec{Name: browserPrefix + "upload", Effect: command.Write, Check: needsBrowser},
			t.upload,
		),
	}
}

// refusesOnlySubagents lets the main agent ask for the status of a browser that is off, which says why.
func refusesOnlySubagents(call *command.Call) error {
	if call.IsSubagent {
		return needsBrowser(call)
	}
	return nil
}

type optionalURL struct {
	URL string `json:"url,omitzero"`
}

func (t *Tools) open(r *command.Request, a optionalURL) (api.BrowserReport, error) {
	if _, err := t.visit(r, a.URL, false); err != nil {
		return api.BrowserReport{}, err
	}
	return t.report(r, command.None{})
}

func (t *Tools) report(r *command.Request, _ command.None) (api.BrowserReport, error) {
	return t.Report(r.Ctx, r.Browsers.Shown(), r.NoBrowser), nil
}

type actionArguments struct {
	Action json.RawMessage `json:"action"`
}

func (t *Tools) browserAction(r *command.Request, a actionArguments) (any, error) {
	return t.BrowserActions.Run(r, a.Action)
}

// A takenSnapshot is the id that a snapshot of a tab was given. It only ties an action to a tab.
// Whether a ref still holds is for the browser's own table of refs to say.
type takenSnapshot struct{ id, tab string }

type snapshotResult struct {
	SnapshotID string `json:"snapshotId"`
	Generation uint64 `json:"generation"`
	URL        string `json:"url"`
	*browser.Inventory
}

var readInventory = command.New(command.Spec{Name: "inventory", Scope: command.TabScope},
	func(r *command.Request, _ command.None) (*browser.Inventory, error) { return r.Tab.Inventory(r.Ctx) })

func (t *Tools) snapshot(r *command.Request, _ command.None) (*snapshotResult, error) {
	tab, err := ActiveTab(r)
	if err != nil {
		return nil, err
	}
	inventory, err := readInventory.RunWithin(r, command.OnTab(tab), command.None{})
	if err != nil {
		return nil, err
	}
	return &snapshotResult{t.addSnapshot(tab), t.options.Generation(), urlOf(tab.Info()), inventory}, nil
}

func (t *Tools) addSnapshot(tab *browser.Tab) (id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	id = uuid.NewString()
	t.snapshots = append(t.snapshots, takenSnapshot{id, tab.ID})
	if len(t.snapshots) > maxKeptSnapshots {
		t.snapshots = t.snapshots[1:]
	}
	return id
}

// tabOfSnapshot returns the active tab, if the snapshot with that id was taken of it.
func (t *Tools) tabOfSnapshot(r *command.Request, snapshotID string) (*browser.Tab, error) {
	tab, err := ActiveTab(r)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.snapshots, takenSnapshot{snapshotID, tab.ID}) {
		return nil, api.Errorf(api.SnapshotExpired,
			"that is no snapshot of the active tab. Take a new %ssnapshot", browserPrefix)
	}
	return tab, nil
}

// controlKind returns "file" for a file input, "select" for a select, and something else for the rest.
func controlKind(r *command.Request, tab *browser.Tab, q browser.Query) (kind string, err error) {
	value, err := command.ReadProperty.RunWithin(r, command.OnTab(tab), command.PropertyParams{
		Query:    q,
		Property: "control",
	})
	_ = json.Unmarshal(value, &kind) // a value that is no string is neither of the two
	return kind, err
}
