package jsapi

import (
	"encoding/json"

	"wheelhouse/internal/command"
)

// desktopCommands are behind agent.computerUse. Those behind agent.computer are in package command.
func (c *cell) desktopCommands() []command.Command {
	return []command.Command{
		onCell("computer.check", func(command.None) error { return c.call.NoDesktop }),
		command.New(
			command.Spec{Name: "computer.tool", Scope: command.DesktopScope, Effect: command.Input},
			c.useDesktop,
		),
	}
}

// desktopToolParams call one of the tools of package a11y.
type desktopToolParams struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	// Show adds any screenshot to the cell's result.
	Show bool `json:"show"`
}

func (c *cell) useDesktop(r *command.Request, p desktopToolParams) (command.ValueAndBytes, error) {
	answer, err := c.apps.Call(r.Ctx, p.Name, p.Arguments)
	if err == nil && answer.Image != nil && p.Show {
		c.draft.Frame(answer.Image, answer.FrameID)
	}
	return command.ValueAndBytes{Value: answer, Data: answer.Image}, err
}
