package tools

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/files"
	"wheelhouse/internal/textutil"
)

const (
	maxListedDownloads  = 20
	maxListedErrors     = 10
	maxDownloadURLChars = 2000
)

type downloadList struct {
	Downloads []api.Download `json:"downloads"`
	// Pending counts the downloads that are still running.
	Pending int      `json:"pending"`
	Errors  []string `json:"errors"`
}

func describeDownload(d browser.Download) api.Download {
	name := files.SafeName(d.Name)
	return api.Download{
		ID:        d.ID,
		Name:      name,
		MimeType:  files.TypeOf(name),
		Size:      d.Size,
		SHA256:    d.SHA256,
		URL:       textutil.Truncate(d.URL, maxDownloadURLChars),
		CreatedAt: d.Began.UnixMilli(),
	}
}

// listDownloads returns the newest downloads, oldest first.
func listDownloads(c *browser.Context) downloadList {
	list := downloadList{Downloads: []api.Download{}, Errors: []string{}}
	for _, d := range c.Downloads() {
		switch {
		case d.Failure != "":
			list.Errors = append(list.Errors, files.SafeName(d.Name)+": "+d.Failure)
		case d.Path == "":
			list.Pending++
		default:
			list.Downloads = append(list.Downloads, describeDownload(d))
		}
	}
	list.Downloads = list.Downloads[max(0, len(list.Downloads)-maxListedDownloads):]
	list.Errors = list.Errors[max(0, len(list.Errors)-maxListedErrors):]
	return list
}

var errDownloadChanged = api.Errorf(api.DownloadChanged,
	"the file of that download has changed since it came. Download it again")

// openDownload opens a finished download, if it is still what the site sent. The caller closes it.
func openDownload(r *command.Request, id string) (described api.Download, _ *files.Source, _ error) {
	all := r.Browsers.Shown().Downloads()
	i := slices.IndexFunc(all, func(d browser.Download) bool { return d.ID == id && d.Path != "" })
	if i < 0 {
		return described, nil, api.Errorf(api.DownloadMissing,
			"there is no finished download %.80q. The downloads action lists them", id)
	}
	described = describeDownload(all[i])
	source, err := r.Files.Open(all[i].Path, described.Size)
	if api.HasCode(err, "ENOENT") {
		return described, nil, api.Errorf(api.DownloadMissing,
			"the file of that download has been removed. Download it again")
	}
	if err != nil {
		return described, nil, errDownloadChanged
	}
	sum := sha256.New()
	_, err = io.Copy(sum, source.Content())
	if err != nil || fmt.Sprintf("%x", sum.Sum(nil)) != described.SHA256 {
		source.Close()
		return described, nil, errDownloadChanged
	}
	return described, source, nil
}
