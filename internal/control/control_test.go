package control

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"wheelhouse/internal/api"
)

var now = func() <-chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return closed
}()

type noObserver struct{}

func (noObserver) StateChanged(Change) {}
func (noObserver) InputEnded()         {}

func credential(h Hold) api.Credential {
	return api.Credential{ControlID: h.ControlID, Token: h.Token}
}

// bubble runs a test on a clock that moves only when everything waits, with a session in an agent's turn.
func bubble(t *testing.T, test func(t *testing.T, s *Controller)) {
	synctest.Test(t, func(t *testing.T) {
		s := New(time.Now, noObserver{})
		s.BeginTurn()
		test(t, s)
	})
}

func take(t *testing.T, s *Controller, request string) Hold {
	t.Helper()
	hold, err := s.Take(t.Context(), request, "", now)
	if err != nil {
		t.Fatal(err)
	}
	return hold
}

func expect(t *testing.T, s *Controller, mode Mode) {
	t.Helper()
	if got := s.State().Mode; got != mode {
		t.Errorf("the mode is %s, not %s", got, mode)
	}
}

func fails(t *testing.T, err error, code api.Code) {
	t.Helper()
	if !api.HasCode(err, code) {
		t.Errorf("got %v, not %s", err, code)
	}
}

func TestAHoldLastsThirtySecondsAndItsLapseWakesNobody(t *testing.T) {
	bubble(t, func(t *testing.T, s *Controller) {
		hold := take(t, s, "one")
		if again := take(t, s, "one"); again.Token != hold.Token || again.Generation != hold.Generation {
			t.Error("a repeated request gave another hold")
		}
		_, err := s.Take(t.Context(), "two", "", now)
		fails(t, err, api.ControlBusy)
		fails(t, s.Check(api.Credential{ControlID: hold.ControlID, Token: "wrong"}), api.ControlForbidden)
		time.Sleep(29 * time.Second)
		if _, err := s.Renew(credential(hold)); err != nil || !s.IdleFor(29*time.Second) {
			t.Error("a renewal must work, and not count as a use:", err)
		}
		time.Sleep(29 * time.Second)
		expect(t, s, Human)
		time.Sleep(time.Second)
		expect(t, s, Pausing)
		fails(t, s.HandBack(credential(hold), ""), api.ControlExpired)
		_, err = s.Take(t.Context(), "one", "", now)
		fails(t, err, api.ControlExpired)

		s.EndTurn(false)
		s.BeginTurn()
		if s.Grant().Withdraw() {
			t.Error("the agent withdrew a takeover")
		}
		expect(t, s, Pausing)
		s.EndTurn(true)
		expect(t, s, Idle)
		take(t, s, "three")
		time.Sleep(HoldTime)
		expect(t, s, Idle)
	})
}

func TestARestoredPauseEndsOnlyWithAHandback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(time.Now, noObserver{})
		s.RestorePause("", true)
		take(t, s, "one")
		time.Sleep(HoldTime)
		expect(t, s, Pausing)
		s.BeginTurn()
		if s.Grant().Withdraw() {
			t.Error("the agent withdrew a takeover")
		}
		if err := s.HandBack(credential(take(t, s, "two")), ""); err != nil {
			t.Fatal(err)
		}
		expect(t, s, Agent)
	})
}

func TestARequestOutlastsItsTurnAndIsAnsweredLater(t *testing.T) {
	bubble(t, func(t *testing.T, s *Controller) {
		grant := s.Grant()
		_, err := grant.AwaitHandback(t.Context())
		fails(t, err, api.ExecutionError)
		if grant.Ask(t.Context(), "first") != nil || !grant.Withdraw() || grant.Ask(t.Context(), "second") != nil {
			t.Fatal("a request could not be made, withdrawn and made again")
		}
		s.EndTurn(false)
		expect(t, s, Pausing)
		if err := s.HandBack(credential(take(t, s, "one")), "done"); err != nil {
			t.Fatal(err)
		}
		expect(t, s, Idle)
		s.BeginTurn()
		answer, _ := grant.AwaitHandback(t.Context())
		if answer.Notes != "done" || len(grant.TakeHandbacks()) != 1 || len(grant.TakeHandbacks()) != 0 {
			t.Error("the note did not come, or came twice")
		}
		if _, _, err := grant.Pass(t.Context()); err != nil {
			t.Error("a cell that waited for the handback may drive on:", err)
		}
	})
}

