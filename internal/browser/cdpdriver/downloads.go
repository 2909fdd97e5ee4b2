package cdpdriver

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	protocol "github.com/chromedp/cdproto/cdp"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/task"
)

// A download is one that is running. Chromium names only its frame, so it is offered to every
// context. If none claims it, it came from one of the user's tabs.
type download struct {
	name string
	// offers has a channel for each context, which is closed when that context has decided.
	offers    []chan struct{}
	isClaimed atomic.Bool
	// ended is closed when the browser has completed or cancelled the download.
	ended chan struct{}
}

// pageDownloadWillBegin is the only event about a download in a browser that is not ours. The other
// events need Browser.setDownloadBehavior, which would move all the user's own downloads too.
var pageDownloadWillBegin = protocol.Event[cdpbrowser.EventDownloadWillBegin]{Method: "Page.downloadWillBegin"}

func convertDownload(e *cdpbrowser.EventDownloadWillBegin) driver.Download {
	return driver.Download{ID: e.GUID, URL: e.URL, SuggestedName: e.SuggestedFilename, Frame: driver.FrameID(e.FrameID)}
}

func (b *Browser) onDownloadBegan(e *cdpbrowser.EventDownloadWillBegin) {
	d := &download{name: e.SuggestedFilename, ended: make(chan struct{})}
	b.downloads[e.GUID] = d
	for _, c := range b.allContexts() {
		decided := make(chan struct{})
		d.offers = append(d.offers, decided)
		c.queue.Post(func() {
			defer close(decided)
			if !c.options.Events.DownloadBegan(convertDownload(e)) {
				return
			}
			d.isClaimed.Store(true)
			if strings.HasPrefix(e.URL, "http") { // a blob or a data URL does not use the network process
				c.watchForStall(e.GUID, d.ended)
			}
		})
	}
}

func (b *Browser) onDownloadProgress(e *cdpbrowser.EventDownloadProgress) {
	progress := driver.DownloadProgress{
		ID:    e.GUID,
		Bytes: int64(max(e.TotalBytes, e.ReceivedBytes)),
		Path:  filepath.Join(b.options.SharedDir, filepath.Base(e.GUID)),
	}
	switch e.State {
	case "completed":
		progress.State = driver.DownloadCompleted
	case "canceled":
		progress.State = driver.DownloadCancelled
	}
	for _, c := range b.allContexts() {
		c.queue.Post(func() { c.options.Events.DownloadProgressed(progress) })
	}

	d := b.downloads[e.GUID]
	if d == nil || progress.State == driver.DownloadRunning {
		return
	}
	delete(b.downloads, e.GUID)
	close(d.ended)
	task.Go(func() { b.finishUserDownload(d, progress) })
}

// finishUserDownload saves or removes the file of a download, if no context has claimed it.
func (b *Browser) finishUserDownload(d *download, progress driver.DownloadProgress) {
	for _, decided := range d.offers {
		<-decided
	}
	switch {
	case d.isClaimed.Load():
	case progress.State == driver.DownloadCompleted && b.options.SaveUserDownload != nil:
		b.options.SaveUserDownload(d.name, progress.Path)
	case b.options.Kind.IsOurs():
		_ = os.Remove(progress.Path) // there may be no file
	}
}

// CancelDownload implements driver.Context.
func (c *browserContext) CancelDownload(id string) {
	params := cdpbrowser.CancelDownloadParams{GUID: id, BrowserContextID: c.currentID()}
	cdp.Send(c.browser.root, cdpbrowser.CancelDownload, params).Forget()
}
