package browser

import (
	"cmp"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// A Partition's fake clock is injected/clock.ts in each of its documents. Go keeps only what a new
// document needs to start with the right time.

// A ClockState is what the clock of a new document starts from. Its times are in milliseconds since 1970.
type ClockState struct {
	// Time is what the clock read at the real time At.
	Time     float64 `json:"time"`
	At       float64 `json:"at"`
	IsPaused bool    `json:"isPaused"`
	// FixedTime, if set, is what Date gives while the timers go on.
	FixedTime *float64 `json:"fixedTime"`
}

// A ClockChange is a call of one of the methods of Playwright's Clock.
type ClockChange struct {
	Method string `json:"method"`
	// Value is a time or a duration, in milliseconds.
	Value float64 `json:"value"`
}

func (s *ClockState) script() string {
	return injected.ClockScript + injected.CallOf("installClock", s)
}

// after returns the state that a change leads to, at a real time.
func (s ClockState) after(change ClockChange, now float64) (ClockState, error) {
	if !s.IsPaused {
		s.Time += now - s.At
	}
	s.At = now
	switch change.Method {
	case "install", "setSystemTime":
		s.Time, s.FixedTime = change.Value, nil
	case "setFixedTime":
		s.Time, s.FixedTime = change.Value, &change.Value
	case "pauseAt":
		if change.Value < *cmp.Or(s.FixedTime, &s.Time) {
			return s, api.Errorf(
				api.InvalidArgument,
				"Cannot fast-forward to the past. The clock has been running since it was installed: install it at an earlier time",
			)
		}
		s.Time, s.IsPaused = change.Value, true
	case "resume":
		s.IsPaused = false
	case "runFor", "fastForward":
		if change.Value < 0 {
			return s, api.Errorf(
				api.InvalidArgument,
				"Negative ticks are not supported. Use setSystemTime() to go back",
			)
		}
		s.Time += change.Value
	default:
		return s, api.Errorf(api.InvalidArgument, "the clock has no method %.40q", change.Method)
	}
	return s, nil
}

// ChangeClock changes the clock in every document of the Partition, after installing it if need be.
// It returns once their timers that became due have run.
func (p *Partition) ChangeClock(call Call, change ClockChange) error {
	c := p.context
	running := map[*Tab][]driver.Pending{}
	var err error
	c.update(func() {
		now := float64(time.Now().UnixMilli())
		before := cmp.Or(p.clock, &ClockState{Time: now, At: now})
		var after ClockState
		if after, err = before.after(change, now); err != nil {
			return
		}
		p.clock = &after
		source := before.script() + injected.CallOf("changeClock", change)
		for _, t := range p.tabsLocked() {
			t.applySettingsLocked()
			for _, f := range t.main.subtree() {
				if f.mainContext != nil {
					running[t] = append(running[t], f.mainContext.world.Run(source))
				}
			}
		}
	})
	for t, commands := range running {
		waiter := scriptWaiter{t.waiter(call), waitTimeout, time.Now().Add(waitTimeout)}
		for _, command := range commands {
			// A document that has gone is replaced by one with the new state. One behind a dialog runs this later.
			if failure := waiter.Wait(command); failure != nil && !t.isEffectOfAction(failure) {
				err = cmp.Or(err, failure)
			}
		}
	}
	return err
}
