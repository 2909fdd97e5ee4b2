package api

// A SecretInfo describes a secret, without its value.
type SecretInfo struct {
	Name string `json:"name"`
	// Origins are the sites, and Apps the desktop applications, into which it may be typed.
	Origins []string `json:"origins"`
	Apps    []string `json:"apps,omitempty"`
	// TOTP is set if the value is the seed of one-time codes.
	TOTP bool `json:"totp,omitempty"`
	// AnyField lets it go into a field that is no password field.
	AnyField bool `json:"anyField,omitempty"`
	// IsCommand is set if the value is a shell command, whose output is the secret.
	IsCommand bool `json:"isCommand,omitempty"`
}

// A Secret is a secret with its value.
type Secret struct {
	SecretInfo
	Value string `json:"value"`
}

// A SecretList has secrets in the order of their names.
type SecretList struct {
	Secrets []SecretInfo `json:"secrets"`
}

// A SentSecret is what a fleet's server sends to a runner for one of a session's secrets.
type SentSecret struct {
	Secret
	// Failure, if set, is why the server has no value to send.
	Failure *Error `json:"failure,omitempty"`
}
