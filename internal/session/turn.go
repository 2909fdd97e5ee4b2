package session

import (
	"bytes"
	"context"
	"log/slog"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
	"wheelhouse/internal/result"
)

// A turn is a run of an agent's calls that belong to one request of the user's. Its end parks the session.

const (
	// turnScreenshotTimeout bounds the screenshot at the end of a turn, which the next turn waits for.
	turnScreenshotTimeout = time.Second
	turnScreenshotQuality = 60
)

// BeginsNewTurn reports whether a call names another turn than the one that is open. It needs exclusive use.
func (s *Session) BeginsNewTurn(request api.Call) bool {
	named := request.Context.TurnID()
	return named != "" && s.turnID != "" && named != s.turnID && !request.Context.Subagent()
}

// EndTurn ends the agent's turn. If it is the user who ends it, its recordings stop too, and so does any
// request for a person or for an approval. It needs exclusive use.
func (s *Session) EndTurn(byUser bool) {
	if byUser {
		s.recorder.StopAll(s.life)
		s.Approvals.WithdrawAll("the user ended the turn")
	}
	if s.Control.State().Turn {
		s.record.TurnEnded(s.saveTurnScreenshot())
		s.browsers.EndTurn()
		s.tools.EndTurn()
		s.turnID = ""
		s.usedTab = false
	}
	s.Control.EndTurn(byUser)
	s.SavePause()
}

// saveTurnScreenshot ends the summary's turn, with the picture that shows a person where it ended. It
// returns nil if there is none. No model sees it.
func (s *Session) saveTurnScreenshot() (jpeg []byte) {
	var path string
	defer func() { s.summary.endTurn(path) }()
	tab := s.browsers.Shown().Selected()
	willBeSeen := !s.Ending.IsTemporary && !s.IsAbandoned()
	if tab == nil || !s.usedTab || !willBeSeen || s.Control.State().Mode != control.Agent {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.life, turnScreenshotTimeout)
	defer cancel()
	jpeg, err := s.takeTurnScreenshot(ctx, tab)
	if err == nil {
		path, err = s.folder.SaveUnique("turn-end.jpg", bytes.NewReader(jpeg))
	}
	if err != nil {
		slog.Info("no screenshot of the turn's end", "session", s.ID, "error", err)
	}
	return jpeg
}

func (s *Session) takeTurnScreenshot(ctx context.Context, tab *browser.Tab) ([]byte, error) {
	// The picture is for a person. But it passes the agent's gate, so that it never shows a takeover.
	options := s.personCallOptions()
	options.Gate = s.Control.Grant()
	call := command.BeginCall(options)
	jpeg := browser.ScreenshotOptions{Type: "jpeg", Quality: new(int64(turnScreenshotQuality))}
	data, err := command.Capture.Run(ctx, call, command.OnTab(tab), jpeg)
	call.End(err != nil)
	if err != nil {
		return nil, err
	}
	small, _, err := result.Shrink(ctx, api.Image{Data: data})
	return small.Data, err
}
