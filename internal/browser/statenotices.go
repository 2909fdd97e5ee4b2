package browser

// This file words the notices of a tab's states. Each looks at the tab again when the result is
// made: see pendingNotice.

import (
	"fmt"
	"slices"

	protocol "github.com/chromedp/cdproto/cdp"

	"wheelhouse/internal/api"
)

// showsLocked reports whether a frame of a working tab still has the document of that navigation.
func (t *Tab) showsLocked(f *frame, loader protocol.LoaderID) bool {
	return t.gone == nil && !t.crashed && !f.detached && f.document.loader == loader
}

func (t *Tab) popupNoticeLocked() string {
	opened := fmt.Sprintf("Tab %s opened tab %s at %s.", t.opener.ID, t.ID, clip(t.destination(), 300))
	if t.context.selected == t {
		return opened + " It is selected."
	}
	return fmt.Sprintf("%s It is not selected: use await browser.tabs.get('%s')", opened, t.ID)
}

// addTabLostNoticeLocked adds a notice that holds until the tab is claimed or connected again.
func (c *Context) addTabLostNoticeLocked(id string, format string, args ...any) {
	isLost := func() bool { return !slices.ContainsFunc(c.tabs, func(t *Tab) bool { return t.ID == id }) }
	c.addNoticeWhileLocked(isLost, format, args...)
}

// addLoadingNoticeLocked reports a frame that has not reached the load state that a call waited for.
func (t *Tab) addLoadingNoticeLocked(f *frame, state string) {
	asked := f.asked
	t.context.addStateNoticeLocked(noticeKey{"loading", f}, func() string {
		wanted := state
		if f.asked != asked { // nobody has waited for that state of a later page
			wanted = "domcontentloaded"
		}
		switch {
		case t.gone != nil || t.crashed || f.detached:
			return ""
		case f.leaving():
			return fmt.Sprintf("Tab %s is still loading %s, whose server has not answered. "+
				"Do not repeat the action: wait with page.waitForLoadState().", t.ID, clip(f.pending.url, 300))
		case f.asked == asked && t.loadFailure(f) != nil:
			return fmt.Sprintf("Tab %s %v.", t.ID, t.loadFailure(f))
		case f.failed() || t.reached(f, wanted):
			return ""
		}
		return fmt.Sprintf("Tab %s is still loading %s, but can be used.", t.ID, clip(f.url, 300))
	})
}

// addLoadFailureNoticeLocked reports a navigation that an action began, unless a later try opens the page.
func (t *Tab) addLoadFailureNoticeLocked(f *frame, failure error) {
	address := f.url
	isUnopened := func() bool { return f.url != address || f.document.errorPage }
	t.context.addNoticeWhileLocked(isUnopened, "The action was done, but tab %s %v.", t.ID, failure)
}

// addBusyNotice reports a frame that has not answered since an action, unless it has by the result.
func (t *Tab) addBusyNotice(f *frame) {
	t.context.update(func() {
		answered := t.barrier(f.session)
		loader := f.document.loader
		isBusy := func() bool { return t.showsLocked(f, loader) && !isClosed(answered) }
		t.context.addNoticeWhileLocked(isBusy, "Tab %s is not responding since the last action.", t.ID)
	})
}

// actionCounts counts what has been done to a tab.
type actionCounts struct{ all, fills int }

// A filledField is a field, by its number in the page script.
type filledField struct {
	world  *realm
	number int
}

// noteFill is called after each fill, with how the field differs from what was given, or with "".
// Filling the field again withdraws the notice, unless a click or a key came between: that may have
// submitted the wrong value.
func (t *Tab) noteFill(world *realm, number int, differs string) {
	c := t.context
	c.mu.Lock()
	defer c.mu.Unlock()
	t.counts.fills++
	otherActions := t.counts.all - t.counts.fills
	key := noticeKey{fmt.Sprint("fill after ", otherActions), filledField{world, number}}
	if differs == "" {
		c.notices = slices.DeleteFunc(c.notices, func(n pendingNotice) bool { return n.key == key })
		return
	}
	text := fmt.Sprintf("After fill, %s.", world.expand(differs))
	c.addStateNoticeLocked(key, func() string {
		if t.counts.all-t.counts.fills != otherActions {
			return text + " That was before the cell's later actions."
		}
		return text
	})
}

// scriptPickerAdvice is about the File System Access API, whose pickers have no input element. CDP
// can only cancel them.
const scriptPickerAdvice = "showOpenFilePicker(), showSaveFilePicker() or showDirectoryPicker(), " +
	"which wheelhouse cannot answer, so the page was told that the user cancelled. " +
	"Look for another way that the page offers, such as a file input or a download link"

var errScriptPicker = api.Errorf(api.CapabilityUnsupported, "no file was given: the page called %s", scriptPickerAdvice)

// addChooserNoticeLocked reports the file picker that the page has just asked for.
func (t *Tab) addChooserNoticeLocked(picker *chooser) {
	if picker.input == 0 {
		t.context.notice("Tab %s called %s.", t.ID, scriptPickerAdvice)
		return
	}
	loader := picker.frame.document.loader
	isWaiting := func() bool { return t.chooser == picker && !picker.answered && t.showsLocked(picker.frame, loader) }
	t.context.addNoticeWhileLocked(isWaiting,
		"Tab %s asked for a file. Give one with: await (await page.fileChooser()).setFiles(path)", t.ID)
}

// noteFilesGiven records that an input of a frame got files, through its picker or directly.
func (t *Tab) noteFilesGiven(f *frame) {
	t.context.update(func() {
		if t.chooser != nil && t.chooser.frame == f {
			t.chooser.answered = true
		}
	})
}
