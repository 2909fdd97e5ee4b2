//go:build !linux

package cgroup

import (
	"context"
	"errors"
)

// Limit fails on this system.
func Limit(context.Context, string, int, Limits) (Group, error) {
	return Group{}, errors.New("only Linux has cgroups")
}

// Find finds nothing on this system.
func Find(int, string) Group { return Group{} }

// AddTree does nothing on this system, where every Group is empty.
func (Group) AddTree(int) error { return nil }

// Change does nothing on this system.
func (Group) Change(Limits) error { return nil }

// SetLowPriority does nothing on this system.
func (Group) SetLowPriority(bool) error { return nil }
