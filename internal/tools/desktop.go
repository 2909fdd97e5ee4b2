package tools

import (
	"cmp"
	"encoding/json"
	"image"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/tools/catalog"
)

const (
	maxFileChars = 1_000_000
	maxExports   = 8
)

// ErrNoComputer is the failure of any use of a desktop in a session that has none.
var ErrNoComputer = api.Errorf(
	api.ComputerUnavailable,
	"Computer Use is unavailable for this session: it is off. "+
		"The user can turn it on by starting wheelhouse with --computer sandbox",
)

// A Desk is what a session's computer tools remember. The zero value is ready.
type Desk struct {
	mu sync.Mutex
	// frame is the agent's last screenshot, until an action has used it.
	frame   desktop.Frame
	exports int
	// gesture names the live drag that a person is making.
	gesture string
}

func (d *Desk) locked(do func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	do()
}

// EndTurn starts the count of exports again.
func (d *Desk) EndTurn() { d.locked(func() { d.exports = 0 }) }

var desktopTools = map[string]tool{
	catalog.Shell: {
		"command user? timeout_ms?",
		func(c *command, a *arguments) (any, error) { return c.Desktop.Shell(c.ctx, a.shell()) },
	},
	"computer_read_file": {"path", func(c *command, a *arguments) (any, error) {
		data, _, err := c.Desktop.ReadFile(c.ctx, a.Path, utf8.UTFMax*maxFileChars)
		if err == nil && (!utf8.Valid(data) || utf8.RuneCount(data) > maxFileChars) {
			err = api.Errorf(
				api.TransferLimit,
				"that file is not UTF-8, or is over %d characters. "+
					"Read a part with computer_shell, or use computer_export",
				maxFileChars,
			)
		}
		return map[string]string{"stdout": string(data), "stderr": ""}, err
	}},
	"computer_write_file": {"path content", func(c *command, a *arguments) (any, error) {
		if utf8.RuneCountInString(a.Content) > maxFileChars {
			return nil, invalid("content is over %d characters", maxFileChars)
		}
		_, err := c.Desktop.WriteFile(c.ctx, a.Path, []byte(a.Content), true)
		return okay, err
	}},
	"computer_desktop_state": {"", desktopState},
	"computer_action":        {anyKeys, desktopAction},
	"computer_export":        {"path name?", exportFromDesktop},
	"computer_copy_file":     {"from source destination", copyFile},
	prefix + "to_vm":         {"downloadId path overwrite?", toDesktop},
	prefix + "upload_vm":     {"path snapshotId ref", uploadFromDesktop},
}

var okay = map[string]bool{"ok": true}

func (a *arguments) shell() desktop.Command {
	return desktop.Command{Text: a.Command, User: a.User, TimeoutMs: a.TimeoutMs}
}

// RunsAside reports whether a call is a shell command, which holds up no other, and if so how much time of its own it needs.
func RunsAside(call api.Call) (aside bool, needs time.Duration) {
	if call.Tool != catalog.Shell {
		return false, 0
	}
	var a arguments
	_ = json.Unmarshal(call.Arguments, &a) // running it says what is wrong
	return true, max(0, a.shell().Timeout())
}

func desktopState(c *command, _ *arguments) (_ any, err error) {
	s := &shot{}
	return s, c.Desktop.UseScreen(c.ctx, false, func(desk *desktop.Screen) (err error) {
		var picture link.Picture
		picture, s.Data, err = desk.Capture(link.Shot{Settle: true})
		if err == nil {
			s.Width, s.Height = int64(picture.Area.Width), int64(picture.Area.Height)
			c.Desk.locked(func() { c.Desk.frame = desktop.Frame{Epoch: desk.Epoch, Area: picture.Area} })
		}
		return err
	})
}

// A gesture turns the arguments of one kind of action into input, on a frame.
type gesture struct {
	keys  string
	steps func(desktop.Frame, *arguments) ([]link.Step, error)
}

var keyName = regexp.MustCompile(`^[A-Za-z0-9_+\- ]{1,40}$`)

var gestures = map[string]gesture{
	"click": {"x y button? count?", func(f desktop.Frame, a *arguments) ([]link.Step, error) {
		at, errPoint := f.At(a.X, a.Y)
		count, errCount := between("count", a.Count, 1, 2)
		steps, err := desktop.Click(at, a.Button, count)
		return steps, cmp.Or(errPoint, errCount, err)
	}},
	"drag": {"fromX fromY toX toY", func(f desktop.Frame, a *arguments) ([]link.Step, error) {
		from, errFrom := f.At(a.FromX, a.FromY)
		to, errTo := f.At(a.ToX, a.ToY)
		return desktop.Drag(from, to), cmp.Or(errFrom, errTo)
	}},
	"text": {"text", func(_ desktop.Frame, a *arguments) ([]link.Step, error) { return desktop.Type(*a.Text) }},
	"key": {"key modifiers?", func(_ desktop.Frame, a *arguments) ([]link.Step, error) {
		if !keyName.MatchString(a.Key) && utf8.RuneCountInString(a.Key) != 1 {
			return nil, invalid("key must be one character, or a name such as Return")
		}
		steps, err := desktop.Press(desktop.Chord(strings.Join(append(slices.Clone(a.Modifiers), a.Key), "+")), 1, 0)
		return steps, cmp.Or(checkModifiers(a.Modifiers), err)
	}},
	"scroll": {"direction amount?", func(f desktop.Frame, a *arguments) ([]link.Step, error) {
		amount, errAmount := between("amount", a.Amount, 3, 50)
		steps, err := desktop.Scroll(image.Pt(f.Area.Width/2, f.Area.Height/2), a.Direction, amount)
		return steps, cmp.Or(errAmount, err)
	}},
}

