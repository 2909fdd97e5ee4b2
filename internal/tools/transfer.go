package tools

import (
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/files"
)

// This file moves files between a page, the desktop and the agent.

const (
	// maxAttachmentBytes bounds an export to a fleet's server. It travels as base64 inside the call's
	// result, which is one message of at most 256 MiB.
	maxAttachmentBytes = 190 << 20
	// maxNumberedNames bounds the search for a free name for an exported file.
	maxNumberedNames = 1000
)

// bridgeTools use both the browser and the desktop.
func (t *Tools) bridgeTools() []command.Command {
	return []command.Command{
		newTool(
			command.Spec{Name: browserPrefix + "to_vm", Effect: command.Write, Check: needsBoth},
			downloadToDesktop,
		),
		newTool(
			command.Spec{Name: browserPrefix + "upload_vm", Effect: command.Write, Check: needsBoth},
			t.uploadFromDesktop,
		),
	}
}

type downloadArguments struct {
	DownloadID string `json:"downloadId"`
}

func exportDownload(r *command.Request, a downloadArguments) (any, error) {
	download, source, err := openDownload(r, a.DownloadID)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return exportFile(r, download.Name, source, download.SHA256)
}

// exportFile gives the agent a file, and describes it. On a fleet the file becomes an attachment.
// Otherwise it is saved in the workspace, under a name like the one that is wanted. Nothing is overwritten.
func exportFile(r *command.Request, wanted string, source *files.Source, checksum string) (any, error) {
	wanted = files.SafeName(wanted)
	if r.Exports != nil {
		return exportAttachment(r, wanted, source.Content())
	}
	name, extension := wanted, filepath.Ext(wanted)
	for number := 2; ; number++ {
		err := r.Files.WriteFrom(r.Ctx, name, source, files.Refuse)
		if err == nil {
			break
		}
		_, statErr := r.Files.Stat(name)
		isNameTaken := statErr == nil && (api.HasCode(err, "EEXIST") || api.HasCode(err, "EACCES"))
		if !isNameTaken || number > maxNumberedNames {
			return nil, api.Errorf(api.FileInvalid, "the file was not exported: %v", err)
		}
		name = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(wanted, extension), number, extension)
	}
	return map[string]any{
		"fileId":   name,
		"path":     filepath.Join(r.Files.Dir(), name),
		"name":     wanted,
		"mimeType": files.TypeOf(name),
		"size":     source.Content().Size(),
		"sha256":   checksum,
	}, nil
}

// exportAttachment adds a file to the call's result, for a fleet's server to store.
func exportAttachment(r *command.Request, name string, content *io.SectionReader) (any, error) {
	if content.Size() > maxAttachmentBytes {
		return nil, api.Errorf(api.FileLimit, "the file was not exported: an attachment can have at most %d MiB, "+
			"whatever maxFileBytes is. Split the file, and export its parts", maxAttachmentBytes>>20)
	}
	data := make([]byte, content.Size())
	if _, err := io.ReadFull(content, data); err != nil {
		return nil, api.Errorf(api.FileInvalid, "the file was not exported: %v", err)
	}
	attachment := api.NewAttachment(name, files.TypeOf(name), data)
	*r.Exports = append(*r.Exports, attachment)
	attachment.Data = nil
	return attachment, nil
}

// UploadTooLarge is the failure of an upload that is over the session's limit.
func UploadTooLarge(r *command.Request) error {
	return api.Errorf(api.UploadLimit,
		"nothing was uploaded: it is over the limit of %d bytes (maxFileBytes in config.json)", r.MaxFileBytes)
}

type uploadArguments struct {
	FileID     string `json:"fileId"`
	SnapshotID string `json:"snapshotId"`
	Ref        string `json:"ref"`
}

func (t *Tools) upload(r *command.Request, a uploadArguments) (*Ack, error) {
	source, err := r.Files.Open(a.FileID, r.MaxFileBytes)
	switch {
	case api.HasCode(err, "EFBIG"):
		return nil, UploadTooLarge(r)
	case api.HasCode(err, "EACCES"):
		return nil, api.Errorf(api.UploadForbidden, "nothing was uploaded: %v", err)
	case err != nil && r.Exports != nil:
		return nil, api.Errorf(api.UploadInvalid,
			"nothing was uploaded: %v. A fileId is that of an attachment, whole, as its upload or export gave it", err)
	case err != nil:
		return nil, api.Errorf(api.UploadInvalid,
			"nothing was uploaded: %v. A fileId is the path of a file in the workspace, %s", err, r.Files.Dir())
	}
	defer source.Close()
	return t.giveFile(r, elementArguments{a.SnapshotID, a.Ref}, filepath.Base(a.FileID), source)
}

func (t *Tools) giveFile(r *command.Request, input elementArguments, name string, source *files.Source) (*Ack, error) {
	tab, err := t.tabOfSnapshot(r, input.SnapshotID)
	if err != nil {
		return nil, err
	}
	q := browser.ByRef(input.Ref)
	kind, err := controlKind(r, tab, q)
	if err != nil {
		return nil, err
	}
	if kind != "file" {
		return nil, api.Errorf(api.UploadInvalid,
			"nothing was uploaded: %s is not a file input. The snapshot lists those with the type file", q.Label)
	}
	file := browser.File{Name: name, MimeType: files.TypeOf(name), Content: source.Content()}
	return onTab(t, r, tab, command.SetFiles, command.SetFilesParams{Query: q, Files: []browser.File{file}})
}

func checkDesktopPath(name string) error {
	if !path.IsAbs(name) || strings.ContainsRune(name, 0) {
		return api.Errorf(api.VMPathInvalid, "the path must be absolute, such as /home/cua/workspace/report.csv")
	}
	return nil
}

type toDesktopArguments struct {
	DownloadID string `json:"downloadId"`
	Path       string `json:"path"`
	Overwrite  bool   `json:"overwrite,omitzero"`
}

func downloadToDesktop(r *command.Request, a toDesktopArguments) (any, error) {
	if err := checkDesktopPath(a.Path); err != nil {
		return nil, err
	}
	download, source, err := openDownload(r, a.DownloadID)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	file, err := r.Desktop.WriteFrom(r.Ctx, a.Path, source.Content(), a.Overwrite)
	return map[string]any{
		"copied": true,
		"size":   file.Size,
		"sha256": file.SHA256,
		"source": map[string]string{"host": "browser", "name": download.Name, "path": download.Name},
		"target": map[string]string{"host": "vm", "name": path.Base(a.Path), "path": file.Path},
	}, err
}

type fromDesktopArguments struct {
	Path       string `json:"path"`
	SnapshotID string `json:"snapshotId"`
	Ref        string `json:"ref"`
}

func (t *Tools) uploadFromDesktop(r *command.Request, a fromDesktopArguments) (*Ack, error) {
	if err := checkDesktopPath(a.Path); err != nil {
		return nil, err
	}
	fetched, _, err := r.FetchFromDesktop(a.Path)
	if api.HasCode(err, api.TransferLimit) {
		return nil, UploadTooLarge(r)
	}
	if err != nil {
		return nil, err
	}
	defer fetched.Close()
	return t.giveFile(r, elementArguments{a.SnapshotID, a.Ref}, path.Base(a.Path), fetched)
}
