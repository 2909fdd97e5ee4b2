package browser

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	protocol "github.com/chromedp/cdproto/cdp"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/task"
)

const (
	maxActiveDownloads = 20
	keptDownloads      = 200
	// downloadGrace is how long a call that began a download waits, so that a small one is in its own result.
	downloadGrace = time.Second
	downloadLimit = 120 * time.Second
	// managedDownloadLimit is how long one may take under the managed policy.
	managedDownloadLimit = 60 * time.Second
)

// A Download is a file that a page sent to be saved.
type Download struct {
	ID   string `json:"id"`
	URL  string `json:"url"`
	Name string `json:"suggestedFilename"`
	// When it has ended, Path is in the session's folder, or Failure says why not.
	Path    string `json:"path,omitempty"`
	Failure string `json:"failure,omitempty"`

	// These are known once it has a Path.
	Size   int64     `json:"-"`
	SHA256 string    `json:"-"`
	Began  time.Time `json:"-"`

	received bool // the browser is done with it
}

func (d *Download) ended() bool { return d.Path != "" || d.Failure != "" }

func (d *Download) finish(path, failure string) {
	if !d.ended() {
		d.Path, d.Failure = path, failure
	}
}

func (c *Context) download(id string) *Download {
	if i := slices.IndexFunc(c.downloads, func(d *Download) bool { return d.ID == id }); i >= 0 {
		return c.downloads[i]
	}
	return nil
}

func (c *Context) activeDownloads() (count int) {
	for _, d := range c.downloads {
		if !d.ended() {
			count++
		}
	}
	return count
}

func (b *Browser) watchDownloads() {
	cdp.On(b.root, cdpbrowser.DownloadWillBegin, func(e *cdpbrowser.EventDownloadWillBegin) {
		var taken bool
		b.each(func(c *Context) { taken = c.downloadBegan(e) || taken })
		if !taken {
			b.strays[e.GUID] = e.SuggestedFilename
		}
	})
	cdp.On(b.root, cdpbrowser.DownloadProgress, func(e *cdpbrowser.EventDownloadProgress) {
		b.each(func(c *Context) { c.downloadProgressed(e) })
		if name, isStray := b.strays[e.GUID]; isStray && e.State != "inProgress" {
			path := filepath.Join(b.Downloads, filepath.Base(e.GUID))
			delete(b.strays, e.GUID)
			if e.State == "completed" && b.Deliver != nil {
				task.Go(func() { b.Deliver(name, path) })
			} else if b.Kind.IsOurs() {
				_ = os.Remove(path) // there may be none
			}
		}
	})
}

// pageDownloadWillBegin is all that a browser which is not ours says of a download, unless we changed where all of the person's go.
var pageDownloadWillBegin = protocol.Event[cdpbrowser.EventDownloadWillBegin]{Method: "Page.downloadWillBegin"}

func (c *Context) downloadBegan(e *cdpbrowser.EventDownloadWillBegin) (isOurs bool) {
	i := slices.IndexFunc(c.tabs, func(t *Tab) bool { return t.frames[e.FrameID] != nil })
	if i < 0 {
		return false
	}
	t := c.tabs[i]
	t.frames[e.FrameID].pending = nil
	d := &Download{ID: e.GUID, URL: clip(e.URL, maxURLBytes), Name: clip(e.SuggestedFilename, 1000), Began: time.Now()}
	if len(c.downloads) >= keptDownloads {
		oldest := max(0, slices.IndexFunc(c.downloads, (*Download).ended))
		if c.options.Managed { // nothing would remove it when the session closes
			_ = os.Remove(c.downloads[oldest].Path)
		}
		c.downloads = slices.Delete(c.downloads, oldest, oldest+1)
	}
	c.downloads = append(c.downloads, d)
	// A link that opens its file in a new tab leaves that tab blank, and the download is its opener's.
	if t.opener != nil && t.main.url == blank && t.main.document.loader == "" {
		t.closing, t.announced = true, true
		empty := t
		c.tasks.Go(func() { _ = empty.Close(c.life) }) // the browser may close it first
		t = t.opener
	}
	t.emit("download", *d)
	if !c.Kind.IsOurs() {
		d.finish("", "it went to that browser's own downloads, which cannot be read from here")
		c.notice(
			"A download of %s began. It goes to that browser's own downloads, which cannot be read from here.",
			quote(d.Name),
		)
	} else if c.activeDownloads() > maxActiveDownloads {
		c.abort(d, fmt.Sprintf("%d downloads were already running", maxActiveDownloads))
	} else {
		c.watchNetworkProcessLocked(d)
		if c.options.Managed {
			c.tasks.Go(func() { c.limitDownloadTime(d) })
		}
	}
	return true
}

// limitDownloadTime aborts a download that takes longer than the managed policy allows.
func (c *Context) limitDownloadTime(d *Download) {
	if ended, _ := c.until(c.life, managedDownloadLimit, d.ended); !ended {
		c.update(func() { c.abort(d, "it took over "+seconds(managedDownloadLimit)) })
	}
}

