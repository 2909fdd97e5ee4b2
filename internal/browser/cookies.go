package browser

import (
	"cmp"

	"wheelhouse/internal/browser/driver"
)

// A Cookie has the fields of Playwright's cookies.
type Cookie = driver.Cookie

// Cookies returns the Partition's cookies, as Playwright gives them.
func (p *Partition) Cookies(call Call) ([]Cookie, error) {
	conn, err := p.connect(call)
	if err != nil {
		return nil, err
	}
	found, err := conn.pages.Cookies(call)
	cookies := []Cookie{}
	for _, cookie := range found {
		cookie.SameSite = cmp.Or(cookie.SameSite, "Lax")
		cookies = append(cookies, cookie)
	}
	return cookies, err
}

// SetCookies adds cookies. If replace is set, it first removes all the others.
func (p *Partition) SetCookies(call Call, cookies []Cookie, replace bool) error {
	conn, err := p.connect(call)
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
func (p *Partition) RemoveCookies(call Call, cookies []Cookie) error {
	conn, err := p.connect(call)
	if err != nil {
		return err
	}
	return conn.pages.RemoveCookies(call, cookies)
}
