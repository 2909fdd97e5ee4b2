package jsapi

import (
	"context"
	"encoding/json"

	"wheelhouse/internal/api"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/files"
	"wheelhouse/internal/tools"
)

// ErrSubagentDesktop is World.NoDesktop for a subagent that is not allowed one.
var ErrSubagentDesktop = api.Errorf(
	api.ComputerForbidden,
	"Computer Use is not available in subagent. Leave it to the main agent, or ask the user to start wheelhouse "+
		"with --allow-subagents",
)

type copyParams struct {
	Path, To  string
	Overwrite bool
}

// computerMethods serve agent.computerUse and agent.computer.
func computerMethods() map[string]method {
	copying := func(do func(context.Context, tools.World, string, string, bool) (desktop.File, error)) method {
		return handle(toDesktop, func(r *request, p copyParams) (any, error) {
			return do(
				r.ctx,
				tools.World{Desktop: r.Desktop, Files: r.Files, MaxFileBytes: r.MaxFileBytes},
				p.Path,
				p.To,
				p.Overwrite,
			)
		}).inBulk()
	}
	return map[string]method{
		"computer.check": handle(toCell, func(r *request, _ none) (any, error) { return nil, r.NoDesktop }),
		"computer.tool": handle(toScreen, func(r *request, p struct {
			Name      string
			Arguments json.RawMessage
			Show      bool
		},
		) (any, error) {
			reply, err := r.apps.Call(r.ctx, p.Name, p.Arguments)
			if err == nil && reply.Image != nil && p.Show {
				r.draft.Frame(reply.Image, reply.FrameID)
			}
			return withBlob{reply, reply.Image}, err
		}),
		// A command passes the gate to start. A takeover then pauses it, and does not end it.
		"computer.shell": handle(toDesktop, func(r *request, c desktop.Command) (any, error) {
			r.leaveGate()
			return r.Desktop.Shell(r.binding.ctx, c)
		}),
		"computer.read": handle(toDesktop, func(r *request, p copyParams) (any, error) {
			data, _, err := r.Desktop.ReadFile(r.ctx, p.Path, min(r.MaxFileBytes, files.MaxReadBytes))
			if api.HasCode(err, api.TransferLimit) && r.MaxFileBytes > files.MaxReadBytes {
				err = api.Errorf(api.TransferLimit, "%v for a file that is read into a cell. Use copyOut()", err)
			}
			return blob(data), err
		}).inBulk(),
		"computer.write": handle(toDesktop, func(r *request, p copyParams) (any, error) {
			if int64(len(r.data)) > r.MaxFileBytes {
				return nil, api.Errorf(
					api.TransferLimit,
					"nothing was written: it is over the limit of %d bytes (maxFileBytes in config.json)",
					r.MaxFileBytes,
				)
			}
			return r.Desktop.WriteFile(r.ctx, p.Path, r.data, p.Overwrite)
		}),
		"computer.copyIn":  copying(tools.CopyIn),
		"computer.copyOut": copying(tools.CopyOut),
	}
}
