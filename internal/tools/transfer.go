package tools

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/files"
	"wheelhouse/internal/node"
)

const (
	listedDownloads = 20
	listedErrors    = 10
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
	return download{d.ID, name, files.TypeOf(name), d.Size, d.SHA256, d.URL[:min(len(d.URL), 2000)], d.Began.UnixMilli()}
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

// readDownload returns a finished download, if it is still what the site sent.
func (c *command) readDownload(id string) (download, []byte, error) {
	all := c.Browser.Downloads()
	i := slices.IndexFunc(all, func(d browser.Download) bool { return d.ID == id && d.Path != "" })
	if i < 0 {
		return download{}, nil, node.Errorf(node.DownloadMissing, "there is no finished download %.80q. The downloads action lists them", id)
	}
	d := describeDownload(all[i])
	data, err := c.Files.ReadFile(all[i].Path, d.Size)
	if node.HasCode(err, "ENOENT") {
		return d, nil, node.Errorf(node.DownloadMissing, "the file of that download has been removed. Download it again")
	} else if err != nil || fmt.Sprintf("%x", sha256.Sum256(data)) != d.SHA256 {
		return d, nil, node.Errorf(node.DownloadChanged, "the file of that download has changed since it came. Download it again")
	}
	return d, data, nil
}

func export(c *command, a *arguments) (any, error) {
	d, data, err := c.readDownload(a.DownloadID)
	if err != nil {
		return nil, err
	}
	return c.attach(d.Name, data)
}

// attach saves a file in the workspace under a name like the one given, overwriting nothing, and describes it.
func (c *command) attach(wanted string, data []byte) (any, error) {
	wanted = files.SafeName(wanted)
	if c.Exports != nil {
		attachment := node.NewAttachment(wanted, files.TypeOf(wanted), data)
		*c.Exports = append(*c.Exports, attachment)
		attachment.Data = nil
		return attachment, nil
	}
	extension := filepath.Ext(wanted)
	for name, number := wanted, 2; ; number++ {
		err := c.Files.WriteFile(name, data, files.Refuse)
		if err == nil {
			return map[string]any{
				"fileId": name, "path": filepath.Join(c.Files.Dir(), name), "name": wanted, "mimeType": files.TypeOf(name), "size": len(data), "sha256": fmt.Sprintf("%x", sha256.Sum256(data)),
			}, nil
		}
		if _, missing := c.Files.Stat(name); missing != nil || !node.HasCode(err, "EEXIST") && !node.HasCode(err, "EACCES") || number > 1000 {
			return nil, node.Errorf(node.FileInvalid, "the file was not exported: %v", err)
		}
		name = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(wanted, extension), number, extension)
	}
}

func upload(c *command, a *arguments) (any, error) {
	data, err := c.Files.ReadFile(a.FileID, c.MaxFileBytes)
	switch {
	case node.HasCode(err, "EFBIG"):
		return nil, c.tooLarge()
	case node.HasCode(err, "EACCES"):
		return nil, node.Errorf(node.UploadForbidden, "nothing was uploaded: %v", err)
	case err != nil && c.Exports != nil:
		return nil, node.Errorf(node.UploadInvalid, "nothing was uploaded: %v. A fileId is that of an attachment, whole, as its upload or export gave it", err)
	case err != nil:
		return nil, node.Errorf(node.UploadInvalid, "nothing was uploaded: %v. A fileId is the path of a file in the workspace, %s", err, c.Files.Dir())
	}
	return c.giveFile(a, filepath.Base(a.FileID), data)
}

func (c *command) giveFile(a *arguments, name string, data []byte) (any, error) {
	return c.onElement(a, func(t *browser.Tab, q browser.Query) error {
		if control, err := t.Read(c.ctx, q, "control", ""); err != nil {
			return err
		} else if string(control) != `"file"` {
			return node.Errorf(node.UploadInvalid, "nothing was uploaded: %s is not a file input. The snapshot lists those with the type file", q.Label)
		}
		return t.SetFiles(c.ctx, q, []browser.File{{Name: name, MimeType: files.TypeOf(name), Data: data}})
	})
}

func (c *command) tooLarge() error {
	return node.Errorf(node.UploadLimit, "nothing was uploaded: it is over the limit of %d bytes (maxFileBytes in config.json)", c.MaxFileBytes)
}
