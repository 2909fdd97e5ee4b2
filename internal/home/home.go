// Package home knows where wheelhouse keeps its files.
//
//	config.json   settings
//	record.db     the sessions' records, with their pictures
//	runner.log    the runner's log
//	secret.key    the key that encrypts secrets and passkeys
//	secrets.json  the secrets, encrypted
//	state.db      receipts, pauses, and the cards of sessions
//	bin/          the copy of the program that setup makes when npx runs it
//	browsers/     the browser that wheelhouse installed
//	copies/       on a runner of a pool: how new each profile and session is, compared with its copy
//	desktops/     the homes and workspaces of named desktops
//	extension/    the browser extension, with the key that pairs it with this home
//	pdf-cache/    the PDF reader's compiled code
//	profiles/     saved logins
//	released/     on a fleet's runner: the profiles and desktops that an admin has released
//	run/          locks, the socket, and runner.json, which says how to reach the runner
//	runner/       a runner that has joined a server: its own run/, and accounts/, with a home for each
//	server/       a server: its own run/, and nats/, the store of the NATS inside it
//	sessions/     one folder for each session that saved a file
package home

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"wheelhouse/internal/api"
)

// Variable names the environment variable that moves the home.
const Variable = "WHEELHOUSE_HOME"

// A Dir is the absolute path of a home.
type Dir string

// Find returns $WHEELHOUSE_HOME, or else a folder in the platform's directory for user data.
func Find() (Dir, error) {
	dir := os.Getenv(Variable)
	if dir == "" {
		data, err := userData()
		if err != nil {
			return "", api.Errorf(
				api.InvalidConfig,
				"wheelhouse has no folder for its files: %v. Set %s to a folder that you can write",
				err,
				Variable,
			)
		}
		dir = filepath.Join(data, "wheelhouse")
	}
	dir, err := Absolute(dir)
	return Dir(dir), err
}

func userData() (string, error) {
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%: browser profiles must not roam
	case "darwin":
		return os.UserConfigDir() // ~/Library/Application Support
	}
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	dir, err := os.UserHomeDir()
	return filepath.Join(dir, ".local", "share"), err
}

// Absolute makes a path absolute, and expands a leading ~, since an MCP
// client's settings never pass through a shell.
func Absolute(path string) (string, error) {
	if path == "~" || len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1]) {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot expand %s: %w", path, err)
		}
		path = filepath.Join(user, path[1:])
	}
	return filepath.Abs(path)
}

// Create makes the home if it is missing, with a run folder that only the user can enter.
func (d Dir) Create() error {
	err := os.MkdirAll(d.Run(""), 0o700)
	if err == nil {
		err = os.Chmod(d.Run(""), 0o700)
	}
	if err != nil {
		return d.Unwritable(err)
	}
	return nil
}

// Unwritable explains an error from writing in the home.
func (d Dir) Unwritable(err error) error {
	return api.Errorf(
		api.InvalidConfig,
		"wheelhouse cannot write to its home, %s: %v. Fix that, or set %s to a folder that you can write",
		d,
		err,
		Variable,
	)
}

// Config returns the path of the settings file.
func (d Dir) Config() string { return filepath.Join(string(d), "config.json") }

// Log returns the path of the runner's log.
func (d Dir) Log() string { return filepath.Join(string(d), "runner.log") }

// Run returns the path of a file that belongs to the running runner.
func (d Dir) Run(name string) string { return filepath.Join(string(d), "run", name) }

// Sessions returns the folder that holds the sessions' folders.
func (d Dir) Sessions() string { return filepath.Join(string(d), "sessions") }

// Profiles returns the folder that holds the profiles.
func (d Dir) Profiles() string { return filepath.Join(string(d), "profiles") }

// Browsers returns the folder into which a browser is installed.
func (d Dir) Browsers() string { return filepath.Join(string(d), "browsers") }

// PDFCache returns the folder that holds the PDF reader's compiled code.
func (d Dir) PDFCache() string { return filepath.Join(string(d), "pdf-cache") }

// Database returns the path of the SQLite file.
func (d Dir) Database() string { return filepath.Join(string(d), "state.db") }

// Secrets returns the path of the file with the secrets.
func (d Dir) Secrets() string { return filepath.Join(string(d), "secrets.json") }

// SecretKey returns where their key is, unless the settings name another place.
func (d Dir) SecretKey() string { return filepath.Join(string(d), "secret.key") }

// Records returns the path of the SQLite file with the sessions' records.
func (d Dir) Records() string { return filepath.Join(string(d), "record.db") }

// Desktops returns the folder that holds the workspaces of desktops.
func (d Dir) Desktops() string { return filepath.Join(string(d), "desktops") }

// Extension returns the folder from which a browser loads the extension.
func (d Dir) Extension() string { return filepath.Join(string(d), "extension") }

// Server returns the home of a server, which may run beside the local runner.
func (d Dir) Server() Dir { return Dir(filepath.Join(string(d), "server")) }

// Joined returns the home of a runner that has joined a server.
func (d Dir) Joined() Dir { return Dir(filepath.Join(string(d), "runner")) }

// NATS returns the data folder of a server's embedded NATS.
func (d Dir) NATS() string { return filepath.Join(string(d), "nats") }

// Account returns the home of the account with that ID. An empty ID means this home itself.
func (d Dir) Account(id string) (Dir, error) {
	if id == "" {
		return d, nil
	}
	if !isID(id) {
		return "", fmt.Errorf("%.40q is not an account's id", id)
	}
	return Dir(filepath.Join(string(d), "accounts", id)), nil
}

// Accounts lists the IDs of the accounts that have a home inside this one.
func (d Dir) Accounts() (ids []string) {
	entries, _ := os.ReadDir(filepath.Join(string(d), "accounts")) // there may be none yet
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

func isID(text string) bool {
	return text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

// Copies returns the folder in which a runner of a pool notes how new its profiles and sessions are.
func (d Dir) Copies() string { return filepath.Join(string(d), "copies") }

// Released returns the folder of the released profile or desktop with that ID.
func (d Dir) Released(id string) (string, error) {
	if !isID(id) {
		return "", fmt.Errorf("%.40q is not the id of a released profile or desktop", id)
	}
	return filepath.Join(string(d), "released", id), nil
}
