package api

import (
	"cmp"
	"reflect"
	"slices"
)

// A SessionSpec names a session, and says how to open it if it is not open.
// What it leaves empty, it takes from a session that is.
type SessionSpec struct {
	ID string `json:"id"`
	// Named is set if the client chose the name, so that it will mean the same tomorrow.
	Named bool `json:"named,omitempty"`
	// Keep parks the session when its last client leaves, instead of closing it.
	Keep bool `json:"keep,omitempty"`
	// Temporary closes the session when its turn ends.
	Temporary bool `json:"temporary,omitempty"`
	// Profile names the saved logins to use.
	Profile string `json:"profile,omitempty"`
	// Backends are those of --browser-use, sorted. None is Headless.
	Backends []string     `json:"backends,omitempty"`
	Launch   Launch       `json:"launch"`
	Network  Network      `json:"network"`
	Computer Computer     `json:"computer"`
	Source   Source       `json:"source"`
	Page     PageSettings `json:"page,omitzero"`
	Record   RecordLevel  `json:"record,omitempty"`
	// Secrets names those that the session may type, sorted.
	Secrets []string `json:"secrets,omitempty"`
	// Confirm has the client's rules for approvals, sorted. AdminConfirm has those of an account's admin, and
	// only a fleet's server sets it.
	Confirm      []string `json:"confirm,omitempty"`
	AdminConfirm []string `json:"adminConfirm,omitempty"`
	// Passkeys gives the profile a virtual authenticator, if it has none yet.
	Passkeys bool `json:"passkeys,omitempty"`
}

// UsesSecretsOrRules reports whether the session has secrets, rules or passkeys. A release that has none of those would
// ignore the settings.
func (s SessionSpec) UsesSecretsOrRules() bool {
	return len(s.Secrets)+len(s.Confirm)+len(s.AdminConfirm) > 0 || s.Passkeys
}

// PageSettings are what a session's pages start with. Each is empty for the default.
type PageSettings struct {
	Device          string   `json:"device,omitempty"`
	Viewport        Size     `json:"viewport,omitzero"`
	UserAgent       string   `json:"userAgent,omitempty"`
	Locale          string   `json:"locale,omitempty"`
	Timezone        string   `json:"timezone,omitempty"`
	Permissions     []string `json:"permissions,omitempty"`
	TestIDAttribute string   `json:"testIdAttribute,omitempty"`
	// InitScript and StorageState are whole paths, which the runner reads when the session opens.
	InitScript   string `json:"initScript,omitempty"`
	StorageState string `json:"storageState,omitempty"`
}

// IsZero reports whether no setting is given.
func (p PageSettings) IsZero() bool { return p.Equal(PageSettings{}) }

// Equal reports whether every setting is the same.
func (p PageSettings) Equal(other PageSettings) bool {
	samePermissions := slices.Equal(p.Permissions, other.Permissions)
	p.Permissions, other.Permissions = nil, nil
	return samePermissions && reflect.DeepEqual(p, other)
}

// StorageNames returns the names under which a new session keeps its logins and its desktop's files.
// Each is empty if nothing is kept. A session with a name of its own uses that name by default.
func (s SessionSpec) StorageNames() (profile, desktop string) {
	var own string
	if s.Named && !s.Temporary {
		own = s.ID
	}
	profile = s.Profile
	if s.Network.Policy == Managed {
		profile = cmp.Or(profile, own)
	}
	if s.Computer.Provider != "" {
		desktop = cmp.Or(s.Computer.Desktop, own)
	}
	return profile, desktop
}

// An Account owns sessions, profiles and desktops. A local runner has one, which is the zero value.
type Account struct {
	// ID is never used again, and is safe as a folder's name.
	ID   string `json:"id"`
	Name string `json:"name"`
}

// The back ends, beside the URL of a browser to attach to.
const (
	Headless  = "headless"
	Window    = "window"
	Extension = "extension"
)

// Pinned is the Launch.Executable that means the build which wheelhouse installs.
const Pinned = "pinned"

// Launch says how to start a browser. Sessions with equal values share one.
type Launch struct {
	// Executable is an absolute path, Pinned, or empty to search for a browser.
	Executable string `json:"executable,omitempty"`
	NoSandbox  bool   `json:"noSandbox,omitempty"`
}

