package browser

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/textutil"
)

// DownloadBegan implements driver.ContextEvents.
func (conn *connection) DownloadBegan(began driver.Download) (isOwn bool) {
	conn.update(func() {
		for _, t := range conn.partition.tabsLocked() {
			if f := t.frames[began.Frame]; f != nil {
				isOwn = true
				f.pending = nil // the navigation has become the download
				t.addDownloadLocked(began)
				return
			}
		}
	})
	return isOwn
}

func (t *Tab) addDownloadLocked(began driver.Download) {
	c := t.context
	d := &Download{
		ID:             began.ID,
		URL:            textutil.Ellipsize(began.URL, maxURLBytes),
		Name:           textutil.Ellipsize(began.SuggestedName, 1000),
		Began:          time.Now(),
		partition:      t.partition,
		TabID:          t.ID,
		awaitsHandback: c.isPaused(),
		isShared:       !c.owesHandback,
	}
	if len(c.downloads) >= maxKeptDownloads {
		c.forgetOldestDownloadLocked()
	}
	c.downloads = append(c.downloads, d)

	// A link that opens its file in a new tab leaves that tab blank. The download is then its opener's.
	source := t
	if t.opener != nil && t.main.url == driver.BlankURL && t.main.document.loader == "" {
		source = t.opener
		d.TabID = source.ID
		t.isClosing = true
		t.isAnnounced = true
		c.tasks.Go(func() { _ = t.Close(c.life) }) // the browser may close it first
	}
	source.emitLocked("download", *d)

	switch {
	case !c.Kind.IsOurs():
		d.finish("", "it went to that browser's own downloads, which cannot be read from here")
		if !d.awaitsHandback {
			c.addNoticeLocked(noticef(
				"A download of %s began. It goes to that browser's own downloads, which cannot be read from here.",
				textutil.Quote(d.Name)))
		}
	case !*cmp.Or(t.partition.options.AcceptDownloads, new(true)):
		c.abortDownloadLocked(d, "the context has acceptDownloads: false")
	case c.countRunningDownloadsLocked() > maxRunningDownloads:
		c.abortDownloadLocked(d, fmt.Sprintf("%d downloads were already running", maxRunningDownloads))
	case c.options.Managed:
		c.tasks.Go(func() { c.limitDownloadTime(d) })
	}
}

func (c *Context) forgetOldestDownloadLocked() {
	oldest := max(0, slices.IndexFunc(c.downloads, (*Download).hasEnded))
	c.discardFilesLocked(c.downloads[oldest]) // nothing else would remove them when the session closes
	c.downloads = slices.Delete(c.downloads, oldest, oldest+1)
}

func (c *Context) countRunningDownloadsLocked() (count int) {
	for _, d := range c.downloads {
		if d.isRunning() {
			count++
		}
	}
	return count
}

// limitDownloadTime aborts a download that takes longer than the managed policy allows.
func (c *Context) limitDownloadTime(d *Download) {
	if hasEnded, _ := c.waitUntil(c.life, managedDownloadTime, func() bool { return !d.isRunning() }); !hasEnded {
		c.update(func() { c.abortDownloadLocked(d, "it took over "+formatDuration(managedDownloadTime)) })
	}
}

// DownloadProgressed implements driver.ContextEvents.
func (conn *connection) DownloadProgressed(progress driver.DownloadProgress) {
	c := conn.context
	conn.update(func() {
		d := c.downloadLocked(progress.ID)
		if d == nil || d.hasArrived {
			return
		}
		if limit := c.options.MaxFileBytes; progress.Bytes > limit {
			c.abortDownloadLocked(
				d,
				fmt.Sprintf("it is over the limit of %d bytes (maxFileBytes in config.json)", limit),
			)
		}
		switch progress.State {
		case driver.DownloadCancelled:
			c.failDownloadLocked(d, "the connection broke, or the server refused it")
		case driver.DownloadStalled:
			c.abortDownloadLocked(d, networkCrashed)
		case driver.DownloadCompleted:
			d.hasArrived = true
			isWanted := !d.hasEnded()
			c.tasks.Go(func() {
				defer os.Remove(progress.Path)
				if isWanted {
					c.saveDownload(d, progress.Path)
				}
			})
		}
	})
}

// saveDownload copies a file from the browser's folder to the session's.
func (c *Context) saveDownload(d *Download, from string) {
	fail := func(err error) { c.update(func() { c.failDownloadLocked(d, err.Error()) }) }
	if locked(c, func() bool { return d.awaitsHandback }) {
		isForAgent, err := c.keepForPerson(d, from)
		if err != nil {
			fail(err)
		}
		if !isForAgent {
			return
		}
	}
	file, err := os.Open(from)
	if err != nil {
		fail(err)
		return
	}
	defer file.Close()
	sum := sha256.New()
	path, err := c.options.SaveFile(d.Name, io.TeeReader(file, sum))
	if err != nil {
		fail(err)
		return
	}
	size, _ := file.Seek(0, io.SeekCurrent) // a plain file can always say

	text := "A download finished, and is saved to " + textutil.Quote(path)
	if startsAsPDF(file) {
		text += fmt.Sprintf("\nIt is a PDF. Read it with: await agent.pdf.text(%s)", textutil.Quote(path))
	}
	isStillThere := func() bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	c.update(func() {
		d.finish(path, "")
		d.Size = size
		d.SHA256 = fmt.Sprintf("%x", sum.Sum(nil))
		c.addNoticeLocked(noticef("%s", text).while(isStillThere))
		c.observeDownloadLocked(d)
	})
}
