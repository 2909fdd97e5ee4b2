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
