package jsapi

import (
	"cmp"
	"encoding/json"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/files"
	"wheelhouse/internal/jsapi/manual"
)

type none struct{}

// cellMethods serve a cell's output, its store and the manual.
func cellMethods() map[string]method {
	return map[string]method{
		"log":   handle(toCell, func(r *request, entry string) (any, error) { return nil, r.draft.Log(entry) }),
		"value": handle(toCell, func(r *request, text string) (any, error) { return nil, r.draft.Value(text) }),
		"meta": handle(
			toCell,
			func(r *request, object json.RawMessage) (any, error) { return nil, r.draft.Meta(object) },
		),
		"structured": handle(
			toCell,
			func(r *request, raw json.RawMessage) (any, error) { return nil, r.draft.Structured(raw) },
		),
		"image": handle(toCell, func(r *request, p struct{ MimeType string }) (any, error) {
			return nil, r.draft.Image(p.MimeType, r.data)
		}),
		"notice": handle(toCell, func(r *request, text string) (any, error) {
			r.draft.Notice(text)
			return nil, nil
		}),
		"store.load": handle(toCell, func(r *request, _ none) (any, error) { return cmp.Or(*r.Store, "{}"), nil }),
		"store.save": handle(toCell, func(r *request, text string) (any, error) {
			if len(text) > maxStoreBytes || !strings.HasPrefix(text, "{") || !json.Valid([]byte(text)) {
				return nil, api.Errorf(
					api.OutputLimit,
					"store was not saved: it must be a JSON object of at most 8 MiB",
				)
			}
			*r.Store = text
			return nil, nil
		}),
		"manual.page": handle(toCell, func(r *request, p struct{ Name string }) (any, error) {
			return manual.Page(p.Name, r.audience(r.Browsers.Shown()))
		}),
		// It runs in order, so that a listener is in place before the action that follows it.
		"listen": handle(toCell, func(r *request, p struct {
			Tab, Kind string
			Interest  browser.Interest
		},
		) (any, error) {
			if tab, err := r.Browsers.Tab(p.Tab); err == nil && r.NoBrowser == nil {
				r.watcher.Listen(tab, p.Kind, p.Interest)
			}
			return nil, nil
		}),
	}
}

type fileParams struct {
	Path, To, Flag string
	Recursive      bool
}

// fileMethods serve node:fs.
func fileMethods() map[string]method {
	return map[string]method{
		"fs.read": handle(toFiles, func(r *request, p fileParams) (any, error) {
			data, err := r.Files.ReadFile(p.Path, files.MaxReadBytes)
			return blob(data), err
		}).inBulk(),
		"fs.write": handle(toFiles, func(r *request, p fileParams) (any, error) {
			mode, known := map[string]files.WriteMode{"w": files.Replace, "a": files.Append, "wx": files.Refuse, "ax": files.Refuse}[strings.TrimSuffix(p.Flag, "+")]
			if !known {
				return nil, api.Errorf("EINVAL", "EINVAL: the flag must be w, a or wx, not %.20q", p.Flag)
			}
			return nil, r.Files.WriteFile(p.Path, r.data, mode)
		}),
		"fs.copy": handle(
			toFiles,
			func(r *request, p fileParams) (any, error) { return nil, r.Files.Copy(r.ctx, p.Path, p.To) },
		),
		"fs.stat": handle(toFiles, func(r *request, p fileParams) (any, error) { return r.Files.Stat(p.Path) }),
		"fs.list": handle(toFiles, func(r *request, p fileParams) (any, error) { return r.Files.ReadDir(p.Path) }),
		"fs.mkdir": handle(
			toFiles,
			func(r *request, p fileParams) (any, error) { return nil, r.Files.Mkdir(p.Path, p.Recursive) },
		),
		"fs.remove": handle(
			toFiles,
			func(r *request, p fileParams) (any, error) { return nil, r.Files.Remove(p.Path, p.Recursive) },
		),
		"fs.rename": handle(
			toFiles,
			func(r *request, p fileParams) (any, error) { return nil, r.Files.Rename(p.Path, p.To) },
		),
	}
}
