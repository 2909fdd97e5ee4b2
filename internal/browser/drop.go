package browser

import (
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// A Drop is files or data that are dragged onto an element from outside the page.
type Drop struct {
	// Data has a text for each MIME type.
	Data     map[string]string `json:"data"`
	Position *Point            `json:"position"`
}

type dropParams struct {
	uploadParams
	Drop
}

var opDrop = injected.NewElementOp[dropParams, injected.None]("dropOn")

// Drop sends the query's element the events of a drop. It fails if the element does not accept one.
func (t *Tab) Drop(call Call, q Query, drop Drop, files []File) error {
	return t.retry(call, q, "drop on", func(call Call, l *resolvedLocator) error {
		call = call.withResponseTimeoutAtLeast(driver.BrowserTimeout)
		// The element is checked first, so that no bytes are sent while it is missing.
		if _, err := runOn(call, l, opAwaitPresence, awaitPresenceParams{Visible: true}); err != nil {
			return err
		}
		upload := uploadParams{t.context.set.NextID("u")}
		defer sendWithoutWaiting(l.executionContext, opDropUpload, upload)
		if err := l.stageFiles(call, upload, files); err != nil {
			return err
		}
		_, err := changeByScript(call, l, opDrop, dropParams{upload, drop})
		return err
	})
}