// cancel reports whether the download was still running.
func (c *Context) cancel(d *Download) bool {
	running := !d.ended() && !d.received && c.browser != nil
	if running {
		cdp.Send(
			c.browser.root,
			cdpbrowser.CancelDownload,
			cdpbrowser.CancelDownloadParams{GUID: d.ID, BrowserContextID: c.id},
		).Forget()
	}
	return running
}

func (c *Context) abort(d *Download, why string) {
	if c.cancel(d) {
		c.downloadFailed(d, why)
	}
}

func (c *Context) downloadFailed(d *Download, why string) {
	if !d.ended() {
		d.finish("", why)
		c.notice("The download of %s failed: %s.", quote(d.Name), why)
	}
}

func (c *Context) downloadProgressed(e *cdpbrowser.EventDownloadProgress) {
	d := c.download(e.GUID)
	if d == nil || d.received || c.browser == nil {
		return
	}
	if limit := c.options.MaxFileBytes; int64(max(e.TotalBytes, e.ReceivedBytes)) > limit {
		c.abort(d, fmt.Sprintf("it is over the limit of %d bytes (maxFileBytes in config.json)", limit))
	}
	switch e.State {
	case "canceled":
		c.downloadFailed(d, "the connection broke, or the server refused it")
	case "completed":
		d.received = true
		wanted, from := !d.ended(), filepath.Join(c.browser.Downloads, filepath.Base(d.ID))
		c.tasks.Go(func() {
			defer os.Remove(from)
			// In the session's folder a cell could read it, so a person's download waits for the handback.
			if free, _ := c.until(c.life, 8*forever, func() bool { return !c.paused }); wanted && free {
				c.keepDownload(d, from)
			}
		})
	}
}

func (c *Context) keepDownload(d *Download, from string) {
	var path string
	var size int64
	var isPDF bool
	sum := sha256.New()
	file, err := os.Open(from)
	if err == nil {
		defer file.Close()
		path, err = c.options.Keep(d.Name, io.TeeReader(file, sum))
		size, _ = file.Seek(0, io.SeekCurrent) // a plain file can always say
		isPDF = startsAsPDF(file)
	}
	c.update(func() {
		if err != nil {
			c.downloadFailed(d, err.Error())
			return
		}
		d.finish(path, "")
		d.Size, d.SHA256 = size, fmt.Sprintf("%x", sum.Sum(nil))
		c.addDownloadedNoticeLocked(path, isPDF)
	})
}

// awaitDownloads gives downloads that have just begun a moment to end. If one is
// expected, it first waits for that to begin.
func (t *Tab) awaitDownloads(ctx context.Context, expected bool) {
	c := t.context
	recent := func(d *Download) bool { return time.Since(d.Began) < downloadGrace }
	running := func(d *Download) bool { return !d.ended() && recent(d) }
	_, _ = c.until(ctx, downloadGrace, func() bool { // a notice follows either way
		return !slices.ContainsFunc(c.downloads, running) && (!expected || slices.ContainsFunc(c.downloads, recent))
	})
	c.update(func() {
		for _, d := range c.downloads {
			if expected && !d.ended() {
				c.addDownloadingNoticeLocked(d)
			}
		}
	})
}

// Downloads returns the newest downloads, oldest first.
func (c *Context) Downloads() []Download {
	return locked(c, func() (all []Download) {
		for _, d := range c.downloads {
			all = append(all, *d)
		}
		return all
	})
}

// AwaitDownload returns a download once it has ended, after cancelling it if asked to.
func (c *Context) AwaitDownload(ctx context.Context, id string, cancel bool, timeout Timeout) (Download, error) {
	d := locked(c, func() *Download { return c.download(id) })
	if d == nil {
		return Download{}, api.Errorf(api.ExecutionError, "that download is no longer known")
	}
	if cancel {
		c.update(func() { c.abort(d, "canceled") })
	}
	limit := limitOf(timeout, downloadLimit)
	ended, err := c.until(ctx, limit, d.ended)
	if err == nil && !ended {
		err = api.Errorf(
			api.Timeout,
			"the download of %s has not finished after %s, and goes on",
			quote(d.Name),
			seconds(limit),
		)
	}
	return locked(c, func() Download { return *d }), err
}

// DownloadMedia downloads what an element links to or shows: the query's, or the one at a point.
func (t *Tab) DownloadMedia(ctx context.Context, q Query, at *Point) (Download, error) {
	c := t.context
	began := time.Now()
	err := t.retry(ctx, q, "download", func(ctx context.Context, s *spot, _ int) error {
		return s.do(ctx, "downloadMedia", map[string]any{"at": at}, nil)
	})
	if err != nil {
		return Download{}, err
	}
	var id string
	limit := limitOf(q.Timeout, waitTimeout)
	started, err := c.until(ctx, limit, func() bool {
		if last := len(c.downloads) - 1; last >= 0 && c.downloads[last].Began.After(began) {
			id = c.downloads[last].ID
		}
		return id != ""
	})
	if err == nil && !started {
		err = api.Errorf(api.Timeout, "no download began within %s", seconds(limit))
	}
	if err != nil {
		return Download{}, uncertain(err)
	}
	return c.AwaitDownload(ctx, id, false, q.Timeout)
}
