package desktop

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// sharedPatterns lists what a sandbox sees of the host, read-only: the programs, and the settings
// that hold nothing private. Many applications do not start without theirs.
const sharedPatterns = `
	/usr /bin /sbin /lib /lib32 /lib64 /libx32 /var/cache/fontconfig /var/lib/ca-certificates
	/etc/alternatives /etc/fonts /etc/ld.so.* /etc/localtime /etc/timezone /etc/os-release /etc/magic
	/etc/mime.types /etc/protocols /etc/services /etc/terminfo /etc/inputrc /etc/paper*
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ca-certificates /etc/pki/ca-trust /etc/pki/tls/certs
	/etc/crypto-policies
	/etc/X11/app-defaults /etc/xdg/openbox /etc/xdg/menus /etc/xdg/xfce4 /etc/xdg/libfm /etc/gtk-[234].0
	/etc/java* /etc/libreoffice /var/lib/libreoffice /etc/chromium.d /etc/chromium/master_preferences
	/etc/firefox-esr /etc/thunderbird /etc/gimp /etc/inkscape /etc/ImageMagick* /etc/ghostscript
	/var/lib/ghostscript /etc/texmf /var/lib/texmf /etc/matplotlibrc /etc/vim /etc/emacs /etc/groff
	/var/lib/dictionaries-common /var/lib/aspell`

// sharedPaths returns all that a sandbox sees of the host.
func sharedPaths(hidden []string) (paths []string) {
	for pattern := range strings.FieldsSeq(sharedPatterns) {
		found, _ := filepath.Glob(pattern) // the patterns are valid
		paths = append(paths, found...)
	}
	return append(paths, applicationFolders("/usr/share/applications", "/opt", hidden)...)
}

var execLine = regexp.MustCompile(`(?m)^Exec=(?:"(/[^"\n]+)"|(/\S+))`)

// applicationFolders returns the folders below opt that have the program of a desktop entry, as
// Google Chrome and most Electron applications do. The rest of /opt may be a server's own.
func applicationFolders(entries, opt string, hidden []string) (folders []string) {
	isInside := func(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }
	paths, _ := filepath.Glob(filepath.Join(entries, "*.desktop")) // the pattern is valid
	for _, path := range paths {
		text, _ := os.ReadFile(path) // one that cannot be read names nothing
		parts := execLine.FindSubmatch(text)
		if parts == nil {
			continue
		}
		program, err := filepath.EvalSymlinks(string(parts[1]) + string(parts[2]))
		folder := filepath.Dir(program)
		overlapsHidden := slices.ContainsFunc(hidden, func(dir string) bool {
			resolved, err := filepath.EvalSymlinks(dir)
			return err == nil && (isInside(resolved, folder) || isInside(folder, resolved))
		})
		if err == nil && isInside(filepath.Dir(folder), opt) && !overlapsHidden && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}
