package takeover

import (
	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/tools"
)

// This file has the inputs that carry a clipboard between a person's own machine and the session.

const plainText = "text/plain"

// pasteArguments have the text of each MIME type or, for an image, its base64.
type pasteArguments struct {
	Items map[string]string `json:"items"`
	// Shift adds that key to Control+V on the desktop, as a terminal needs.
	Shift bool `json:"shift,omitzero"`
}

// paste gives the page a real paste event.
func (r *Remote) paste(request *command.Request, a pasteArguments) (*tools.Ack, error) {
	request.Browsers.SetPersonsClipboard(a.Items)
	return tools.OnActiveTab(
		r.options.Tools,
		request,
		command.Keyboard,
		browser.KeyAction{Kind: "press", Text: "ControlOrMeta+v"},
	)
}

func readClipboard(request *command.Request, _ command.None) (*InputResult, error) {
	return &InputResult{Clipboard: request.Browsers.PersonsClipboard()}, nil
}

func pasteOnDesktop(request *command.Request, a pasteArguments) (command.None, error) {
	if a.Items[plainText] == "" {
		return command.None{}, command.Invalid("only text can be pasted on the desktop")
	}
	return command.None{}, request.Desktop.UseScreen(request.Ctx, true, func(screen *desktop.Screen) error {
		_, err := desktop.Ask(screen, link.Paste, link.Clip{Text: a.Items[plainText], WithShift: a.Shift})
		if api.HasCode(err, api.AppTimeout) {
			return api.Errorf(
				api.AppTimeout,
				"Nothing took the paste. Click a text field first. In a terminal, hold Shift too",
			)
		}
		return err
	})
}

func readDesktopClipboard(request *command.Request, _ command.None) (*InputResult, error) {
	var text string
	err := request.Desktop.UseScreen(request.Ctx, false, func(screen *desktop.Screen) (err error) {
		text, err = desktop.Ask(screen, link.Clipboard, link.None{})
		return err
	})
	return &InputResult{Clipboard: map[string]string{plainText: text}}, err
}
