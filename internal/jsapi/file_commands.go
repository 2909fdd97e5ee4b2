package jsapi

import (
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/command"
	"wheelhouse/internal/files"
)

// fileParams are the parameters of every command behind node:fs. Each uses only some of them.
type fileParams struct {
	Path string `json:"path"`
	To   string `json:"to"`
	// Flag is Node's flag for opening a file to write.
	Flag      string `json:"flag"`
	Recursive bool   `json:"recursive"`
}

var writeModes = map[string]files.WriteMode{
	"w":  files.Replace,
	"a":  files.Append,
	"wx": files.Refuse,
	"ax": files.Refuse,
}

func changeFiles(name string, change func(*command.Request, fileParams) error) command.Command {
	return command.New(command.Spec{Name: name, Scope: command.FileScope, Effect: command.Write},
		func(r *command.Request, p fileParams) (command.None, error) { return command.None{}, change(r, p) })
}

// fileCommands are behind node:fs.
var fileCommands = []command.Command{
	command.New(command.Spec{Name: "fs.read", Scope: command.FileScope, LargeReply: true},
		func(r *command.Request, p fileParams) (command.Bytes, error) {
			return r.Files.ReadFile(p.Path, files.MaxReadBytes)
		}),
	command.New(command.Spec{Name: "fs.stat", Scope: command.FileScope},
		func(r *command.Request, p fileParams) (files.Entry, error) { return r.Files.Stat(p.Path) }),
	command.New(command.Spec{Name: "fs.list", Scope: command.FileScope},
		func(r *command.Request, p fileParams) ([]files.Entry, error) { return r.Files.ReadDir(p.Path) }),
	changeFiles("fs.write", writeFile),
	changeFiles("fs.copy", func(r *command.Request, p fileParams) error {
		return r.Files.Copy(r.Ctx, p.Path, p.To)
	}),
	changeFiles("fs.mkdir", func(r *command.Request, p fileParams) error {
		return r.Files.Mkdir(p.Path, p.Recursive)
	}),
	changeFiles("fs.remove", func(r *command.Request, p fileParams) error {
		return r.Files.Remove(p.Path, p.Recursive)
	}),
	changeFiles("fs.rename", func(r *command.Request, p fileParams) error {
		return r.Files.Rename(p.Path, p.To)
	}),
}

func writeFile(r *command.Request, p fileParams) error {
	mode, isKnown := writeModes[strings.TrimSuffix(p.Flag, "+")]
	if !isKnown {
		return api.Errorf("EINVAL", "EINVAL: the flag must be w, a or wx, not %.20q", p.Flag)
	}
	return r.Files.WriteFile(p.Path, r.Data, mode)
}
