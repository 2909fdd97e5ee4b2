// Package config merges settings from flags, variables and config.json.
//
//	config.AddFlags(cmd.Flags(), config.SessionKeys...)
//	settings, err := config.Load(dir.Config(), os.Getenv, cmd.Flags())
//
// A flag overrides a WHEELHOUSE_* variable, which overrides the file. Only the rules for approvals
// add up. One table describes each setting for all three.
package config

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/pflag"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/tools/catalog"
)

// Settings are the merged values.
type Settings struct {
	Session            string
	Profile            string
	Temporary          bool
	Policy             string
	Allow, Only, Block []string
	// Page gets its Viewport from checkViewport, which parses the text in viewport.
	Page                    api.PageSettings
	viewport                string
	Proxy, CA               string
	Tools                   []string
	Mirror, Archive, SHA256 string
	Workspace               string
	Computer                api.Computer
	BrowserUse              []string
	BrowserExecutable       string
	MaxOutput               int
	AllowSubagents          bool
	NoSandbox               bool
	Record                  string
	Secrets                 []string
	Confirm                 ruleList
	Passkeys                bool
	// Servers are the origins of a fleet's servers.
	Servers []string
	Service Service
	SSO     SSO

	// These belong to the runner, which reads them when it starts.
	BrowserEnabled             bool
	MaxSessions                int
	IdleTimeoutMs              int
	MaxFileBytes               int
	MaxDesktops, DesktopIdleMs int
	// transferMiB is another way to set MaxFileBytes.
	transferMiB   int
	PanelPort     int
	PanelURL      string
	NotifyURL     string
	KeepDownloads bool
	// SecretKey is a path, "keyring", or empty for the default.
	SecretKey      string
	SecretCommands bool
	// These two are zero for the default.
	RecordMaxMiB, RecordMaxDays int
}

// A ruleList is a setting to which each source adds, so that none drops another's rules. Its text has one rule on
// each line, since a rule can have commas and spaces.
type ruleList []string

// separator returns what is between the items of a list's text.
func (s setting) separator() string {
	if _, isRules := s.field.(*ruleList); isRules {
		return "\n"
	}
	return ","
}

// Service holds the settings of `serve` and `runner`.
type Service struct {
	Listen, PublicURL, TLSCert, TLSKey string
	NATS, NATSCreds, NATSCA            string
	Replicas                           int
	NoRunner                           bool
	Join                               string
}

// Defaults returns the settings of a new installation.
func Defaults() Settings {
	return Settings{
		Tools:          []string{catalog.JS},
		MaxOutput:      api.DefaultMaxOutput,
		BrowserEnabled: true,
		Service:        Service{Listen: "127.0.0.1:7420"},
		MaxSessions:    32,
		IdleTimeoutMs:  int((30 * time.Minute).Milliseconds()),
		Computer:       api.Computer{CPUs: 2, MemoryMiB: 4096, PIDs: api.DefaultPIDs, DiskMiB: api.DefaultDiskMiB},
		MaxDesktops:    2,
		DesktopIdleMs:  int((5 * time.Minute).Milliseconds()),
		MaxFileBytes:   25 << 20,
	}
}

// A setting is one row of the table.
type setting struct {
	// key is its name in the file. The flag and the variable are derived from it.
	key string
	// usage is the flag's help. A setting without one is read from the file alone.
	usage string
	// field points to a string, a list of them, a ruleList, a bool or an int.
	field any
	check func() error
}

