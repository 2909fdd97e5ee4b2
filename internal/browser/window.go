package browser

// IsVisible reports whether a window is open, and not minimised.
func (c *Context) IsVisible(call Call) (bool, error) {
	conn, err := c.connect(call)
	if err != nil {
		return false, err
	}
	return conn.Browser.IsVisible(call)
}

// SetVisible shows the window, opening one if it must, or hides it and any that open later.
func (c *Context) SetVisible(call Call, visible bool) error {
	conn, err := c.connect(call)
	if err != nil {
		return err
	}
	if err := conn.Browser.SetVisible(call, visible); err != nil {
		return err
	}
	if visible && !conn.Browser.HasPages(call) {
		_, err = c.NewTab(call)
	}
	return err
}
