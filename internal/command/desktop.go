package command

import (
	"crypto/rand"
	"io"
	"path/filepath"

	"wheelhouse/internal/api"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/files"
)

// This file has the commands for a desktop's shell and files.

// Shell runs a shell command on the desktop. A takeover pauses the process, and does not end it.
var Shell = define(Spec{Name: "computer.shell", Scope: DesktopScope, Effect: Write, Detached: true},
	func(r *Request, line desktop.Command) (*desktop.Outcome, error) { return r.Desktop.Shell(r.Ctx, line) })

// DesktopFileParams name a file of the desktop's.
type DesktopFileParams struct {
	Path      string `json:"path"`
	Overwrite bool   `json:"overwrite"`
}

// ReadDesktopFile returns the contents of a file of the desktop's.
var ReadDesktopFile = define(Spec{Name: "computer.read", Scope: DesktopScope, LargeReply: true},
	func(r *Request, p DesktopFileParams) (Bytes, error) {
		data, _, err := r.Desktop.ReadFile(r.Ctx, p.Path, min(r.MaxFileBytes, files.MaxReadBytes))
		if api.HasCode(err, api.TransferLimit) && r.MaxFileBytes > files.MaxReadBytes {
			err = api.Errorf(api.TransferLimit, "%v for a file that is read into a cell. Use copyOut()", err)
		}
		return data, err
	})

// WriteDesktopFile writes the request's Data to a file of the desktop's.
var WriteDesktopFile = define(Spec{Name: "computer.write", Scope: DesktopScope, Effect: Write},
	func(r *Request, p DesktopFileParams) (desktop.File, error) {
		if int64(len(r.Data)) > r.MaxFileBytes {
			return desktop.File{}, api.Errorf(api.TransferLimit,
				"nothing was written: it is over the limit of %d bytes (maxFileBytes in config.json)", r.MaxFileBytes)
		}
		return r.Desktop.WriteFile(r.Ctx, p.Path, r.Data, p.Overwrite)
	})

// CopyParams are those of CopyIn and CopyOut.
type CopyParams struct {
	From      string `json:"path"`
	To        string `json:"to"`
	Overwrite bool   `json:"overwrite"`
}

// CopyIn copies one of the session's files to its desktop.
var CopyIn = define(Spec{Name: "computer.copyIn", Scope: DesktopScope, Effect: Write, LargeReply: true},
	func(r *Request, p CopyParams) (desktop.File, error) {
		source, err := r.Files.Open(p.From, r.MaxFileBytes)
		if api.HasCode(err, "EFBIG") {
			err = api.Errorf(api.TransferLimit, "%v (maxFileBytes in config.json)", err)
		}
		if err != nil {
			return desktop.File{}, err
		}
		defer source.Close()
		return r.Desktop.WriteFrom(r.Ctx, p.To, source.Content(), p.Overwrite)
	})

// CopyOut copies a file of the desktop's to the session's files, where it appears whole or not at all.
var CopyOut = define(Spec{Name: "computer.copyOut", Scope: DesktopScope, Effect: Write, LargeReply: true},
	func(r *Request, p CopyParams) (desktop.File, error) {
		fetched, file, err := r.FetchFromDesktop(p.From)
		if err != nil {
			return file, err
		}
		defer fetched.Close()
		file.Path = p.To
		if !filepath.IsAbs(p.To) {
			file.Path = filepath.Join(r.Files.Dir(), p.To)
		}
		if _, err := r.Files.Stat(file.Path); err == nil && !p.Overwrite {
			return file, api.Errorf("EEXIST",
				"%s exists already, and was left as it is. Choose another path, or pass overwrite", p.To)
		}

		partial := file.Path + "." + rand.Text()[:8] + ".part"
		_, err = r.Files.SaveFrom(r.Ctx, partial, fetched)
		if err == nil {
			err = r.Files.Rename(partial, file.Path)
		}
		if err != nil {
			_ = r.Files.Remove(partial, false) // it may never have been made
		}
		return file, err
	})

// FetchFromDesktop copies a file of the desktop's to a temporary file, which the caller closes.
func (r *Request) FetchFromDesktop(path string) (*files.Source, desktop.File, error) {
	var file desktop.File
	fetched, err := r.Files.Own().Spool(func(to io.Writer) (err error) {
		file, err = r.Desktop.ReadInto(r.Ctx, path, r.MaxFileBytes, to)
		return err
	})
	return fetched, file, err
}
