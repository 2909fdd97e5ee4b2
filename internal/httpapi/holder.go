package httpapi

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

// These are in the order in which to look for them, since a user agent names the browsers that it derives from.
var (
	browserNames = [][2]string{
		{"Edg", "Edge"},
		{"Firefox", "Firefox"},
		{"FxiOS", "Firefox"},
		{"Chrome", "Chrome"},
		{"CriOS", "Chrome"},
		{"Safari", "Safari"},
	}
	systemNames = [][2]string{
		{"Android", "Android"},
		{"iPhone", "iPhone"},
		{"iPad", "iPad"},
		{"Windows", "Windows"},
		{"Mac OS", "Mac"},
		{"Linux", "Linux"},
	}
)

// DeviceOf describes where a request comes from, such as "Firefox, Linux". The API knows no person's
// name, so this is shown as the holder of control.
func DeviceOf(r *http.Request) string {
	if r.UserAgent() == chatCardAgent {
		return "Card in a chat"
	}
	var parts []string
	for _, names := range [][][2]string{browserNames, systemNames} {
		if i := slices.IndexFunc(
			names,
			func(name [2]string) bool { return strings.Contains(r.UserAgent(), name[0]) },
		); i >= 0 {
			parts = append(parts, names[i][1])
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "HTTP API")
}
