package takeover

import (
	"testing"
	"time"

	"wheelhouse/internal/api"
)

func TestWhichFramesInputMayCite(t *testing.T) {
	var log frameLog
	start := time.Now()
	expect := func(why string, want api.Code, generation uint64, id string, shown subject, age time.Duration) {
		t.Helper()
		_, err := log.check(generation, id, shown, start.Add(age))
		if want == "" && err != nil || want != "" && !api.HasCode(err, want) {
			t.Errorf("%s: got %v, not %q", why, err, want)
		}
	}
	still, streamed := log.add(1, "tab", false, start), log.add(1, "tab", true, start)
	desktop := log.add(1, desktopSubject, true, start)
	for range maxFrames - 1 {
		log.add(1, "tab", false, start)
		log.add(1, "tab", true, start)
	}
	expect("after other viewers' frames", "", 1, still, "tab", 0)
	expect("on another tab", api.FrameStale, 1, still, "other tab", 0)
	expect("after a change of control", api.FrameStale, 2, still, "tab", 0)

	log.stills = nil // as after any input
	expect("a still after input", api.FrameStale, 1, still, "tab", 0)
	expect("a stream after input", "", 1, streamed, "tab", tabFrameLife)
	expect("an old stream", api.FrameStale, 1, streamed, "tab", tabFrameLife+time.Second)
	expect("an old desktop", api.ScreenStale, 1, desktop, desktopSubject, desktopFrameLife+time.Second)

	log.add(2, "tab", false, start)
	late := log.add(1, "tab", false, start)
	expect("a picture from before a change of control", api.FrameStale, 2, late, "tab", 0)
}
