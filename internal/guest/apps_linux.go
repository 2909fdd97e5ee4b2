package guest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/guest/x11"
)

const launchTimeout = 20 * time.Second

// A desktopEntry is an installed application, from its .desktop file.
type desktopEntry struct{ id, name, program, command, windowClass string }

var fieldCode = regexp.MustCompile(`\s%[a-zA-Z]`)

func readEntries() (entries []desktopEntry) {
	dataDirs := filepath.SplitList(cmp.Or(os.Getenv("XDG_DATA_DIRS"), "/usr/local/share:/usr/share"))
	for _, dir := range append(dataDirs, os.Getenv("HOME")+"/.local/share") {
		paths, _ := filepath.Glob(dir + "/applications/*.desktop") // an odd name only finds none
		for _, path := range paths {
			text, _ := os.ReadFile(path)
			main, _, _ := strings.Cut(string(text), "\n[Desktop Action")
			values := map[string]string{}
			for line := range strings.Lines(main) {
				key, value, _ := strings.Cut(line, "=")
				values[strings.TrimSpace(key)] = strings.TrimSpace(value)
			}
			words := strings.Fields(values["Exec"])
			if len(words) > 0 && values["NoDisplay"] != "true" && values["Terminal"] != "true" {
				id := strings.TrimSuffix(filepath.Base(path), ".desktop")
				entries = append(
					entries,
					desktopEntry{
						id,
						values["Name"],
						filepath.Base(words[0]),
						fieldCode.ReplaceAllString(values["Exec"], ""),
						strings.ToLower(values["StartupWMClass"]),
					},
				)
			}
		}
	}
	// If several entries run one program, the shortest command is the application itself.
	slices.SortStableFunc(entries, func(a, b desktopEntry) int {
		return len(a.command) - len(b.command)
	})
	return entries
}

// entryCache caches the desktop entries. It is cleared before each launch, because an application
// may have been installed since.
var entryCache atomic.Pointer[[]desktopEntry]

func installed() []desktopEntry {
	entries := entryCache.Load()
	if entries == nil {
		entries = new(readEntries())
		entryCache.Store(entries)
	}
	return *entries
}

func programOf(pid string) string {
	line, _ := os.ReadFile("/proc/" + pid + "/cmdline") // the process may have exited
	first, _, _ := strings.Cut(string(line), "\x00")
	return filepath.Base(first)
}

// windows lists the applications' windows, with every name that each application is known by.
func windows(display *x11.Display) []link.Window {
	all, entries := display.Windows(), installed()
	for i := range all {
		nameWindow(&all[i], entries)
	}
	// A dialog often has a class of its own, but is of the same application as its parent.
	for i := range slices.Backward(all) {
		w := &all[i]
		at := slices.IndexFunc(all, func(other link.Window) bool { return other.ID == w.Parent && other.PID == w.PID })
		if at >= 0 {
			parent := all[at]
			w.Name, w.BundleID, w.Entry = parent.Name, parent.BundleID, parent.Entry
			w.Aliases = append(w.Aliases, parent.Aliases...)
		}
	}
	return all
}

// nameWindow names a window's application after its desktop entry, if it has one.
func nameWindow(w *link.Window, entries []desktopEntry) {
	// A script such as soffice may start a program such as soffice.bin.
	program := strings.ToLower(programOf(fmt.Sprint(w.PID)))
	w.Aliases = append(w.Aliases, program, strings.TrimSuffix(strings.TrimSuffix(program, ".bin"), "-bin"))

	// The class comes first, as Calc and Writer are one program with two entries.
	at := slices.IndexFunc(entries, func(e desktopEntry) bool {
		return e.windowClass != "" && slices.Contains(w.Aliases, e.windowClass)
	})
	if at >= 0 {
		w.Entry = entries[at].id
	} else {
		at = slices.IndexFunc(entries, func(e desktopEntry) bool {
			return e.id == w.BundleID || slices.Contains(w.Aliases, strings.ToLower(e.program))
		})
	}
	if at >= 0 {
		e := entries[at]
		w.Name, w.BundleID = cmp.Or(e.name, w.Name), cmp.Or(w.BundleID, e.id)
		w.Aliases = append(w.Aliases, strings.ToLower(e.id), strings.ToLower(e.program))
	}
	w.Aliases = append(w.Aliases, strings.ToLower(w.Name), strings.ToLower(w.BundleID))
}

