package tools

import (
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/files"
)

const (
	listedDownloads = 20
	listedErrors    = 10
	// maxAttachmentBytes bounds an export to a fleet's server. It travels as base64 inside the
	// call's result, which is one message of at most 256 MiB.
	maxAttachmentBytes = 190 << 20
)

type download struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	MimeType  string `json:"mimeType"`
	Size      int64  `json:"size"`
	SHA256    string `json:"sha256"`
	URL       string `json:"url"`
	CreatedAt int64  `json:"createdAt"`
}

func describeDownload(d browser.Download) download {
	name := files.SafeName(d.Name)
	return download{
		d.ID,
		name,
		files.TypeOf(name),
		d.Size,
		d.SHA256,
		d.URL[:min(len(d.URL), 2000)],
		d.Began.UnixMilli(),
	}
}

type downloads struct {
	Downloads []download `json:"downloads"`
	Pending   int        `json:"pending"`
	Errors    []string   `json:"errors"`
}

func (c *command) downloads() downloads {
	all := downloads{Downloads: []download{}, Errors: []string{}}
	for _, d := range c.Browser.Downloads() {
		switch {
		case d.Failure != "":
			all.Errors = append(all.Errors, files.SafeName(d.Name)+": "+d.Failure)
		case d.Path == "":
			all.Pending++
		default:
			all.Downloads = append(all.Downloads, describeDownload(d))
		}
	}
	all.Downloads, all.Errors = all.Downloads[max(0, len(all.Downloads)-listedDownloads):], all.Errors[max(0, len(all.Errors)-listedErrors):]
	return all
}

// openDownload opens a finished download, if it is still what the site sent. The caller closes it.
func (c *command) openDownload(id string) (download, *files.Source, error) {
	all := c.Browser.Downloads()
	i := slices.IndexFunc(all, func(d browser.Download) bool { return d.ID == id && d.Path != "" })
	if i < 0 {
		return download{}, nil, api.Errorf(
			api.DownloadMissing,
			"there is no finished download %.80q. The downloads action lists them",
			id,
		)
	}
	d := describeDownload(all[i])
	source, err := c.Files.Open(all[i].Path, d.Size)
	if api.HasCode(err, "ENOENT") {
		return d, nil, api.Errorf(api.DownloadMissing, "the file of that download has been removed. Download it again")
	}
	changed := api.Errorf(api.DownloadChanged, "the file of that download has changed since it came. Download it again")
	if err != nil {
		return d, nil, changed
	}
	sum := sha256.New()
	_, err = io.Copy(sum, source.Content())
	if err != nil || fmt.Sprintf("%x", sum.Sum(nil)) != d.SHA256 {
		source.Close()
		return d, nil, changed
	}
	return d, source, nil
}

func export(c *command, a *arguments) (any, error) {
	d, source, err := c.openDownload(a.DownloadID)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return c.attach(d.Name, source, d.SHA256)
}

// exportToServer adds a file to the call's result, for a fleet's server to store, and describes it.
func (c *command) exportToServer(name string, content *io.SectionReader) (any, error) {
	if content.Size() > maxAttachmentBytes {
		return nil, api.Errorf(api.FileLimit, "the file was not exported: an attachment can have at most %d MiB, "+
			"whatever maxFileBytes is. Split the file, and export its parts", maxAttachmentBytes>>20)
	}
	data := make([]byte, content.Size())
	if _, err := io.ReadFull(content, data); err != nil {
		return nil, api.Errorf(api.FileInvalid, "the file was not exported: %v", err)
	}
	attachment := api.NewAttachment(name, files.TypeOf(name), data)
	*c.Exports = append(*c.Exports, attachment)
	attachment.Data = nil
	return attachment, nil
}

// attach saves a file in the workspace under a name like the one given, overwriting nothing, and describes it.
func (c *command) attach(wanted string, source *files.Source, checksum string) (any, error) {
	wanted = files.SafeName(wanted)
	if c.Exports != nil {
		return c.exportToServer(wanted, source.Content())
	}
	extension := filepath.Ext(wanted)
	for name, number := wanted, 2; ; number++ {
		err := c.Files.WriteFrom(c.ctx, name, source, files.Refuse)
		if err == nil {
			return map[string]any{
				"fileId":   name,
				"path":     filepath.Join(c.Files.Dir(), name),
				"name":     wanted,
				"mimeType": files.TypeOf(name),
				"size":     source.Content().Size(),
				"sha256":   checksum,
			}, nil
		}
		_, missing := c.Files.Stat(name)
		if missing != nil || !api.HasCode(err, "EEXIST") && !api.HasCode(err, "EACCES") || number > 1000 {
			return nil, api.Errorf(api.FileInvalid, "the file was not exported: %v", err)
		}
		name = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(wanted, extension), number, extension)
	}
}

func upload(c *command, a *arguments) (any, error) {
	source, err := c.Files.Open(a.FileID, c.MaxFileBytes)
	switch {
	case api.HasCode(err, "EFBIG"):
		return nil, c.tooLarge()
	case api.HasCode(err, "EACCES"):
		return nil, api.Errorf(api.UploadForbidden, "nothing was uploaded: %v", err)
	case err != nil && c.Exports != nil:
		return nil, api.Errorf(
			api.UploadInvalid,
			"nothing was uploaded: %v. A fileId is that of an attachment, whole, as its upload or export gave it",
			err,
		)
	case err != nil:
		return nil, api.Errorf(
			api.UploadInvalid,
			"nothing was uploaded: %v. A fileId is the path of a file in the workspace, %s",
			err,
			c.Files.Dir(),
		)
	}
	defer source.Close()
	return c.giveFile(a, filepath.Base(a.FileID), source)
}

func (c *command) giveFile(a *arguments, name string, source *files.Source) (any, error) {
	return c.onElement(a, func(t *browser.Tab, q browser.Query) error {
		if control, err := t.Read(c.ctx, q, "control", ""); err != nil {
			return err
		} else if string(control) != `"file"` {
			return api.Errorf(
				api.UploadInvalid,
				"nothing was uploaded: %s is not a file input. The snapshot lists those with the type file",
				q.Label,
			)
		}
		return t.SetFiles(
			c.ctx,
			q,
			[]browser.File{{Name: name, MimeType: files.TypeOf(name), Content: source.Content()}},
		)
	})
}

func (c *command) tooLarge() error {
	return api.Errorf(
		api.UploadLimit,
		"nothing was uploaded: it is over the limit of %d bytes (maxFileBytes in config.json)",
		c.MaxFileBytes,
	)
}
