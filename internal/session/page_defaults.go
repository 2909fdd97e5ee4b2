package session

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/devices"
	"wheelhouse/internal/textutil"
)

// maxDefaultsFileBytes bounds the file of --init-script, and that of --storage-state.
const maxDefaultsFileBytes = 8 << 20

// flagOfOption names the flag that sets each option of a context. The others come from --device.
var flagOfOption = map[string]string{
	"viewport":    "--viewport",
	"userAgent":   "--user-agent",
	"locale":      "--locale",
	"timezoneId":  "--timezone",
	"permissions": "--grant-permissions",
}

// LoadPageDefaults turns a session's settings for its pages into the form that package browser takes. It
// reads their files. Its error names the flag that is wrong.
func LoadPageDefaults(spec api.SessionSpec) (defaults browser.Defaults, err error) {
	page, isManaged := spec.Page, spec.Network.Policy == api.Managed
	invalid := func(flag string, err error) error { return api.Errorf(api.InvalidConfig, "%s: %v", flag, err) }
	if isManaged && page.InitScript+page.StorageState != "" {
		return defaults, api.Errorf(api.InvalidConfig,
			"the managed policy has no --init-script or --storage-state. Leave them out, or use --policy local")
	}
	defaults.Options, err = optionsOf(page)
	if err != nil {
		return defaults, invalid("--device", err)
	}
	for _, name := range slices.Sorted(maps.Keys(defaults.Options)) {
		option := browser.OptionChanges{name: defaults.Options[name]}
		if _, err := option.Decode(isManaged); err != nil {
			return defaults, invalid(cmp.Or(flagOfOption[name], "--device"), err)
		}
	}
	if page.InitScript != "" {
		script, err := readSmallFile(page.InitScript)
		if err != nil {
			return defaults, invalid("--init-script", err)
		}
		defaults.InitScripts = []string{string(textutil.DecodeFile(script))}
	}
	if page.StorageState != "" {
		state, err := readSmallFile(page.StorageState)
		if err == nil {
			defaults.State, err = browser.ParseStorageState(state)
		}
		if err != nil {
			return defaults, invalid("--storage-state", err)
		}
	}
	return defaults, nil
}

func optionsOf(page api.PageSettings) (browser.OptionChanges, error) {
	options := browser.OptionChanges{}
	if page.Device != "" {
		device, err := devices.Find(page.Device)
		if err != nil {
			return nil, err
		}
		encoded, _ := json.Marshal(device) // plain data cannot fail
		_ = json.Unmarshal(encoded, &options)
	}
	set := func(name string, value any) {
		if !reflect.ValueOf(value).IsZero() {
			options[name], _ = json.Marshal(value)
		}
	}
	set("viewport", page.Viewport)
	set("userAgent", page.UserAgent)
	set("locale", page.Locale)
	set("timezoneId", page.Timezone)
	set("permissions", page.Permissions)
	return options, nil
}

func readSmallFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxDefaultsFileBytes {
		return nil, fmt.Errorf("%s must be a file of at most %d MiB", path, maxDefaultsFileBytes>>20)
	}
	return os.ReadFile(path)
}
