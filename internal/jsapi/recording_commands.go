package jsapi

import (
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/command"
	"wheelhouse/internal/video"
)

const maxOutputPathBytes = 2000

// recordingCommands are behind tab.recording.
func (c *cell) recordingCommands() []command.Command {
	return []command.Command{
		command.New(
			command.Spec{Name: "recording.start", Scope: command.TabScope, Effect: command.Write},
			c.startRecording,
		),
		command.New(
			command.Spec{Name: "recording.status", Scope: command.BrowserScope}, c.recordingStatus,
		),
		command.New(command.Spec{Name: "recording.stop", Scope: command.TabScope}, c.stopRecording),
		command.New(
			command.Spec{Name: "recording.cancel", Scope: command.BrowserScope, Effect: command.Write},
			func(r *command.Request, p command.IDParams) (video.Job, error) {
				return c.Recorder.Cancel(r.Ctx, p.ID)
			}),
	}
}

type startRecordingParams struct {
	Options json.RawMessage `json:"options"`
}

func (c *cell) startRecording(r *command.Request, p startRecordingParams) (video.Job, error) {
	script, err := video.ParseScript(p.Options)
	if err != nil {
		return video.Job{}, api.Errorf(api.InvalidArgument, "nothing is being recorded: %v", err)
	}
	return c.Recorder.Start(r.Tab, script)
}

type recordingStatusParams struct {
	ID string `json:"id"`
	// OutputPath, if set, is where in the workspace to copy a finished video to.
	OutputPath string `json:"outputPath"`
}

func (p recordingStatusParams) checkOutputPath() error {
	if p.OutputPath != "" && !isPlainVideoPath(p.OutputPath) {
		return api.Errorf(api.InvalidArgument,
			"outputPath must be a relative path that ends in .webm, with no empty, . or .. part")
	}
	return nil
}

func (c *cell) recordingStatus(r *command.Request, p recordingStatusParams) (video.Job, error) {
	if err := p.checkOutputPath(); err != nil {
		return video.Job{}, err
	}
	job, err := c.Recorder.Job(p.ID)
	if err != nil || job.Artifact == nil || p.OutputPath == "" {
		return job, err
	}
	copied := *job.Artifact
	copied.Path, err = r.CopyFile(copied.Path, p.OutputPath, 2*video.MaxBytes)
	job.Artifact = &copied
	return job, err
}

func (c *cell) stopRecording(r *command.Request, p recordingStatusParams) (_ video.Job, err error) {
	if err := p.checkOutputPath(); err != nil {
		return video.Job{}, err
	}
	p.ID, err = c.Recorder.Stop(r.Ctx, r.Tab, p.ID)
	if err != nil {
		return video.Job{}, err
	}
	return c.recordingStatus(r, p)
}

func isPlainVideoPath(name string) bool {
	isOdd := func(part string) bool { return part == "" || part == "." || part == ".." }
	return len(name) <= maxOutputPathBytes && path.Ext(name) == ".webm" && filepath.IsLocal(name) &&
		!slices.ContainsFunc(strings.Split(name, "/"), isOdd)
}
