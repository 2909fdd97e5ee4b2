package memory

import (
	"runtime"
	"runtime/debug"
	"testing"
)

const forcedCollections = "/gc/cycles/forced:gc-cycles"

var garbage []byte

func TestWhatALargeCallUsedIsReturnedToTheSystem(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	wasLarge.Store(false)
	garbage = make([]byte, 2*maxLiveBytes)
	runtime.GC()
	garbage = nil
	release()
	held := readMetric("/memory/classes/heap/objects:bytes") + readMetric("/memory/classes/heap/free:bytes")
	if held > 4<<20 {
		t.Errorf("the process still holds %d bytes", held)
	}
}

func TestAHeapThatStaysLargeIsNotCollectedAgain(t *testing.T) {
	kept := make([]byte, 2*maxLiveBytes)
	release()
	before := readMetric(forcedCollections)
	release()
	if readMetric(forcedCollections) != before {
		t.Error("a collection was forced")
	}
	runtime.KeepAlive(kept)
}
