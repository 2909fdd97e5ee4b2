package desktop

import (
	"context"
	"os/exec"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

// desktopLabel marks the containers that may be used as desktops. Choosing by service name would
// let a session use any container on the machine.
const desktopLabel = "wheelhouse.desktop"

// planCompose runs a guest in a container that Compose already runs. It neither creates nor removes
// it.
func planCompose(ctx context.Context, d *desktop) (p launchPlan, err error) {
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
		// Compare the value here, because some engines treat a filter's value as a pattern.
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
	p.cmd = exec.Command(e.path, "exec", "--interactive", found[0], "wheelhouse", "guest")
	p.setup = link.Setup{Proxy: d.spec.Network == api.PublicProxy}
	return p, nil
}
