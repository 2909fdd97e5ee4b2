package browser

import (
	"errors"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// A connection is a Partition's use of one running browser. A new one replaces it if that browser goes.
// It implements driver.ContextEvents.
type connection struct {
	Lease
	context   *Context
	partition *Partition
	pages     driver.Context
	// claimedOpeners has the claimed tabs whose popups are being attached. context.mu guards it.
	claimedOpeners map[driver.PageID]bool
}

func (conn *connection) isLost() bool { return isClosed(conn.Browser.Done()) }

func (conn *connection) isCurrentLocked() bool { return conn.partition.connection == conn }

// connect returns the default Partition's connection, after acquiring a browser if it has none.
func (c *Context) connect(call Call) (*connection, error) { return c.defaultPartition.connect(call) }

// connect returns the Partition's connection, after making one if it has none.
func (p *Partition) connect(call Call) (*connection, error) {
	c := p.context
	acquire := func() (Lease, error) { return c.options.Acquire(call, c) }
	if !p.isDefault() {
		shared, err := c.connect(call)
		if err != nil {
			return nil, err
		}
		acquire = shared.leaseForAnotherPartition
	}
	unlock, err := c.connecting.Lock(call)
	if err != nil {
		return nil, err
	}
	defer unlock()

	c.lockAndCheckConnection()
	conn := p.connection
	c.mu.Unlock()
	if conn != nil {
		return conn, nil
	}
	if p.life.Err() != nil {
		return nil, errPartitionClosed
	}

	lease, err := acquire()
	if err != nil {
		return nil, err
	}
	conn = &connection{Lease: lease, context: c, partition: p, claimedOpeners: map[driver.PageID]bool{}}
	if err := conn.open(call); err != nil {
		lease.Release()
		return nil, err
	}
	c.update(func() { p.connection = conn })
	c.tasks.Go(conn.closeWhenDone)
	c.reattachTabs(call, conn)
	return conn, nil
}

func (conn *connection) leaseForAnotherPartition() (Lease, error) {
	if conn.StartProxy == nil {
		return Lease{}, api.Errorf(
			api.CapabilityUnsupported,
			"only a browser that wheelhouse started can have a second context",
		)
	}
	proxy, stop, err := conn.StartProxy()
	return Lease{Browser: conn.Browser, Proxy: proxy, Release: stop}, err
}

// open makes the driver's context, and gives it the Partition's permissions and starting state.
func (conn *connection) open(call Call) (err error) {
	c, p := conn.context, conn.partition
	conn.pages, err = conn.Browser.NewContext(call, driver.ContextOptions{
		Session:       c.options.Session,
		InProfile:     conn.InProfile,
		Proxy:         conn.Proxy,
		HidePasswords: c.options.Managed,
		Events:        conn,
		Reviewer:      c.reviewer(),
	})
	if err != nil || !c.Kind.IsOurs() {
		return err
	}
	if permissions := locked(c, p.permissionsLocked); len(permissions) > 0 {
		err = conn.pages.SetPermissions(call, permissions)
	}
	if state := locked(c, func() *StorageState { return p.startingState }); state != nil && err == nil {
		err = conn.loadState(call, state)
	}
	if err != nil {
		conn.pages.Close(nil)
	}
	return err
}

// closeWhenDone releases the browser when it has gone, or when the Partition or the session closes.
func (conn *connection) closeWhenDone() {
	defer conn.Release()
	c, p := conn.context, conn.partition
	var keep []driver.Page
	select {
	case <-conn.Browser.Done():
		c.update(c.checkConnectionLocked)
	case <-p.life.Done():
		c.update(func() {
			c.checkConnectionLocked()
			for _, t := range p.tabsLocked() {
				if t.outlastsSessionLocked() {
					keep = append(keep, t.page)
				}
			}
			p.dropConnectionLocked()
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
	conn := c.defaultPartition.connection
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
			what, lost, urlsOfLocked(c.tabs)))
	}
	for _, p := range c.partitions {
		p.dropConnectionLocked()
	}
	c.generation++
}

func urlsOfLocked(tabs []*Tab) string {
	var urls []string
	for _, t := range tabs {
		urls = append(urls, shortURL(t.main.url))
	}
	return strings.Join(urls, " , ")
}

func (p *Partition) dropConnectionLocked() {
	c := p.context
	for _, t := range p.tabsLocked() {
		t.removeLocked(t.browser.LossError())
	}
	for _, d := range c.downloads {
		if d.partition == p {
			c.cancelDownloadLocked(d) // a browser that other sessions share would go on with it
			d.finish("", "the browser closed")
		}
	}
	p.connection = nil
}

// update is Context.update, but does nothing once the connection has been replaced.
func (conn *connection) update(change func()) {
	conn.context.update(func() {
		if conn.isCurrentLocked() {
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
		tabs := conn.partition.tabsLocked()
		urls := urlsOfLocked(tabs)
		for _, t := range tabs {
			t.removeLocked(errNetworkLost)
		}
		for _, d := range c.downloads {
			if d.partition == conn.partition {
				c.abortDownloadLocked(d, networkCrashed)
			}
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
