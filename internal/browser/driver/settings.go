package driver

import "strings"

// Settings are the state that a page is given, as opposed to what it is asked to do.
// The driver applies them to each frame and worker as it attaches. The zero value of a field is the
// browser's default. The maps and slices must not change once they have been given to a driver.
type Settings struct {
	// Viewport is zero for a page that has the size of its window. It then sends Resized events.
	Viewport Size
	Device   Device
	HasTouch bool
	Media    Media

	UserAgent, Locale, TimezoneID string
	Geolocation                   *Geolocation

	ExtraHeaders map[string]string
	// Logins answer HTTP authentication challenges. The first that fits is used.
	Logins  []Login
	Network NetworkConditions
	// CPUSlowdown is how many times slower the page's scripts run.
	CPUSlowdown float64

	DisableJavaScript, BypassCSP, IgnoreHTTPSErrors bool

	// InterceptFileChoosers replaces the browser's file picker with a FileChooserOpened event.
	InterceptFileChoosers bool
	// InterceptRequests holds each request, and sends a RequestPaused event. It turns the cache off.
	// Turning it off lets every request that is still held go on.
	InterceptRequests bool
	// Scripts run in order at the start of each document.
	Scripts []StartupScript
}

// A Device is the screen on which a viewport is shown. It has no effect without a viewport.
type Device struct {
	Screen      Size
	ScaleFactor float64
	IsMobile    bool
}

// Media is the emulated CSS media type and features. An empty field has the browser's default.
type Media struct {
	Type, ColorScheme, ReducedMotion, ForcedColors, Contrast string
}

// A Geolocation is a place, in degrees. Accuracy is in metres.
type Geolocation struct {
	Latitude  float64 `json:"latitude"`
	Longitude float64 `json:"longitude"`
	Accuracy  float64 `json:"accuracy"`
}

// A Login is a user name and password for HTTP authentication. An empty Origin stands for any.
type Login struct {
	Username string `json:"username"`
	Password string `json:"password"`
	Origin   string `json:"origin"`
	// Send is "always" to have page.request send the login before a server asks for it.
	Send string `json:"send"`
	// IsSecret is set if the password is a secret, which the cell has only named.
	IsSecret bool `json:"isSecret,omitempty"`
}

// Fits reports whether the login may be given to an origin.
func (l Login) Fits(origin string) bool { return l.Origin == "" || strings.EqualFold(l.Origin, origin) }

// NetworkConditions slow a page's requests. A speed of zero is no limit.
type NetworkConditions struct {
	Offline      bool    `json:"offline"`
	LatencyMs    float64 `json:"latencyMs"`
	DownloadKbps float64 `json:"downloadKbps"`
	UploadKbps   float64 `json:"uploadKbps"`
}

// A StartupScript runs in a page's own World, before the page's scripts.
type StartupScript struct {
	Source string
	// IsInstaller marks a script that may run twice, and that only defines globals. It runs in the
	// documents that are already open too, and it can call injected.BindingFunction.
	IsInstaller bool
	// InWorkers runs an installer in workers too.
	InWorkers bool
}
