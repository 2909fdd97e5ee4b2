package desktop

import (
	"context"
	"os/exec"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

// desktopLabel marks the containers that are offered as desktops. A service's name would not do,
// since a session could then name any container of the machine's.
const desktopLabel = "wheelhouse.desktop"

// composed runs a guest in a container that is running already, and which it neither makes nor removes.
func composed(ctx context.Context, d *desktop) (p plan, err error) {
	if d.temporary {
		return p, api.Errorf(
			api.ComposeManaged,
			"Compose manages the desktops here, so none can be made for this session. Name one with --desktop",
		)
	}
	e, err := findEngine(ctx, d.spec.Runtime)
	if err != nil {
		return p, err
	}
	output, err := e.run(ctx, "ps", "--filter", "label="+desktopLabel, "--format", "{{.ID}}")
	var found []string
	wanted := d.spec.Desktop
	if d.owner.Account != "" {
		wanted = d.owner.Account + "/" + wanted
	}
	for id := range strings.FieldsSeq(string(output)) {
		// A filter on the value would be a pattern to some engines.
		name, _ := e.run(
			ctx,
			"container",
			"inspect",
			"--format",
			`{{index .Config.Labels "`+desktopLabel+`"}}`,
			id,
		)
		if strings.TrimSpace(string(name)) == wanted {
			found = append(found, id)
		}
	}
	if err != nil {
		return p, api.Errorf(api.ComputerUnavailable, "the container engine does not work: %v", err)
	}
	if len(found) != 1 {
		return p, api.Errorf(
			api.ComposeOffline,
			"%d running containers have the label %s=%s, and there must be one. "+
				"Start it with Compose, or name another with --desktop",
			len(found),
			desktopLabel,
			wanted,
		)
	}
	p.cmd, p.setup = exec.Command(
		e.path,
		"exec",
		"--interactive",
		found[0],
		"wheelhouse",
		"guest",
	), link.Setup{
		Proxy: d.spec.Network == api.PublicProxy,
	}
	return p, nil
}
