package browser

import (
	"wheelhouse/internal/browser/driver"
)

// A Cookie has the fields of Playwright's cookies.
type Cookie = driver.Cookie

// Cookies returns the session's cookies.
func (c *Context) Cookies(call Call) ([]Cookie, error) {
	conn, err := c.connect(call)
	if err != nil {
		return nil, err
	}
	return conn.pages.Cookies(call)
}

// SetCookies adds cookies. If replace is set, it first removes all the others.
func (c *Context) SetCookies(call Call, cookies []Cookie, replace bool) error {
	conn, err := c.connect(call)
	if err != nil {
		return err
	}
	if replace {
		if err := conn.pages.ClearCookies(call); err != nil {
			return err
		}
	}
	return conn.pages.SetCookies(call, cookies)
}

// RemoveCookies removes some of the cookies that Cookies returned.
func (c *Context) RemoveCookies(call Call, cookies []Cookie) error {
	conn, err := c.connect(call)
	if err != nil {
		return err
	}
	return conn.pages.RemoveCookies(call, cookies)
}
