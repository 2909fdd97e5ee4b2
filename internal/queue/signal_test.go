package queue

import "testing"

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestNotifyWakesOnlyEarlierWaiters(t *testing.T) {
	var signal Signal
	signal.Notify()
	first, second := signal.Changed(), signal.Changed()
	if isClosed(first) {
		t.Error("a Notify from before Changed closed the channel")
	}
	signal.Notify()
	if !isClosed(first) || !isClosed(second) || isClosed(signal.Changed()) {
		t.Error("Notify must close the earlier channels, and no later one")
	}
}