var plainName = regexp.MustCompile(`^[\w][\w.+-]*$`)

// commandFor returns the command that starts the application of that name.
func commandFor(name string) (string, error) {
	var names []string
	entryCache.Store(nil)
	for _, e := range installed() {
		if strings.EqualFold(name, e.id) || strings.EqualFold(name, e.name) ||
			strings.EqualFold(name, e.program) {
			return e.command, nil
		}
		names = append(names, e.name)
	}
	if _, err := exec.LookPath(name); err == nil && plainName.MatchString(name) {
		return name, nil
	}
	return "", api.Errorf(
		api.AppNotFound,
		"no application %.80q is running or installed. Installed are: %s",
		name,
		cmp.Or(strings.Join(names[:min(len(names), 20)], ", "), "none"),
	)
}

// isStarting reports whether a command has probably just started the application of that name. Its
// process may have another name, as it does while the script that starts Chromium runs.
func isStarting(name string, sh *shell) bool {
	hasName := func(path string) bool { return strings.EqualFold(filepath.Base(path), name) }
	for _, command := range sh.commandsSince(time.Now().Add(-launchTimeout)) {
		if slices.ContainsFunc(strings.FieldsFunc(command, isShellSeparator), hasName) {
			return true
		}
	}
	processes, _ := filepath.Glob("/proc/[0-9]*") // the pattern is valid
	return slices.ContainsFunc(processes, func(path string) bool { return hasName(programOf(filepath.Base(path))) })
}

func isShellSeparator(r rune) bool { return strings.ContainsRune(" \t\n;&|()", r) }

// launch starts an application, and returns its first window.
func launch(ctx context.Context, display *x11.Display, sh *shell, p link.Program) (link.Window, error) {
	before := display.Windows()
	var j *job
	var exited <-chan int
	for began := time.Now(); time.Since(began) < launchTimeout; {
		var own []int
		if j != nil {
			own = readProcesses().descendants(j.pid)
		}
		for _, w := range windows(display) {
			isNew := !slices.ContainsFunc(before, func(old link.Window) bool { return old.ID == w.ID })
			if w.Onscreen &&
				(slices.Contains(w.Aliases, strings.ToLower(p.Name)) ||
					isNew && slices.Contains(own, w.PID)) {
				return w, nil
			}
		}
		if j == nil && (time.Since(began) > launchTimeout/2 || !isStarting(p.Name, sh)) {
			command, err := commandFor(p.Name)
			if err == nil {
				j, err = sh.start(p.Holder, "user", command, nil)
			}
			if err != nil {
				return link.Window{}, err
			}
			defer func() { go j.output.take() }()
			exited = j.code
		}
		select {
		case code := <-exited:
			// With code 0, a child process may still open the window.
			if code != 0 {
				_, stderr, _ := j.output.take()
				return link.Window{}, api.Errorf(
					api.LaunchFailed,
					"%s ended with code %d, saying %.300q. To give it arguments, start it with "+
						"agent.computer.shell('... &')",
					p.Name,
					code,
					stderr,
				)
			}
		case <-time.After(40 * time.Millisecond):
		case <-ctx.Done():
			return link.Window{}, ctx.Err()
		}
	}
	return link.Window{}, &api.Error{
		Code:      api.LaunchFailed,
		Uncertain: true,
		Message:   fmt.Sprintf("%s was started, but showed no window within %s", p.Name, launchTimeout),
	}
}