func (s *Settings) table() []setting {
	maxSessions := between(&s.MaxSessions, 1, 1024)
	idleTimeout := between(&s.IdleTimeoutMs, 1000, 7*24*3600*1000)
	return append([]setting{
		{"session", "use the session of this `NAME`, and keep it open between runs", &s.Session, nil},
		{"profile", "keep logins in the profile of this `NAME`", &s.Profile, nil},
		{
			"policy",
			"the `POLICY`: local (the default), or managed for public sites only, no script and no reading of logins",
			&s.Policy,
			oneOf(&s.Policy, string(api.Local), string(api.Managed)),
		},
		{
			"allow",
			"let pages also reach this `HOST[:PORT]` or CIDR range; may be repeated",
			&s.Allow,
			nil,
		},
		{"only", "let pages reach only this `HOST`, or *.HOST; may be repeated", &s.Only, nil},
		{"block", "keep pages from reaching this `HOST`, *.HOST or CIDR range; may be repeated", &s.Block, nil},
		{"secrets", "let cells type the secrets with these `NAMES`, between commas", &s.Secrets, s.checkSecrets},
		{
			"confirm",
			"hold what matches this `RULE` for a person's yes: 'POST https://bank.example/pay*', writes, or " +
				"'click:pay|delete'; may be repeated",
			&s.Confirm,
			nil,
		},
		{"passkeys", "let the profile register passkeys, and keep them", &s.Passkeys, nil},
		{
			"device",
			"make pages believe they are on the device of this `NAME`, such as \"iPhone 15\"",
			&s.Page.Device,
			nil,
		},
		{"viewport", "give pages this `SIZE`, such as 1920x1080", &s.viewport, s.checkViewport},
		{"userAgent", "send this `TEXT` as the user agent", &s.Page.UserAgent, nil},
		{"locale", "give pages this `LOCALE`, such as de-DE", &s.Page.Locale, nil},
		{"timezone", "give pages this time `ZONE`, such as Europe/Berlin", &s.Page.Timezone, nil},
		{"grantPermissions", "give pages these `PERMISSIONS`, such as geolocation", &s.Page.Permissions, nil},
		{"initScript", "run the JavaScript in this `FILE` at the start of every document", &s.Page.InitScript, nil},
		{
			"storageState",
			"start with the cookies and storage in this `FILE`, in Playwright's format",
			&s.Page.StorageState,
			nil,
		},
		{
			"testIdAttribute",
			"the `ATTRIBUTE` that getByTestId looks for (default data-testid)",
			&s.Page.TestIDAttribute,
			s.checkTestIDAttribute,
		},
		{
			"proxy",
			"send traffic through the proxy at this `URL`, in place of HTTPS_PROXY and HTTP_PROXY",
			&s.Proxy,
			nil,
		},
		{"ca", "also trust the certificate authority in this `FILE`", &s.CA, nil},
		{"tools", "offer these `SETS` of tools: js, managed, computer", &s.Tools, s.checkTools},
		{
			"computer",
			"turn computer use on, with a desktop from this `PROVIDER`: sandbox, container, command or host",
			&s.Computer.Provider,
			oneOf(&s.Computer.Provider, api.Sandbox, api.Container, api.Command, api.Host),
		},
		{
			"desktop",
			"share the desktop of this `NAME` with other sessions, and keep its files",
			&s.Computer.Desktop,
			nil,
		},
		{
			"computerNetwork",
			"the desktop's `NETWORK`: none or public-proxy (a sandbox's default)",
			&s.Computer.Network,
			oneOf(&s.Computer.Network, api.NoNetwork, api.PublicProxy),
		},
		{
			"computerCommand",
			"the `COMMAND` that runs a guest, such as \"ssh vm wheelhouse guest\"",
			&s.Computer.Command,
			nil,
		},
		{"computerImage", "the local `IMAGE` of a container desktop", &s.Computer.Image, nil},
		{
			"computerDirectory",
			"the `PATH` in the desktop at which its commands start",
			&s.Computer.Directory,
			s.checkDirectory,
		},
		{"temporary", "close the session when its turn ends", &s.Temporary, nil},
		{"workspace", "let cells read and change every file in `DIR`", &s.Workspace, nil},
		{
			"browserUse",
			"use this `BACKEND`: headless (the default), window, extension, or the CDP URL of a running browser; " +
				"may be repeated",
			&s.BrowserUse,
			s.checkBackends,
		},
		{
			"browserExecutable",
			"the `PATH` of the Chromium, Chrome or Edge to run, or pinned for the one that wheelhouse installs",
			&s.BrowserExecutable,
			nil,
		},
		{
			"maxOutput",
			"cut a result's text to this many `BYTES`; 0 for no limit",
			&s.MaxOutput,
			s.checkMaxOutput,
		},
		{
			"record",
			"record this `MUCH` of each session: off, actions, or pictures (the default)",
			&s.Record,
			oneOf(&s.Record, string(api.RecordOff), string(api.RecordActions), string(api.RecordPictures)),
		},
		{"allowSubagents", "let subagents use the browser", &s.AllowSubagents, nil},
		{"noSandbox", "turn Chromium's own sandbox off", &s.NoSandbox, nil},
		{"mirror", "install the browser from the mirror at this `URL`", &s.Mirror, nil},
		{"archive", "install the browser from this zip `FILE`", &s.Archive, nil},
		{"sha256", "the `DIGEST` that the browser's archive must have", &s.SHA256, nil},
		{
			"server",
			"use the fleet at this `URL`; may be repeated, for servers to fall back on",
			&s.Servers,
			s.checkServers,
		},
		{
			"listen",
			"listen at this `ADDRESS`: HOST:PORT, or :PORT for every interface",
			&s.Service.Listen,
			s.checkListen,
		},
		{
			"publicUrl",
			"the `URL` at which people and runners reach the server",
			&s.Service.PublicURL,
			checkOrigin(&s.Service.PublicURL),
		},
		{
			"tlsCert",
			"serve HTTPS, with the certificate chain in this PEM `FILE`",
			&s.Service.TLSCert,
			nil,
		},
		{"tlsKey", "the PEM `FILE` with that certificate's key", &s.Service.TLSKey, nil},
		{
			"nats",
			"keep all state in the NATS cluster at these `URLS`, between commas",
			&s.Service.NATS,
			nil,
		},
		{"natsCreds", "the `FILE` with that cluster's user credentials", &s.Service.NATSCreds, nil},
		{"natsCa", "the `FILE` with that cluster's certificate authority", &s.Service.NATSCA, nil},
		{
			"natsReplicas",
			"the `NUMBER` of copies in a new store (default 3 in a cluster)",
			&s.Service.Replicas,
			between(&s.Service.Replicas, 0, 5),
		},
		{"noRunner", "run no browsers here", &s.Service.NoRunner, nil},
		{"join", "the `STRING` that the server's admin got for this runner", &s.Service.Join, nil},
		{"notifyUrl", "send a POST to this `URL` when an agent wants a person", &s.NotifyURL, s.checkNotifyURL},
		{"keepDownloads", "keep the downloads of a managed session when it closes", &s.KeepDownloads, nil},
		{
			"secretCommands",
			"run the commands of secrets, which the server's admin sets, on this runner",
			&s.SecretCommands,
			nil,
		},
		{"secretKey", "the `FILE` with the key that encrypts secrets and the pools' copies", &s.SecretKey, nil},
		{"recordMaxMiB", "", &s.RecordMaxMiB, between(&s.RecordMaxMiB, 1, 1<<20)},
		{"recordMaxDays", "", &s.RecordMaxDays, between(&s.RecordMaxDays, 1, 3650)},
		{"panelPort", "", &s.PanelPort, between(&s.PanelPort, 0, 65535)},
		{"panelUrl", "", &s.PanelURL, checkOrigin(&s.PanelURL)},
		{"maxSessions", "hold at most this `NUMBER` of sessions", &s.MaxSessions, maxSessions},
		{"idleTimeoutMs", "", &s.IdleTimeoutMs, idleTimeout},
		{"maxFileBytes", "", &s.MaxFileBytes, between(&s.MaxFileBytes, 1, 1<<30)},
		{"fileTransferMaxMiB", "", &s.transferMiB, s.checkTransferMiB},
		{"computers.runtime", "", &s.Computer.Runtime, oneOf(&s.Computer.Runtime, "docker", "podman")},
		{"computers.managedBy", "", &s.Computer.ManagedBy, oneOf(&s.Computer.ManagedBy, api.Compose)},
		{"computers.imageId", "", &s.Computer.Image, nil},
		{
			"computers.network",
			"",
			&s.Computer.Network,
			oneOf(&s.Computer.Network, api.NoNetwork, api.PublicProxy),
		},
		{"computers.maxConcurrent", "", &s.MaxDesktops, between(&s.MaxDesktops, 1, 8)},
		{"computers.idleTimeoutMs", "", &s.DesktopIdleMs, between(&s.DesktopIdleMs, 0, 7*24*3600*1000)},
		{"computers.cpus", "", &s.Computer.CPUs, between(&s.Computer.CPUs, 1, 8)},
		{"computers.memoryMiB", "", &s.Computer.MemoryMiB, between(&s.Computer.MemoryMiB, 1024, 16384)},
		{"computers.pids", "", &s.Computer.PIDs, between(&s.Computer.PIDs, 64, 32768)},
		{"computers.diskMiB", "", &s.Computer.DiskMiB, between(&s.Computer.DiskMiB, 16, 1<<24)},
		{"browser.enabled", "", &s.BrowserEnabled, nil},
		{"browser.maxSessions", "", &s.MaxSessions, maxSessions},
		{"browser.idleTimeoutMs", "", &s.IdleTimeoutMs, idleTimeout},
	}, s.SSO.table()...)
}