func TestARecordingOutlastsTurnsButNotATakeover(t *testing.T) {
	bubble(t, func(t *testing.T, s *Controller) {
		gate := s.RecordingGate()
		running, leave, err := gate.Pass(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		s.EndTurn(false)
		s.BeginTurn()
		if running.Err() != nil {
			t.Fatal("the end of a turn stopped the recording's command")
		}

		hold := make(chan Hold)
		go func() {
			taken, _ := s.Take(t.Context(), "one", "", now)
			hold <- taken
		}()
		<-running.Done()
		expect(t, s, Pausing) // the person waits until the command has ended
		leave()
		taken := <-hold
		if s.RecordingGate() != nil {
			t.Error("a recording can start while a person has control")
		}
		if err := s.HandBack(credential(taken), ""); err != nil {
			t.Fatal(err)
		}
		_, _, err = gate.Pass(t.Context())
		fails(t, err, api.StaleGeneration)
	})
}

// Commands here are slow to notice that they were cancelled, as a real one may be.
func TestTwoActorsNeverSendInputAtOnce(t *testing.T) {
	admitted := map[bool]int{}
	for seed := range uint64(200) {
		bubble(t, func(t *testing.T, s *Controller) {
			random := rand.New(rand.NewPCG(seed, 0))
			type actor struct {
				person     bool
				generation uint64
			}
			inside, entries := map[actor]int{}, make(chan func())
			defer close(entries)
			go func() {
				for entry := range entries {
					entry()
				}
			}()
			act := func(ctx context.Context, leave func(), d actor, takes time.Duration) {
				entries <- func() {
					for other, count := range inside {
						if other != d && count > 0 {
							t.Errorf("seed %d: %+v was let in beside %+v", seed, d, other)
						}
					}
					inside[d]++
					admitted[d.person]++
				}
				select {
				case <-ctx.Done():
					time.Sleep(takes / 10)
				case <-time.After(takes):
				}
				entries <- func() { inside[d]-- }
				leave()
			}
			holds := make(chan Hold, 1000)
			var known []Hold
			for step := range 120 {
				for len(holds) > 0 {
					known = append(known, <-holds)
				}
				hold := Hold{}
				if len(known) > 0 {
					hold = known[max(0, len(known)-1-random.IntN(3)/2)]
				}
				takes := time.Duration(random.IntN(5000)) * time.Millisecond
				ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
				defer cancel()
				switch random.IntN(11) {
				case 0, 1, 2:
					s.BeginTurn()
					go func() {
						for grant, first := s.Grant(), uint64(0); ; {
							during, leave, err := grant.Pass(ctx)
							if err != nil {
								return
							}
							if first != 0 && grant.generation != first {
								t.Errorf("seed %d: a call of generation %d acted in %d", seed, first, grant.generation)
							}
							first = grant.generation
							act(during, leave, actor{false, first}, takes+time.Second)
						}
					}()
				case 3:
					go func() {
						impatient, cancel := context.WithTimeout(ctx, time.Second)
						defer cancel()
						if h, err := s.Take(ctx, fmt.Sprint(step), "", impatient.Done()); err == nil {
							holds <- h
						}
					}()
				case 4, 5:
					if during, leave, err := s.PersonGate(credential(hold), hold.Generation).Pass(ctx); err == nil {
						if state := s.State(); state.Mode != Human || state.ControlID != hold.ControlID {
							t.Errorf("seed %d: a person drove in %+v", seed, state)
						}
						go act(during, leave, actor{true, hold.Generation}, takes)
					}
				case 6:
					_ = s.HandBack(credential(hold), "")
				case 7:
					s.EndTurn(random.IntN(2) == 0)
				case 8:
					go func() { _ = s.Grant().Ask(ctx, "help") }()
				case 9:
					time.Sleep(HoldTime * time.Duration(random.IntN(2)))
				case 10: // its caller has crashed
					s.Grant().Withdraw()
					cancel()
				}
				time.Sleep(time.Duration(random.IntN(1500)) * time.Millisecond)
				synctest.Wait()
			}
			s.Close()
			time.Sleep(time.Minute)
		})
	}
	if admitted[true] < 500 || admitted[false] < 500 {
		t.Errorf("too few commands got in for this to show anything: %v", admitted)
	}
}
