//go:build !linux

package worker

// jail does nothing here: only the engine and the process boundary confine a cell.
func jail() error { return nil }
