package egress

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"wheelhouse/internal/api"
)

// covers reports whether p matches everything that other matches.
func (p pattern) covers(other pattern) bool {
	if p.port != 0 && p.port != other.port {
		return false
	}
	if p.name == "" {
		return other.name == "" && p.prefix.Bits() <= other.prefix.Bits() &&
			p.prefix.Contains(other.prefix.Addr())
	}
	suffix, wild := strings.CutPrefix(p.name, "*")
	return p.name == other.name || wild && strings.HasSuffix(other.name, suffix)
}

// covered returns the patterns in texts that a pattern in outer covers.
func covered(flag string, texts, outer []string) (within []string, err error) {
	inner, errInner := parsePatterns(flag, texts)
	wide, errOuter := parsePatterns(flag, outer)
	for i, p := range inner {
		if slices.ContainsFunc(wide, func(w pattern) bool { return w.covers(p) }) {
			within = append(within, texts[i])
		}
	}
	return within, errors.Join(errInner, errOuter)
}

// Narrow applies a client's requested policy and lists to a runner's own network. It refuses a
// request that would allow more than own does.
func Narrow(own, asked api.Network) (api.Network, error) {
	allowed, errAllow := covered("--allow", asked.Allow, own.Allow)
	theirs, errOnly := covered("--only", asked.Only, own.Only)
	ours, _ := covered("--only", own.Only, asked.Only) // the errors are the same as above
	if len(own.Only) == 0 {
		theirs = asked.Only
	}
	_, errBlock := parsePatterns("--block", asked.Block)
	err := errors.Join(errAllow, errOnly, errBlock)
	switch {
	case err != nil:
		return own, api.Errorf(api.InvalidArgument, "%v", err)
	case asked.Policy != "" && asked.Policy != api.Managed && asked.Policy != own.Policy:
		return own, api.Errorf(
			api.Forbidden,
			"the policy here is %s, and a client cannot widen it. Leave --policy out",
			own.Policy,
		)
	case len(allowed) < len(asked.Allow):
		return own, api.Errorf(
			api.Forbidden,
			"a client can give --allow only for what its runner allows. Leave it out, or ask the server's admin",
		)
	case len(asked.Only) > 0 && len(theirs)+len(ours) == 0:
		return own, api.Errorf(
			api.Forbidden,
			"none of the hosts in --only may be reached from here. Leave it out, or ask the server's admin",
		)
	}
	own.Policy = cmp.Or(asked.Policy, own.Policy)
	own.Block = slices.Compact(slices.Sorted(slices.Values(slices.Concat(own.Block, asked.Block))))
	if len(allowed) > 0 {
		own.Allow = slices.Sorted(slices.Values(allowed))
	}
	if len(asked.Only) > 0 {
		own.Only = slices.Compact(slices.Sorted(slices.Values(slices.Concat(theirs, ours))))
	}
	return own, nil
}
