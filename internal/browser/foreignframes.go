package browser

import (
	"github.com/chromedp/cdproto/inspector"

	"wheelhouse/internal/api"
)

// foreignFrameReason is the reason that our extension gives in Inspector.detached when Chrome has
// ended its debugging of a tab because another extension loaded a frame there.
const foreignFrameReason = "wheelhouse_foreign_frame"

var errForeignFrame = &api.Error{
	Code: api.BackendUnavailable, Uncertain: true,
	Message: "another extension, such as a password manager, put a frame in this page, and Chrome " +
		"then disconnected wheelhouse from the tab. The next call removes that frame and connects " +
		"again. Check whether the last action took effect, and repeat it if not",
}

// watchForeignFrames makes such a tab an orphan, so that the agent's next call attaches to it
// again. Waiting for that call leaves the other extension's menu to a person who is using the tab.
func (t *Tab) watchForeignFrames() {
	c := t.context
	on(c, t.session, inspector.Detached, func(e *inspector.EventDetached) {
		if e.Reason != foreignFrameReason || t.gone != nil {
			return
		}
		t.gone = errForeignFrame
		t.wasSelected = c.selectedTab() == t
		c.orphans = append(c.orphans, t)
		c.targetGone(t.session)
	})
}
