package browser

import (
	"cmp"
	"os"
	"slices"
	"time"

	"wheelhouse/internal/api"
)

// This file describes downloads to the panel, and keeps a person's own downloads from the agent until a handback.

const (
	// maxHandbackWait is how long a finished download waits for a person to hand control back.
	maxHandbackWait = 8 * 24 * time.Hour
	// maxViewedDownloads bounds the downloads that a viewer is told of, besides those that await a handback.
	maxViewedDownloads = 10
)

// keepForPerson saves a person's download where no cell can read it. It then waits for the handback, and
// reports whether the agent gets the file too.
func (c *Context) keepForPerson(d *Download, from string) (isForAgent bool, err error) {
	file, err := os.Open(from)
	if err != nil {
		return false, err
	}
	path, err := c.options.SavePersonsFile(d.Name, file)
	file.Close()
	if err != nil {
		return false, err
	}
	c.update(func() { d.personsPath = path })
	isOver, _ := c.waitUntil(
		c.life,
		maxHandbackWait,
		func() bool { return d.isWithheld || d.isShared && !c.isPaused() },
	)
	c.update(func() {
		isForAgent = isOver && !d.isWithheld
		d.awaitsHandback = !isForAgent
	})
	return isForAgent, nil
}

// ShareDownloads gives the agent each download of a person's, once it has control again, except those for
// which isWithheld reports true. The path is empty while the download is running.
func (c *Context) ShareDownloads(isWithheld func(id, path string) bool) {
	c.update(func() {
		c.owesHandback = false
		for _, d := range c.downloads {
			d.isWithheld = d.isWithheld || d.awaitsHandback && isWithheld(d.ID, d.personsPath)
			d.isShared = d.awaitsHandback && !d.isWithheld
		}
	})
}

// DownloadViews describes the newest downloads to a person. idOf returns the id of a file.
func (c *Context) DownloadViews(idOf func(path string) string) []api.DownloadView {
	return locked(c, func() []api.DownloadView { return c.downloadViewsLocked(idOf) })
}

func (c *Context) downloadViewsLocked(idOf func(path string) string) (views []api.DownloadView) {
	for i, d := range c.downloads {
		view := api.DownloadView{ID: d.ID, Name: d.Name, Failure: d.Failure}
		view.AwaitsHandback = d.awaitsHandback && !d.isWithheld && d.Failure == ""
		if path := cmp.Or(d.personsPath, d.Path); path != "" {
			view.FileID = idOf(path)
		}
		if view.AwaitsHandback || i >= len(c.downloads)-maxViewedDownloads {
			views = append(views, view)
		}
	}
	return views
}

// DiscardedAtClose returns the paths of the downloads that are removed when the session closes.
func (c *Context) DiscardedAtClose() (paths []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range c.downloads {
		paths = append(paths, c.discardedFilesLocked(d)...)
	}
	return paths
}

func (c *Context) discardedFilesLocked(d *Download) []string {
	if !c.options.DiscardsDownloads {
		return nil
	}
	return slices.DeleteFunc([]string{d.Path, d.personsPath}, func(path string) bool { return path == "" })
}

func (c *Context) discardFilesLocked(d *Download) {
	for _, path := range c.discardedFilesLocked(d) {
		_ = os.Remove(path) // a cell may have moved it
	}
}
