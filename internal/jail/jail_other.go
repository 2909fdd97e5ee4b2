//go:build !linux

package jail

// Enter does nothing here: only the engine and the process boundary confine what a worker runs.
func Enter() error { return nil }
