package browser

import "regexp"

// Withheld stands in for a secret that the policy keeps from the agent.
const Withheld = "[withheld]"

// withholdScript tells the page script to keep passwords to itself. See injected/secrets.ts.
const withholdScript = "\nglobalThis.withholding = true;"

var secretHeader = regexp.MustCompile(`auth|cookie|token|secret|session|passw|credential|signature|csrf|xsrf|jwt|key$`)

// inWorld returns a script for our isolated world, under the context's policy.
func (c *Context) inWorld(script string) string {
	if c.options.Managed {
		return script + withholdScript
	}
	return script
}

// withhold keeps out of the history the headers that may hold a login, under the managed policy
// and in a person's own browser.
func (c *Context) withhold(headers map[string]string) map[string]string {
	if !c.options.Managed && c.Kind.IsOurs() {
		return headers
	}
	for name := range headers {
		if secretHeader.MatchString(name) {
			headers[name] = Withheld
		}
	}
	return headers
}