func (s setting) flag() string {
	var name strings.Builder
	for _, r := range s.key {
		if unicode.IsUpper(r) {
			name.WriteByte('-')
		}
		name.WriteRune(unicode.ToLower(r))
	}
	return name.String()
}

func (s setting) variable() string {
	return "WHEELHOUSE_" + strings.ToUpper(strings.ReplaceAll(s.flag(), "-", "_"))
}

// set parses and checks a value.
func (s setting) set(text string) (err error) {
	switch field := s.field.(type) {
	case *string:
		*field = text
	case *[]string:
		*field = strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
		slices.Sort(*field)
		*field = slices.Compact(*field)
	case *ruleList:
		rules := strings.Split(strings.TrimSpace(text), "\n")
		*field = slices.Clone(*field) // other settings may share it
		for _, rule := range rules {
			*field = append(*field, strings.TrimSpace(rule))
		}
		slices.Sort(*field)
		*field = slices.Compact(*field)
		_, err = approval.ParseRules(nil, *field)
		return err
	case *bool:
		*field, err = strconv.ParseBool(text)
		if err != nil {
			return errors.New("must be true or false")
		}
	case *int:
		*field, err = strconv.Atoi(text)
		if err != nil {
			return errors.New("must be a whole number")
		}
	}
	if s.check != nil {
		return s.check()
	}
	return nil
}

