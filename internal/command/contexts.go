package command

import (
	"cmp"
	"encoding/json"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/devices"
	"wheelhouse/internal/policy"
)

// This file has the commands on a Partition, which a cell knows as a BrowserContext.

// maxStateBytes bounds the file of a storage state.
const maxStateBytes = 32 << 20

// A StateSource has a storage state itself, or the path of a file with one. Both are empty for none.
type StateSource struct {
	State json.RawMessage `json:"state"`
	Path  string          `json:"statePath"`
}

func (r *Request) readState(source StateSource) (*browser.StorageState, error) {
	if source.State == nil && source.Path == "" {
		return nil, nil
	}
	if !r.FeaturesOf(r.Browser).Has(policy.Secrets) {
		return nil, Unsupported("storageState")
	}
	if source.Path == "" {
		return browser.ParseStorageState(source.State)
	}
	data, err := r.Files.ReadFile(source.Path, maxStateBytes)
	if err != nil {
		return nil, err
	}
	return browser.ParseStorageState(data)
}

// NewContextParams are those of NewContext.
type NewContextParams struct {
	StateSource
	Options browser.OptionChanges `json:"options"`
}

// NewContext adds a Partition.
var NewContext = define(Spec{Name: "context.new", Scope: BrowserScope, Effect: Write, Needs: policy.Cookies},
	func(r *Request, p NewContextParams) (string, error) {
		state, err := r.readState(p.StateSource)
		if err != nil {
			return "", err
		}
		options, err := r.withSecretLogins(p.Options)
		if err != nil {
			return "", err
		}
		partition, err := r.Browser.NewPartition(r.Ctx, options, state)
		if err != nil {
			return "", err
		}
		r.Partition = partition
		return partition.ID, nil
	})

// ListContexts describes a browser's Partitions, the default one first.
var ListContexts = define(Spec{Name: "context.list", Scope: BrowserScope},
	func(r *Request, _ None) (infos []browser.PartitionInfo, err error) {
		for _, partition := range r.Browser.Partitions() {
			infos = append(infos, partition.Info())
		}
		return infos, nil
	})

// CloseContext writes a Partition's HAR files, and closes it.
var CloseContext = define(Spec{Name: "context.close", Scope: BrowserScope, Effect: Write},
	func(r *Request, _ None) (None, error) {
		r.Partition.StopHARs()
		saveErr := r.SaveHARs(r.Ctx, r.Browser)
		return None{}, cmp.Or(r.Partition.Close(r.Ctx), saveErr)
	})

// OptionsParams are those of SetContextOptions and Emulate.
type OptionsParams struct {
	Options browser.OptionChanges `json:"options"`
}

// SetContextOptions changes some of a Partition's options.
var SetContextOptions = define(Spec{Name: "context.set", Scope: BrowserScope, Effect: Write},
	func(r *Request, p OptionsParams) (None, error) {
		options, err := r.withSecretLogins(p.Options)
		if err != nil {
			return None{}, err
		}
		return None{}, r.Partition.SetOptions(r.Ctx, options)
	})

// Emulate changes some options of a tab's Partition, until it is given none.
var Emulate = define(Spec{Name: "emulate", Scope: TabScope, Effect: Input},
	func(r *Request, p OptionsParams) (None, error) {
		options, err := r.withSecretLogins(p.Options)
		if err != nil {
			return None{}, err
		}
		return None{}, r.Partition.Emulate(r.Ctx, options)
	})

// ListDevices returns the devices that can be emulated, by name.
var ListDevices = define(Spec{Name: "devices", Scope: CallScope},
	func(*Request, None) (map[string]devices.Device, error) { return devices.All(), nil })

// DeviceParams are those of FindDevice.
type DeviceParams struct {
	Name string `json:"name"`
}

// FindDevice returns one device. Its error names similar ones.
var FindDevice = define(Spec{Name: "device", Scope: CallScope},
	func(_ *Request, p DeviceParams) (devices.Device, error) { return devices.Find(p.Name) })

// PermissionsParams are those of GrantPermissions.
type PermissionsParams struct {
	Permissions []string `json:"permissions"`
	Origin      string   `json:"origin"`
}

// GrantPermissions lets a Partition's pages use features for which a browser would ask.
var GrantPermissions = define(
	Spec{Name: "permissions.grant", Scope: BrowserScope, Effect: Write, Needs: policy.Cookies},
	func(r *Request, p PermissionsParams) (None, error) {
		return None{}, r.Partition.GrantPermissions(r.Ctx, p.Permissions, p.Origin)
	},
)

// ClearPermissions takes back all of a Partition's permissions.
var ClearPermissions = define(
	Spec{Name: "permissions.clear", Scope: BrowserScope, Effect: Write, Needs: policy.Cookies},
	func(r *Request, _ None) (None, error) { return None{}, r.Partition.ClearPermissions(r.Ctx) },
)

// StorageStateParams are those of GetStorageState.
type StorageStateParams struct {
	IndexedDB bool `json:"indexedDB"`
	// Path, if set, is where to save the state too.
	Path string `json:"path"`
}

// GetStorageState returns a Partition's cookies and storage.
var GetStorageState = define(Spec{Name: "storage.get", Scope: BrowserScope, Needs: policy.Secrets, LargeReply: true},
	func(r *Request, p StorageStateParams) (*browser.StorageState, error) {
		state, err := r.Partition.StorageState(r.Ctx, p.IndexedDB)
		if err != nil || p.Path == "" {
			return state, err
		}
		data, err := json.MarshalIndent(state, "", "  ")
		if err == nil {
			_, err = r.Files.Save(p.Path, r.Secrets.Redactor.JSON(data))
		}
		return state, err
	})

// SetStorageState replaces a Partition's cookies and storage.
var SetStorageState = define(Spec{Name: "storage.set", Scope: BrowserScope, Effect: Write, Needs: policy.Secrets},
	func(r *Request, source StateSource) (None, error) {
		state, err := r.readState(source)
		if err != nil {
			return None{}, err
		}
		if state == nil {
			return None{}, Invalid("setStorageState takes a state, or the path of one")
		}
		return None{}, r.Partition.SetStorageState(r.Ctx, state)
	})

// ChangeClock runs a method of the fake clock.
var ChangeClock = define(Spec{Name: "clock", Scope: BrowserScope, Effect: Input, Needs: policy.Script},
	func(r *Request, change browser.ClockChange) (None, error) {
		return None{}, r.Partition.ChangeClock(r.Ctx, change)
	})

// ServiceWorkers lists a Partition's service workers.
var ServiceWorkers = define(Spec{Name: "serviceWorkers", Scope: BrowserScope},
	func(r *Request, _ None) ([]browser.WorkerInfo, error) { return r.Partition.ServiceWorkers(), nil })
