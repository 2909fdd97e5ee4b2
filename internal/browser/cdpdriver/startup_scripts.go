package cdpdriver

import (
	"slices"

	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/task"
)

// A sentScript is a driver.StartupScript that a target has been given.
type sentScript struct {
	driver.StartupScript
	// added has the identifier by which the script is removed. It is nil in a worker.
	added *cdp.Reply[cdppage.AddScriptToEvaluateOnNewDocumentResult]
}

// sendScripts makes a target's startup scripts the wanted ones. Chromium runs them in the order of
// their adding, so all those after the first difference are removed, and added again.
// The page's mutex must be held.
func (t *target) sendScripts(wanted []driver.StartupScript) []driver.Pending {
	if !t.hasFrames() {
		wanted = slices.DeleteFunc(slices.Clone(wanted), func(s driver.StartupScript) bool { return !s.InWorkers })
	}
	same := 0
	for same < min(len(wanted), len(t.scripts)) && wanted[same] == t.scripts[same].StartupScript {
		same++
	}
	if same == len(wanted) && same == len(t.scripts) {
		return nil
	}
	for _, old := range t.scripts[same:] {
		t.removeScript(old)
	}
	t.scripts = t.scripts[:same]
	for _, script := range wanted[same:] {
		t.scripts = append(t.scripts, t.addScript(script))
	}
	// The scripts' own replies must not be forgotten, because they hold the identifiers.
	return []driver.Pending{t.Ping()}
}

func (t *target) addScript(script driver.StartupScript) sentScript {
	if script.IsInstaller {
		cdp.Send(t.session, runtime.AddBinding, runtime.AddBindingParams{Name: injected.BindingFunction}).Forget()
	}
	if !t.hasFrames() {
		cdp.Send(t.session, runtime.Evaluate, runtime.EvaluateParams{Expression: script.Source}).Forget()
		return sentScript{StartupScript: script}
	}
	params := cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: script.Source, RunImmediately: &script.IsInstaller}
	return sentScript{script, cdp.Send(t.session, cdppage.AddScriptToEvaluateOnNewDocument, params)}
}

func (t *target) removeScript(script sentScript) {
	if script.added == nil {
		return
	}
	remove := func() {
		<-script.added.Done() // a command also ends when its target does
		if added, err := script.added.Result(); err == nil {
			params := cdppage.RemoveScriptToEvaluateOnNewDocumentParams(added)
			cdp.Send(t.session, cdppage.RemoveScriptToEvaluateOnNewDocument, params).Forget()
		}
	}
	if isClosed(script.added.Done()) {
		remove()
	} else {
		task.Go(remove)
	}
}
