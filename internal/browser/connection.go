package browser

import (
	"errors"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// A connection is a Context's use of one running browser. A new one replaces it if that browser goes.
// It implements driver.ContextEvents.
type connection struct {
	Lease
	context *Context
	pages   driver.Context
	// claimedOpeners has the claimed tabs whose popups are being attached. context.mu guards it.
	claimedOpeners map[driver.PageID]bool
}

func (conn *connection) isLost() bool { return isClosed(conn.Browser.Done()) }

// connect returns the context's connection, after acquiring a browser if it has none.
func (c *Context) connect(call Call) (*connection, error) {
	unlock, err := c.connecting.Lock(call)
	if err != nil {
		return nil, err
	}
	defer unlock()

	c.lockAndCheckConnection()
	conn := c.connection
	c.mu.Unlock()
	if conn != nil {
		return conn, nil
	}

	lease, err := c.options.Acquire(call, c)
	if err != nil {
		return nil, err
	}
	conn = &connection{Lease: lease, context: c, claimedOpeners: map[driver.PageID]bool{}}
	conn.pages, err = lease.Browser.NewContext(call, driver.ContextOptions{
		Session:       c.options.Session,
		InProfile:     lease.InProfile,
		Proxy:         lease.Proxy,
		HidePasswords: c.options.Managed,
		Events:        conn,
	})
	if err != nil {
		lease.Release()
		return nil, err
	}
	c.update(func() { c.connection = conn })
	c.tasks.Go(conn.closeWhenDone)
	c.reattachTabs(call, conn)
	return conn, nil
}

// closeWhenDone releases the browser when it has gone, or when the session closes.
func (conn *connection) closeWhenDone() {
	defer conn.Release()
	c := conn.context
	var keep []driver.Page
	select {
	case <-conn.Browser.Done():
		c.update(c.checkConnectionLocked)
	case <-c.life.Done():
		c.update(func() {
			c.checkConnectionLocked()
			for _, t := range c.tabs {
				if t.outlastsSessionLocked() {
					keep = append(keep, t.page)
				}
			}
			c.dropConnectionLocked()
		})
	}
	conn.pages.Close(keep)
}

// lockAndCheckConnection takes the mutex, and makes sure that the state does not show the tabs of a
// browser that has just gone.
func (c *Context) lockAndCheckConnection() {
	c.mu.Lock()
	c.checkConnectionLocked()
}

// checkConnectionLocked forgets a browser that has gone, and tells the agent what went with it.
func (c *Context) checkConnectionLocked() {
	conn := c.connection
	if conn == nil || !conn.isLost() {
		return
	}
	if !c.Kind.IsOurs() {
		c.disconnectedTabs = append(c.disconnectedTabs, c.tabs...)
		if c.selected != nil {
			c.selected.wasSelected = true
		}
	} else if len(c.tabs) > 0 {
		what, lost := "crashed", "logins and refs"
		if errors.Is(conn.Browser.LossError(), driver.ErrBrowserFrozen) {
			what = "froze"
		}
		if conn.InProfile {
			lost = "refs"
		}
		c.addNoticeLocked(noticef(
			"The browser %s, and a new one replaces it. Its %s are gone, and so are its tabs, which were at: %s",
			what, lost, c.tabURLsLocked()))
	}
	c.dropConnectionLocked()
	c.generation++
}

func (c *Context) tabURLsLocked() string {
	var urls []string
	for _, t := range c.tabs {
		urls = append(urls, shortURL(t.main.url))
	}
	return strings.Join(urls, " , ")
}

func (c *Context) dropConnectionLocked() {
	for _, t := range slices.Clone(c.tabs) {
		t.removeLocked(t.browser.LossError())
	}
	for _, d := range c.downloads {
		c.cancelDownloadLocked(d) // a browser that other sessions share would go on with it
		d.finish("", "the browser closed")
	}
	c.connection = nil
}

// update is Context.update, but does nothing once the connection has been replaced.
func (conn *connection) update(change func()) {
	conn.context.update(func() {
		if conn.context.connection == conn {
			change()
		}
	})
}

// LastAction implements driver.ContextEvents.
func (conn *connection) LastAction() (at time.Time, byPerson bool) {
	if nanoseconds := conn.context.lastAction.Load(); nanoseconds != 0 {
		at = time.Unix(0, nanoseconds)
	}
	return at, conn.context.isPaused()
}

var errNetworkLost = api.Errorf(api.BackendUnavailable,
	"the browser's network process crashed, and this tab had to be closed. Open the page again in a new cell")

// NetworkLost implements driver.ContextEvents.
func (conn *connection) NetworkLost() {
	c := conn.context
	conn.update(func() {
		urls := c.tabURLsLocked()
		for _, t := range slices.Clone(c.tabs) {
			t.removeLocked(errNetworkLost)
		}
		for _, d := range c.downloads {
			c.abortDownloadLocked(d, networkCrashed)
		}
		c.addNoticeLocked(noticef("The browser's network process crashed. "+
			"This session's logins and refs are gone, and so are its tabs, which were at: %s", urls))
	})
}

// Version starts the browser if it must, and returns its version.
func (c *Context) Version(call Call) (string, error) {
	conn, err := c.connect(call)
	if err != nil {
		return "", err
	}
	return conn.Browser.Version(), nil
}