// onDesktop makes a table of actions from gestures. Frame says which picture they refer to.
func onDesktop(
	frame func(*command, *desktop.Screen) (desktop.Frame, error),
	tables ...map[string]gesture,
) map[string]tool {
	actions := map[string]tool{}
	for _, table := range tables {
		for kind, g := range table {
			actions[kind] = tool{g.keys, func(c *command, a *arguments) (any, error) {
				return okay, c.Desktop.UseScreen(c.ctx, true, func(desk *desktop.Screen) error {
					f, err := frame(c, desk)
					var steps []link.Step
					if err == nil {
						steps, err = g.steps(f, a)
					}
					if err == nil {
						err = desk.Play(0, steps...)
					}
					return err
				})
			}}
		}
	}
	return actions
}

var agentGestures = onDesktop(func(c *command, desk *desktop.Screen) (f desktop.Frame, err error) {
	c.Desk.locked(func() { f = c.Desk.frame })
	if f.Epoch != desk.Epoch {
		err = api.Errorf(api.ScreenStale, "nothing was sent: each action needs a new computer_desktop_state first")
	}
	return f, err
}, gestures)

func desktopAction(c *command, a *arguments) (any, error) {
	value, err := c.perform(a.Action, agentGestures)
	if err == nil || api.AsError(err, "").Uncertain {
		c.Desk.locked(func() { c.Desk.frame = desktop.Frame{} })
	}
	return value, err
}

func exportFromDesktop(c *command, a *arguments) (any, error) {
	var exported int
	c.Desk.locked(func() { exported = c.Desk.exports })
	if exported >= maxExports {
		return nil, api.Errorf(
			api.ArtifactLimit,
			"%d files have been exported in this turn, which is the limit. "+
				"Put the rest in one archive next time, or use computer_copy_file",
			maxExports,
		)
	}
	if utf8.RuneCountInString(a.Name) > 240 {
		return nil, invalid("name is over 240 characters")
	}
	fetched, file, err := fetchFromDesktop(c.ctx, c.World, a.Path)
	if api.HasCode(err, api.TransferLimit) {
		return nil, api.Errorf(api.ArtifactLimit, "%v", err)
	}
	if err != nil {
		return nil, err
	}
	defer fetched.Close()
	attachment, err := c.attach(cmp.Or(a.Name, path.Base(a.Path)), fetched, file.SHA256)
	if err == nil {
		c.Desk.locked(func() { c.Desk.exports++ })
	}
	return attachment, err
}

func copyFile(c *command, a *arguments) (_ any, err error) {
	switch a.From {
	case "host":
		_, err = CopyIn(c.ctx, c.World, a.Source, a.Destination, true)
	case "vm":
		_, err = CopyOut(c.ctx, c.World, a.Source, a.Destination, true)
	default:
		err = invalid("from must be host or vm")
	}
	return okay, err
}

func requireAbsolute(guestPath string) error {
	if !path.IsAbs(guestPath) || strings.ContainsRune(guestPath, 0) {
		return api.Errorf(api.VMPathInvalid, "the path must be absolute, such as /home/cua/workspace/report.csv")
	}
	return nil
}

func toDesktop(c *command, a *arguments) (any, error) {
	if err := requireAbsolute(a.Path); err != nil {
		return nil, err
	}
	d, source, err := c.openDownload(a.DownloadID)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	file, err := c.Desktop.WriteFrom(c.ctx, a.Path, source.Content(), a.Overwrite)
	return map[string]any{
		"copied": true,
		"size":   file.Size,
		"sha256": file.SHA256,
		"source": map[string]string{
			"host": "browser",
			"name": d.Name,
			"path": d.Name,
		},
		"target": map[string]string{"host": "vm", "name": path.Base(a.Path), "path": file.Path},
	}, err
}

func uploadFromDesktop(c *command, a *arguments) (any, error) {
	if err := requireAbsolute(a.Path); err != nil {
		return nil, err
	}
	fetched, _, err := fetchFromDesktop(c.ctx, c.World, a.Path)
	if api.HasCode(err, api.TransferLimit) {
		return nil, c.tooLarge()
	}
	if err != nil {
		return nil, err
	}
	defer fetched.Close()
	return c.giveFile(a, path.Base(a.Path), fetched)
}
