package browser

import (
	"context"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/textutil"
)

const (
	maxRunningDownloads = 20
	maxKeptDownloads    = 200
	// quickDownloadTime is how long a call that began a download waits, so that a small one is in its
	// own result.
	quickDownloadTime = time.Second
	downloadTimeout   = 120 * time.Second
	// managedDownloadTime is how long a download may take under the managed policy.
	managedDownloadTime = 60 * time.Second
)

// networkCrashed is why a download failed that was running when the network process died.
const networkCrashed = "the browser's network process crashed. Start the download again"

// A Download is a file that a page sent to be saved.
type Download struct {
	ID   string `json:"id"`
	URL  string `json:"url"`
	Name string `json:"suggestedFilename"`
	// Once it has ended, either Path is in the session's folder, or Failure says why there is no file.
	Path    string `json:"path,omitempty"`
	Failure string `json:"failure,omitempty"`

	Began time.Time `json:"-"`
	// Size and SHA256 are set along with Path.
	Size   int64  `json:"-"`
	SHA256 string `json:"-"`
	// TabID is the tab that began it.
	TabID string `json:"-"`

	partition *Partition
	// hasArrived is set once the browser has the whole file.
	hasArrived bool
	// awaitsHandback is set for a download that a person began, until the agent may know of it.
	// personsPath is then its file, and a handback sets one of isShared and isWithheld.
	// A download that began before anybody took over is shared from the start.
	awaitsHandback, isShared, isWithheld bool
	personsPath                          string
}

func (d *Download) hasEnded() bool { return d.Path != "" || d.Failure != "" }

func (d *Download) isRunning() bool { return !d.hasEnded() && d.personsPath == "" }

// finish sets the outcome, unless there is one.
func (d *Download) finish(path, failure string) {
	if !d.hasEnded() {
		d.Path = path
		d.Failure = failure
	}
}

func (c *Context) downloadLocked(id string) *Download {
	for _, d := range c.downloads {
		if d.ID == id {
			return d
		}
	}
	return nil
}

// Downloads returns the newest downloads that the agent may know of, oldest first.
func (c *Context) Downloads() (all []Download) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range c.downloads {
		if !d.awaitsHandback {
			all = append(all, *d)
		}
	}
	return all
}

// cancelDownloadLocked tells the browser to stop a download, and reports whether it was still running.
func (c *Context) cancelDownloadLocked(d *Download) bool {
	isRunning := !d.hasEnded() && !d.hasArrived && d.partition.connection != nil
	if isRunning {
		d.partition.connection.pages.CancelDownload(d.ID)
	}
	return isRunning
}

// abortDownloadLocked stops a download that is running, and tells the agent why.
func (c *Context) abortDownloadLocked(d *Download, why string) {
	if c.cancelDownloadLocked(d) {
		c.failDownloadLocked(d, why)
	}
}

func (c *Context) failDownloadLocked(d *Download, why string) {
	if !d.hasEnded() {
		d.finish("", why)
		if !d.awaitsHandback { // a person sees the failure in the panel
			c.addNoticeLocked(noticef("The download of %s failed: %s.", textutil.Quote(d.Name), why))
			c.observeDownloadLocked(d)
		}
	}
}

func (c *Context) observeDownloadLocked(d *Download) {
	if c.options.Observer != nil {
		c.options.Observer.DownloadEnded(*d)
	}
}

// awaitNewDownloads gives downloads that have just begun a moment to end. If one is expected, it first
// waits for that one to begin, and adds a notice if it is still running afterwards.
func (t *Tab) awaitNewDownloads(call Call, isExpected bool) {
	c := t.context
	isNew := func(d *Download) bool { return time.Since(d.Began) < quickDownloadTime }
	isNewAndRunning := func(d *Download) bool { return isNew(d) && d.isRunning() }
	_, _ = c.waitUntil(call, quickDownloadTime, func() bool { // a notice follows either way
		hasBegun := !isExpected || slices.ContainsFunc(c.downloads, isNew)
		return hasBegun && !slices.ContainsFunc(c.downloads, isNewAndRunning)
	})
	if !isExpected {
		return
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range c.downloads {
		if d.hasEnded() || d.awaitsHandback {
			continue
		}
		later := "A later result will say where it is saved."
		if strings.HasSuffix(strings.ToLower(d.Name), ".pdf") {
			later = "A later result will give its path, for agent.pdf.text(path)."
		}
		running := noticef("A download of %s is running. %s", textutil.Quote(d.Name), later)
		c.addCallNoticeLocked(call, running.while(func() bool { return !d.hasEnded() }))
	}
}

// CancelDownload stops a download, if it is still running.
func (c *Context) CancelDownload(id string) {
	c.update(func() {
		if d := c.downloadLocked(id); d != nil {
			c.abortDownloadLocked(d, "canceled")
		}
	})
}

// AwaitDownload returns a download once it has ended.
func (c *Context) AwaitDownload(ctx context.Context, id string, timeout Timeout) (Download, error) {
	d := locked(c, func() *Download { return c.downloadLocked(id) })
	if d == nil {
		return Download{}, api.Errorf(api.ExecutionError, "that download is no longer known")
	}
	limit := durationOr(timeout, downloadTimeout)
	hasEnded, err := c.waitUntil(ctx, limit, d.hasEnded)
	if err == nil && !hasEnded {
		err = api.Errorf(api.Timeout, "the download of %s has not finished after %s, and goes on",
			textutil.Quote(d.Name), formatDuration(limit))
	}
	return locked(c, func() Download { return *d }), err
}

type downloadMediaParams struct {
	// At, if set, chooses the element in place of the locator.
	At *Point `json:"at"`
}

var opDownloadMedia = injected.NewElementOp[downloadMediaParams, injected.None]("downloadMedia")

// DownloadMedia downloads what an element links to or shows. The element is the one at a point or, if
// at is nil, the query's.
func (t *Tab) DownloadMedia(call Call, q Query, at *Point) (Download, error) {
	c := t.context
	began := time.Now()
	if _, err := RunOnElement(call, t, q, "download", opDownloadMedia, downloadMediaParams{at}); err != nil {
		return Download{}, err
	}
	var id string
	limit := durationOr(q.Timeout, waitTimeout)
	hasBegun, err := c.waitUntil(call, limit, func() bool {
		if last := len(c.downloads) - 1; last >= 0 && c.downloads[last].Began.After(began) {
			id = c.downloads[last].ID
		}
		return id != ""
	})
	if err == nil && !hasBegun {
		err = api.Errorf(api.Timeout, "no download began within %s", formatDuration(limit))
	}
	if err != nil {
		return Download{}, uncertain(err)
	}
	return c.AwaitDownload(call, id, q.Timeout)
}