// Serves reports whether a browser that was launched with these settings has all that wanted names.
func (l Launch) Serves(wanted Launch) bool {
	return (wanted.Executable == "" || wanted.Executable == l.Executable) && (!wanted.NoSandbox || l.NoSandbox)
}

// A Policy says how far a session's agent and pages are trusted.
type Policy string

// The policies. Empty is Local for a new session.
const (
	Local   Policy = "local"
	Managed Policy = "managed"
)

// Network says what a session's pages may reach, and by which way.
type Network struct {
	Policy Policy   `json:"policy,omitempty"`
	Allow  []string `json:"allow,omitempty"`
	Only   []string `json:"only,omitempty"`
	Block  []string `json:"block,omitempty"`
	// These three are as the variables of those names.
	HTTPProxy  string `json:"httpProxy,omitempty"`
	HTTPSProxy string `json:"httpsProxy,omitempty"`
	NoProxy    string `json:"noProxy,omitempty"`
	// CA holds certificates, in PEM, to trust beside the browser's own.
	CA string `json:"ca,omitempty"`
}

// Serves reports whether a session that wants a network may use this one: the rules are
// the same, and so is any proxy or CA that it names. The lists must be sorted.
func (n Network) Serves(wanted Network) bool {
	suits := func(wanted, own string) bool { return wanted == "" || wanted == own }
	return n.Policy == wanted.Policy && slices.Equal(n.Allow, wanted.Allow) && slices.Equal(n.Only, wanted.Only) &&
		slices.Equal(n.Block, wanted.Block) &&
		suits(wanted.HTTPProxy, n.HTTPProxy) && suits(wanted.HTTPSProxy, n.HTTPSProxy) && suits(wanted.CA, n.CA)
}

// A Source says where to get the pinned browser. The zero value is its makers' own site.
type Source struct {
	Mirror string `json:"mirror,omitempty"`
	// Archive is the absolute path of a zip file, to use in place of a download.
	Archive string `json:"archive,omitempty"`
	SHA256  string `json:"sha256,omitempty"`
}

// The providers of a desktop.
const (
	Sandbox   = "sandbox"
	Container = "container"
	Command   = "command"
	Host      = "host"
)

// Compose is the Computer.ManagedBy of containers that others start and stop.
const Compose = "compose"

// What a desktop's programs may reach.
const (
	NoNetwork   = "none"
	PublicProxy = "public-proxy"
)

// DefaultDiskMiB is the default quota for a desktop's home and workspace together.
const DefaultDiskMiB = 10240

// DefaultPIDs is the default limit on a desktop's processes and threads.
const DefaultPIDs = 4096

// Computer says which desktop a session has. With no Provider, computer use is off.
type Computer struct {
	Provider string `json:"provider,omitempty"`
	// Desktop is the name under which sessions share one.
	Desktop string `json:"desktop,omitempty"`
	// Network is empty for the provider's default.
	Network string `json:"network,omitempty"`
	Command string `json:"command,omitempty"`
	// Directory is where its commands start, if not in the usual workspace.
	Directory string `json:"directory,omitempty"`
	// These are a container's.
	ManagedBy string `json:"managedBy,omitempty"`
	Runtime   string `json:"runtime,omitempty"`
	Image     string `json:"image,omitempty"`
	// These limits are a container's or a sandbox's. PIDs counts threads too.
	CPUs      int `json:"cpus,omitempty"`
	MemoryMiB int `json:"memoryMiB,omitempty"`
	PIDs      int `json:"pids,omitempty"`
	DiskMiB   int `json:"diskMiB,omitempty"`
	// Variables are those of the client's that lead to its display and its SSH agent, as NAME=value.
	Variables []string `json:"variables,omitempty"`
}

// Same reports whether two describe the same kind of desktop.
func (c Computer) Same(other Computer) bool {
	return c.Provider == other.Provider && c.Network == other.Network && c.Command == other.Command &&
		c.Runtime == other.Runtime &&
		c.Image == other.Image &&
		c.Directory == other.Directory &&
		c.ManagedBy == other.ManagedBy
}
