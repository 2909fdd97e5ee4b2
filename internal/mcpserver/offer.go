package mcpserver

import (
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/api"
	"wheelhouse/internal/tools/catalog"
)

var (
	//go:embed description.txt
	description string
	//go:embed instructions.txt
	instructions string
)

const desktopLine = "\n- There is a Linux desktop too: agent.computer.shell(cmd), and (await " +
	"agent.computerUse.getApp(name)).getAXState(). First read " +
	"await agent.documentation.get('computer-use')"

// An Offer determines the tools and the instructions that a client gets.
type Offer struct {
	// Sets names the tool sets that the client asked for.
	Sets []string
	api.Offer
	// Card is offered to the clients that declare MCP Apps, unless it is nil.
	Card *Card
}

// Instructions returns the MCP server's instructions, which tell a model when to use it.
func (o Offer) Instructions() string {
	guidance := strings.TrimSpace(instructions)
	if !slices.Contains(o.Sets, catalog.JS) {
		guidance = strings.NewReplacer(
			"by JavaScript through the js tool", "through its tools",
			"Use js only", "Use them only",
		).Replace(guidance)
	}
	if o.Desktop {
		guidance = strings.Replace(
			guidance,
			"only for browser work and for handling what that yields.",
			"only for work in that browser, and on its separate Linux desktop, which has a shell and applications.",
			1,
		)
	}
	return guidance
}

// Tools returns the tools of the requested sets, except those that an admin has turned off.
func (o Offer) Tools() []*mcp.Tool {
	off := map[string]bool{
		catalog.Managed:  o.Off.Browser,
		catalog.Computer: o.Off.Computer,
		catalog.JS:       o.Off.Browser && !o.Desktop,
	}
	sets := slices.DeleteFunc(slices.Clone(o.Sets), func(set string) bool { return off[set] })
	if slices.Contains(sets, catalog.Managed) && o.Desktop {
		sets = append(sets, catalog.Bridge)
	}
	listed := catalog.Tools(sets...)
	if slices.Contains(sets, catalog.JS) {
		text := strings.TrimSpace(description)
		if o.Desktop {
			text += desktopLine
		}
		if o.Managed {
			text = strings.NewReplacer(
				" evaluate,", "",
				"no fetch or shell,", "no fetch, shell, evaluate or cookies,",
			).Replace(text)
		}
		listed = append(
			listed,
			catalog.Tool{
				Name:        toolName,
				Title:       "Browser",
				Description: text,
				InputSchema: json.RawMessage(inputSchema),
			},
		)
	}
	tools := []*mcp.Tool{}
	for _, tool := range listed {
		annotations := &mcp.ToolAnnotations{
			Title:         tool.Title,
			ReadOnlyHint:  tool.ReadOnly,
			OpenWorldHint: new(true),
		}
		if !tool.ReadOnly { // the tool can buy, send and delete on any site
			annotations.DestructiveHint = new(true)
		}
		tools = append(
			tools,
			&mcp.Tool{
				Name:        tool.Name,
				Description: tool.Description,
				InputSchema: tool.InputSchema,
				Annotations: annotations,
			},
		)
	}
	return tools
}
