package runner

import (
	"cmp"
	"crypto/rand"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
)

// atOnce has a takeover cancel the agent's command with no wait, since the person's hands are on the page already.
var atOnce = func() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

// followPopup gives the sessions that use the extension to the person, or back, as its popup says, and shows there what they ask for.
func (r *Runner) followPopup() {
	for {
		select {
		case <-r.options.Extension.Changed():
		case <-time.After(time.Second / 2):
		case <-r.life.Done():
			return
		}
		task.Run(r.obeyPopup)
	}
}

func (r *Runner) obeyPopup() {
	taken, note := r.options.Extension.Taken()
	var request string
	var taking task.Group
	defer taking.Wait()
	for _, s := range r.all() {
		if !slices.Contains(s.settings().Backends, api.Extension) {
			continue
		}
		state, holds := s.state.State(), false
		request = cmp.Or(request, state.Request)
		if s.popup.ControlID != "" {
			_, err := s.state.Renew(s.popup)
			holds = err == nil
		}
		switch {
		case taken && !holds && state.ControlID == "":
			taking.Go(func() {
				hold, err := s.state.Take(r.life, rand.Text(), atOnce)
				if err == nil { // or somebody has it through the panel
					s.popup = api.Credential{ControlID: hold.ControlID, Token: hold.Token}
					s.savePause()
					s.stopRecordings(r.life)
				}
			})
		case !taken && holds:
			_, _ = s.giveBack(
				api.Request{Credential: s.popup, Notes: cut(note, api.MaxNotes)},
			) // it has just been renewed
			s.popup = api.Credential{}
		}
	}
	r.options.Extension.Show(request)
}
