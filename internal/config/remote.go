package config

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"wheelhouse/internal/api"
	"wheelhouse/internal/tools/catalog"
)

// RemoteKeys are the keys of the settings that a client of a server may choose.
var RemoteKeys = strings.Fields(
	"session profile temporary desktop computer policy allow only block tools maxOutput allowSubagents " +
		"device viewport userAgent locale timezone grantPermissions testIdAttribute secrets confirm passkeys",
)

// Call returns a call with the settings that do not depend on the machine. fallback is the call's
// session if the settings name none.
func (s Settings) Call(fallback api.SessionSpec) api.Call {
	call := api.Call{Session: fallback, MaxOutput: s.MaxOutput, AllowSubagents: s.AllowSubagents}
	if s.Session != "" {
		call.Session = api.SessionSpec{ID: s.Session, Named: true, Keep: true}
	}
	spec := &call.Session
	spec.Temporary = s.Temporary
	spec.Profile = s.Profile
	spec.Computer = api.Computer{Provider: s.Computer.Provider, Desktop: s.Computer.Desktop}
	spec.Network = api.Network{Policy: api.Policy(s.Policy), Allow: s.Allow, Only: s.Only, Block: s.Block}
	spec.Page = s.Page
	spec.Secrets, spec.Confirm, spec.Passkeys = s.Secrets, s.Confirm, s.Passkeys
	if slices.Contains(s.Tools, catalog.Managed) {
		spec.Network.Policy = cmp.Or(spec.Network.Policy, api.Managed)
	}
	return call
}

// CheckRemote refuses the flags that have no meaning together with --server.
func CheckRemote(flags *pflag.FlagSet) error {
	for _, s := range (&Settings{}).table() {
		if flags.Changed(s.flag()) && !slices.Contains(RemoteKeys, s.key) && s.key != "server" &&
			s.key != "ca" {
			return api.Errorf(
				api.Forbidden,
				"--%s cannot be used with --server: a client can name no path, program, proxy or image on a "+
					"runner. Leave it out",
				s.flag(),
			)
		}
	}
	return nil
}

// WithQuery returns the settings with a URL query applied. A parameter may be spelled as a key
// (maxOutput) or as a flag (max-output).
func (s Settings) WithQuery(query url.Values) (Settings, error) {
	table := s.table()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		i := slices.IndexFunc(table, func(row setting) bool {
			return row.key == name || row.flag() == name
		})
		if i < 0 || !slices.Contains(RemoteKeys, table[i].key) {
			code := api.Forbidden
			if i < 0 {
				code = api.InvalidArgument
			}
			return s, api.Errorf(
				code,
				"a client cannot set %.40q. The query takes %s",
				name,
				strings.Join(RemoteKeys, ", "),
			)
		}
		text := strings.Join(query[name], table[i].separator())
		if _, isSwitch := table[i].field.(*bool); isSwitch && text == "" {
			text = "true"
		}
		if _, isRules := table[i].field.(*ruleList); text == "" && !isRules {
			continue
		}
		if err := table[i].set(text); api.HasCode(err, api.InvalidRule) {
			return s, err
		} else if err != nil {
			return s, api.Errorf(api.InvalidArgument, "%s in the query %v, not %.80q", name, err, text)
		}
	}
	return s, nil
}

// Usage returns the help of the setting with that key.
func Usage(key string) string {
	table := (&Settings{}).table()
	return strings.ReplaceAll(
		table[slices.IndexFunc(table, func(row setting) bool { return row.key == key })].usage,
		"`",
		"",
	)
}
