package install

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"wheelhouse/internal/api"
)

const (
	// Version is the pinned build of Chrome for Testing. Its makers publish no digest of it.
	Version         = "155.0.8059.79"
	defaultMirror   = "https://storage.googleapis.com/chrome-for-testing-public"
	maxArchiveBytes = 1 << 30
)

// platform returns Chrome for Testing's name for this system. Windows on Arm runs the x64 build.
func platform() string {
	return map[string]string{
		"linux/amd64":   "linux64",
		"linux/arm64":   "linux-arm64",
		"darwin/amd64":  "mac-x64",
		"darwin/arm64":  "mac-arm64",
		"windows/amd64": "win64",
		"windows/arm64": "win64",
	}[runtime.GOOS+"/"+runtime.GOARCH]
}

// Folder returns the name of the top-level folder in this system's archive.
func Folder() string { return "chrome-headless-shell-" + platform() }

// ArchivePath is where this system's archive is under a mirror.
func ArchivePath() string { return "/" + Version + "/" + platform() + "/" + Folder() + ".zip" }

// Program returns where the pinned build's program is, once it is installed under dir.
func Program(dir string) string { return filepath.Join(dir, Version, program()) }

func program() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(Folder(), "chrome-headless-shell.exe")
	}
	return filepath.Join(Folder(), "chrome-headless-shell")
}

var isDigest = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)

// checkSource refuses a source that is verified by neither HTTPS nor a digest.
func checkSource(source api.Source) error {
	mirror, err := url.Parse(cmp.Or(source.Mirror, defaultMirror))
	var problem string
	switch {
	case platform() == "":
		problem = "Chrome for Testing has no build for this system. Install Chromium with its package manager"
	case source.SHA256 != "" && !isDigest.MatchString(source.SHA256):
		problem = "--sha256 must be 64 hexadecimal digits"
	case source.Archive != "" && source.SHA256 == "":
		problem = "--archive needs --sha256, the digest that the archive had where you downloaded it"
	case source.Archive != "":
	case err != nil || mirror.Host == "" || mirror.Scheme != "https" && mirror.Scheme != "http":
		problem = "--mirror must be an address such as https://mirror.example.com/chrome-for-testing"
	case mirror.Scheme == "http" && source.SHA256 == "":
		problem = "a mirror without HTTPS needs --sha256, the digest of the archive"
	}
	if problem != "" {
		return api.Errorf(api.InstallFailed, "the browser was not installed: %s", problem)
	}
	return nil
}

// fetch copies the archive to path, so that the bytes that are checked are the bytes that are
// unpacked.
func fetch(ctx context.Context, request Request, path string, progress func(done, total int64)) error {
	from, size, err := openSource(ctx, request)
	if err != nil {
		return err
	}
	defer from.Close()
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	sum := sha256.New()
	copied, err := io.Copy(
		io.MultiWriter(file, sum, &progressWriter{ctx: ctx, total: size, progress: progress}),
		io.LimitReader(from, maxArchiveBytes+1),
	)
	got := fmt.Sprintf("%x", sum.Sum(nil))
	err = errors.Join(err, file.Close())
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the download was cut short after %d of %d bytes", copied, size)
	case err != nil:
		return err
	case copied > maxArchiveBytes:
		return errors.New("the archive is over 1 GiB")
	case request.SHA256 != "" && !strings.EqualFold(got, request.SHA256):
		return fmt.Errorf("the archive's SHA-256 is %s, not the one given", got)
	}
	return nil
}

func openSource(ctx context.Context, request Request) (io.ReadCloser, int64, error) {
	if request.Archive != "" {
		info, err := os.Stat(request.Archive)
		if err != nil || !info.Mode().IsRegular() {
			return nil, 0, fmt.Errorf("there is no file %s", request.Archive)
		}
		file, err := os.Open(request.Archive)
		return file, info.Size(), err
	}
	req, err := http.NewRequestWithContext(
		ctx,
		http.MethodGet,
		strings.TrimRight(cmp.Or(request.Mirror, defaultMirror), "/")+ArchivePath(),
		nil,
	)
	if err != nil {
		return nil, 0, err
	}
	client := &http.Client{
		Transport: request.Transport,
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) > 10 || next.URL.Scheme != "https" && request.SHA256 == "" {
				return errors.New("it redirects in a loop, or away from HTTPS")
			}
			return nil
		},
	}
	response, err := client.Do(req)
	if err != nil {
		return nil, 0, fmt.Errorf("%s could not be fetched: %w", req.URL.Redacted(), errors.Unwrap(err))
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, 0, fmt.Errorf("%s answered HTTP %d", req.URL.Redacted(), response.StatusCode)
	}
	return response.Body, response.ContentLength, nil
}

// A progressWriter counts the bytes that are written, and stops a copy whose context has ended.
type progressWriter struct {
	ctx         context.Context
	done, total int64
	progress    func(done, total int64)
}

func (m *progressWriter) Write(p []byte) (int, error) {
	m.done += int64(len(p))
	m.progress(m.done, m.total)
	return len(p), m.ctx.Err()
}