// The keys of the settings that each kind of command has flags for.
var (
	// MachineKeys say how browsers and desktops run.
	MachineKeys = strings.Fields(
		"policy allow only block confirm proxy ca computer computerNetwork computerCommand computerImage computerDirectory " +
			"record browserExecutable noSandbox mirror archive sha256",
	)
	SessionKeys = append(
		strings.Fields(
			"session profile secrets passkeys tools desktop temporary workspace browserUse maxOutput allowSubagents "+
				"device viewport userAgent locale timezone grantPermissions initScript storageState testIdAttribute",
		),
		MachineKeys...)
	RunnerKeys = append(
		strings.Fields("join server maxSessions notifyUrl keepDownloads secretCommands"),
		MachineKeys...)
	ServeKeys = append(
		strings.Fields(
			"listen publicUrl tlsCert tlsKey nats natsCreds natsCa natsReplicas noRunner maxSessions tools maxOutput "+
				"notifyUrl keepDownloads secretKey",
		),
		MachineKeys...)
)

// AddFlags defines the flags of the settings with those keys.
func AddFlags(flags *pflag.FlagSet, keys ...string) {
	defaults := Defaults()
	for _, s := range defaults.table() {
		if !slices.Contains(keys, s.key) {
			continue
		}
		switch field := s.field.(type) {
		case *string:
			flags.String(s.flag(), *field, s.usage)
		case *[]string:
			flags.StringSlice(s.flag(), *field, s.usage)
		case *ruleList:
			flags.StringArray(s.flag(), *field, s.usage)
		case *bool:
			flags.Bool(s.flag(), *field, s.usage)
		case *int:
			flags.Int(s.flag(), *field, s.usage)
		}
	}
}

// FlagText returns a flag's value as it would be written.
func FlagText(flag *pflag.Flag) string {
	list, isList := flag.Value.(pflag.SliceValue)
	switch {
	case !isList:
		return flag.Value.String()
	case flag.Value.Type() == "stringArray": // a ruleList
		return strings.Join(list.GetSlice(), "\n")
	}
	return strings.Join(list.GetSlice(), ",")
}

// Load merges the file, which may be missing, the variables and the
// flags that were given. Its errors name the source of a bad value.
func Load(file string, getenv func(string) string, flags *pflag.FlagSet) (Settings, error) {
	settings := Defaults()
	if err := settings.readFile(file); err != nil {
		return settings, api.Errorf(codeOf(err), "%s: %v. Correct the file and try again", file, err)
	}
	for _, s := range settings.table() {
		if s.usage == "" {
			continue
		}
		_, addsUp := s.field.(*ruleList)
		hasFlag := flags.Changed(s.flag())
		var err error
		if text := getenv(s.variable()); text != "" && (addsUp || !hasFlag) {
			err = s.setFrom(s.variable(), text)
		}
		if hasFlag && err == nil {
			err = s.setFrom("--"+s.flag(), FlagText(flags.Lookup(s.flag())))
		}
		if err != nil {
			return settings, err
		}
	}
	return settings, nil
}

// setFrom is set for a variable or a flag, which its error names.
func (s setting) setFrom(source, text string) error {
	err := s.set(text)
	if err == nil || api.HasCode(err, api.InvalidRule) { // that error has the rule
		return err
	}
	return api.Errorf(api.InvalidConfig, "%s %v, not %q. Correct it where wheelhouse is started", source, err, text)
}

func codeOf(err error) api.Code {
	if api.HasCode(err, api.InvalidRule) {
		return api.InvalidRule
	}
	return api.InvalidConfig
}
