package runner

import (
	"cmp"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
)

// The extension's popup has one switch, with which the user takes over every session that uses their
// browser. This file follows that switch, and shows in the popup what those sessions ask for.

// popupInterval is how often the popup's holds are renewed, and its request is brought up to date.
const popupInterval = 500 * time.Millisecond

func (r *Runner) followPopupUntilStopped() {
	for {
		select {
		case <-r.machine.options.Extension.Changed():
		case <-time.After(popupInterval):
		case <-r.life.Done():
			return
		}
		task.Run(r.followPopup)
	}
}

func (r *Runner) followPopup() {
	popup := r.machine.options.Extension
	isTaken, note := popup.Taken()
	var request string
	var following task.Group
	defer following.Wait()
	for _, s := range r.all() {
		if !slices.Contains(s.Settings().Backends, api.Extension) {
			continue
		}
		request = cmp.Or(request, s.Control.State().Request)
		following.Go(func() {
			if handedBack := s.FollowExtensionPopup(isTaken, note); handedBack {
				r.afterHandback(s)
			}
		})
	}
	popup.Show(request)
}
