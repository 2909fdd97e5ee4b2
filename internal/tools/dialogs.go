package tools

import (
	"fmt"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/task"
)

// maxReportedDialogs bounds the dialogs that one result reports.
const maxReportedDialogs = 10

// A dialogDismisser answers every dialog while a tool runs, because the tools have no way to answer
// one. A dialog that asks whether to leave the page is accepted, since leaving is what was asked for.
type dialogDismisser struct {
	request      *command.Request
	subscription browser.Subscription
	// opened has a value when a dialog may have opened.
	opened  chan struct{}
	stopped chan struct{}
	loop    task.Group
	// texts has what the dialogs said. Only one goroutine at a time uses it.
	texts []string
}

func startDismissingDialogs(r *command.Request) *dialogDismisser {
	d := &dialogDismisser{request: r, opened: make(chan struct{}, 1), stopped: make(chan struct{})}
	d.subscription = r.Browsers.Subscribe(func(browser.Event) bool {
		select {
		case d.opened <- struct{}{}:
		default:
		}
		return true
	})
	d.subscription.Listen("", "dialog", browser.Handling)
	d.dismissOpenDialogs()
	d.loop.Go(func() {
		for {
			select {
			case <-d.opened:
				d.dismissOpenDialogs()
			case <-d.stopped:
				return
			}
		}
	})
	return d
}

func (d *dialogDismisser) dismissOpenDialogs() {
	for _, tab := range d.request.Browsers.Shown().AgentTabs() {
		dialog := tab.Dialog()
		if dialog == nil {
			continue
		}
		answer := command.AnswerDialogParams{ID: dialog.ID, Accept: dialog.Type == "beforeunload"}
		_, err := command.AnswerDialog.RunWithin(d.request, command.OnTab(tab), answer)
		if err == nil && len(d.texts) < maxReportedDialogs {
			d.texts = append(d.texts, fmt.Sprintf("%s: %.1000s", dialog.Type, dialog.Message))
		}
	}
}

// stop returns what the dialogs said.
func (d *dialogDismisser) stop() []string {
	close(d.stopped)
	d.loop.Wait()
	d.dismissOpenDialogs()
	d.subscription.Close()
	return d.texts
}
