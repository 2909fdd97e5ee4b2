//go:build !linux

package service

// dropAmbientCapabilities has nothing to do, because only Linux has them.
func dropAmbientCapabilities() error { return nil }
