package browserpool

import (
	"slices"
	"testing"
	"time"
)

type fakeCPUUser struct {
	used    time.Duration
	changes []bool
}

func (u *fakeCPUUser) CPUTime() time.Duration { return u.used }

func (u *fakeCPUUser) SetLowPriority(isLow bool) error {
	u.changes = append(u.changes, isLow)
	return nil
}

func TestAnAccountHasALowPriorityOnlyWhileItUsesMoreThanItsShare(t *testing.T) {
	const share = 500 * time.Millisecond
	user := &fakeCPUUser{}
	priority := cpuPriority{user: user}
	for i, step := range []struct {
		usedMs  int
		changes []bool
	}{
		{400, nil},
		{500, nil},
		{900, []bool{true}},
		{800, []bool{true}},
		{10, []bool{true, false}}, // others took the CPU, so it gets its priority back
		{501, []bool{true, false, true}},
	} {
		user.used += time.Duration(step.usedMs) * time.Millisecond
		if err := priority.adjust(share); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(user.changes, step.changes) {
			t.Fatalf("after step %d the changes are %v, want %v", i, user.changes, step.changes)
		}
	}
}
