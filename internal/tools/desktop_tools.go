package tools

import (
	"cmp"
	"encoding/json"
	"path"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/command"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/tools/catalog"
)

const (
	// maxFileChars bounds the text of a file that a tool reads or writes.
	maxFileChars       = 1_000_000
	maxExportsInTurn   = 8
	maxExportNameChars = 240
)

// done is the result of a tool or an action that has nothing else to say.
type done struct {
	OK bool `json:"ok"`
}

func (t *Tools) desktopTools() []command.Command {
	reads := func(name string) command.Spec { return command.Spec{Name: name, Check: needsDesktop} }
	writes := func(name string) command.Spec {
		return command.Spec{Name: name, Effect: command.Write, Check: needsDesktop}
	}
	shell := writes(catalog.Shell)
	shell.Detached = true
	// This tool's arguments are an action, which is checked by its kind.
	action := writes("computer_action")
	action.Decode = command.DecodeRaw
	return []command.Command{
		newTool(shell, runShell),
		newTool(action, t.desktopAction),
		newTool(reads("computer_desktop_state"), t.desktopState),
		newTool(reads("computer_read_file"), readTextFile),
		newTool(writes("computer_write_file"), writeTextFile),
		newTool(writes("computer_export"), t.exportFromDesktop),
		newTool(writes("computer_copy_file"), copyFile),
	}
}

type shellArguments struct {
	Command   string `json:"command"`
	User      string `json:"user,omitzero"`
	TimeoutMs int64  `json:"timeout_ms,omitzero"`
}

func (a shellArguments) line() desktop.Command {
	return desktop.Command{Text: a.Command, User: a.User, TimeoutMs: a.TimeoutMs}
}

func runShell(r *command.Request, a shellArguments) (*desktop.Outcome, error) {
	return command.Shell.RunWithin(r, command.Target{}, a.line())
}

func (t *Tools) desktopState(r *command.Request, _ command.None) (shot *screenshot, err error) {
	err = r.Desktop.UseScreen(r.Ctx, false, func(screen *desktop.Screen) error {
		picture, data, err := screen.Capture(link.Shot{Settle: true})
		if err != nil {
			return err
		}
		shot = &screenshot{Width: int64(picture.Area.Width), Height: int64(picture.Area.Height), Data: data}
		t.setDesktopFrame(desktop.Frame{Epoch: screen.Epoch, Area: picture.Area})
		return nil
	})
	return shot, err
}

func (t *Tools) setDesktopFrame(frame desktop.Frame) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.desktopFrame = frame
}

// lastDesktopFrame is the FrameFunc of the agent, whose every action needs a new screenshot.
func (t *Tools) lastDesktopFrame(screen *desktop.Screen) (desktop.Frame, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.desktopFrame.Epoch != screen.Epoch {
		return desktop.Frame{}, api.Errorf(api.ScreenStale,
			"nothing was sent: each action needs a new computer_desktop_state first")
	}
	return t.desktopFrame, nil
}

func (t *Tools) desktopAction(r *command.Request, action json.RawMessage) (any, error) {
	value, err := t.desktopActions.Run(r, action)
	if err == nil || api.AsError(err, "").Uncertain {
		t.setDesktopFrame(desktop.Frame{})
	}
	return value, err
}

type pathArguments struct {
	Path string `json:"path"`
}

func readTextFile(r *command.Request, a pathArguments) (map[string]string, error) {
	data, _, err := r.Desktop.ReadFile(r.Ctx, a.Path, utf8.UTFMax*maxFileChars)
	if err == nil && (!utf8.Valid(data) || utf8.RuneCount(data) > maxFileChars) {
		err = api.Errorf(api.TransferLimit, "that file is not UTF-8, or is over %d characters. "+
			"Read a part with computer_shell, or use computer_export", maxFileChars)
	}
	return map[string]string{"stdout": string(data), "stderr": ""}, err
}

type writeFileArguments struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func writeTextFile(r *command.Request, a writeFileArguments) (done, error) {
	if utf8.RuneCountInString(a.Content) > maxFileChars {
		return done{}, command.Invalid("content is over %d characters", maxFileChars)
	}
	_, err := r.Desktop.WriteFile(r.Ctx, a.Path, []byte(a.Content), true)
	return done{true}, err
}

type exportArguments struct {
	Path string `json:"path"`
	Name string `json:"name,omitzero"`
}

func (t *Tools) exportFromDesktop(r *command.Request, a exportArguments) (any, error) {
	t.mu.Lock()
	exported := t.exportsInTurn
	t.mu.Unlock()
	if exported >= maxExportsInTurn {
		return nil, api.Errorf(api.ArtifactLimit, "%d files have been exported in this turn, which is the limit. "+
			"Put the rest in one archive next time, or use computer_copy_file", maxExportsInTurn)
	}
	if utf8.RuneCountInString(a.Name) > maxExportNameChars {
		return nil, command.Invalid("name is over %d characters", maxExportNameChars)
	}

	fetched, file, err := r.FetchFromDesktop(a.Path)
	if api.HasCode(err, api.TransferLimit) {
		return nil, api.Errorf(api.ArtifactLimit, "%v", err)
	}
	if err != nil {
		return nil, err
	}
	defer fetched.Close()
	described, err := exportFile(r, cmp.Or(a.Name, path.Base(a.Path)), fetched, file.SHA256)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.exportsInTurn++
	return described, nil
}

type copyFileArguments struct {
	// From is "host" for the session's files, or "vm" for the desktop's.
	From        string `json:"from"`
	Source      string `json:"source"`
	Destination string `json:"destination"`
}

func copyFile(r *command.Request, a copyFileArguments) (_ done, err error) {
	params := command.CopyParams{From: a.Source, To: a.Destination, Overwrite: true}
	switch a.From {
	case "host":
		_, err = command.CopyIn.RunWithin(r, command.Target{}, params)
	case "vm":
		_, err = command.CopyOut.RunWithin(r, command.Target{}, params)
	default:
		err = command.Invalid("from must be host or vm")
	}
	return done{true}, err
}
