package driver

import (
	"errors"
	"time"

	"wheelhouse/internal/api"
)

// BrowserTimeout is how long the browser's main process has to answer a command.
const BrowserTimeout = 20 * time.Second

// Errors that the page model tells apart. A model reads them, so each says what to do next.
// A command that the browser refuses for any other reason fails with the code api.CommandFailed.
var (
	// ErrNavigated says that a command's document went away. Most callers try again.
	ErrNavigated = api.Errorf(api.ExecutionError,
		"the page navigated before the call finished. Wait for the new page, then try again")
	// ErrTooLarge says that a command was never sent, because of its size.
	ErrTooLarge = api.Errorf(api.InvalidArgument,
		"nothing was sent to the page: the call is over the limit of 60 MiB for one message to the browser. "+
			"Send the data in parts, or give a file's path to setInputFiles()")

	// ErrBrowserCrashed and ErrBrowserFrozen report the end of a browser of ours.
	ErrBrowserCrashed = api.Errorf(api.BackendUnavailable,
		"the browser crashed, and this tab went with it. Open the page again in a new cell")
	ErrBrowserFrozen = api.Errorf(api.BackendUnavailable,
		"the browser froze, so it was ended, and this tab went with it. "+
			"Open the page again in a new cell, which starts a new browser")
	// ErrConnectionLost reports the end of the connection to a browser that is not ours.
	ErrConnectionLost = &api.Error{
		Code:      api.BackendUnavailable,
		Uncertain: true,
		Message: "the connection to the browser was lost. " +
			"The next cell connects again, and has this tab if it is still open",
	}
	// ErrBrowserStuck says that the browser did not answer within BrowserTimeout.
	ErrBrowserStuck = api.Errorf(api.BackendUnavailable,
		"the browser is not responding. Try again; if that fails too, run `wheelhouse stop`")
)

// ErrPageTaken is the error of Context.AttachPage for a page that another Context drives.
var ErrPageTaken = errors.New("another session has the tab")
