// Package demo uses wheelhouse as a model would, on a bundled site. It opens a page, reads it,
// fills a form and checks the result, all through MCP.
package demo

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/version"
)

//go:embed site.html
var siteHTML string

// Site returns the bundled site: a form to book a berth, and its receipt.
func Site() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		form := r.URL.Query()
		with := "without"
		if form.Get("power") != "" {
			with = "with"
		}
		render(
			w,
			siteHTML,
			form.Get("boat") != "",
			map[string]string{"boat": form.Get("boat"), "quay": form.Get("quay"), "with": with},
		)
	})
}

// Receipt is what the site says when the task has been done.
const Receipt = "Kittiwake is expected at South Quay, with shore power."

// serve offers a site on loopback until stop is called.
func serve(site http.Handler) (address string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	server := &http.Server{Handler: site, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // ends at Close
	return listener.Addr().String(), func() { server.Close() }, nil
}

// A Server returns a transport to a new MCP server, which gets those flags in addition to the
// user's.
type Server func(flags ...string) (mcp.Transport, error)

func (s Server) connect(ctx context.Context, out io.Writer, flags ...string) (*scriptedAgent, error) {
	return s.connectWith(ctx, out, nil, flags...)
}

func (s Server) connectWith(
	ctx context.Context, out io.Writer, options *mcp.ClientOptions, flags ...string,
) (*scriptedAgent, error) {
	transport, err := s(flags...)
	if err != nil {
		return nil, err
	}
	client := mcp.NewClient(
		&mcp.Implementation{Name: "wheelhouse demo", Version: version.String()}, options,
	)
	session, err := client.Connect(ctx, transport, nil)
	return &scriptedAgent{session: session, out: out}, err
}

// Run does the task through an MCP server, and writes each cell and its result to out.
func Run(ctx context.Context, server Server, out io.Writer) error {
	address, stop, err := serve(Site())
	if err != nil {
		return err
	}
	defer stop()
	agent, err := server.connect(ctx, out, "--allow="+address)
	if err != nil {
		return err
	}
	defer agent.session.Close()

	form := agent.call(
		ctx,
		"Open the page and read it",
		fmt.Sprintf("await page.goto('%s')\nawait page.snapshot()", address),
	)
	ref := func(line string) string {
		if found := regexp.MustCompile(line + `.*\[ref=(\w+)\]`).FindStringSubmatch(form); found != nil {
			return "await page.ref('" + found[1] + "')"
		}
		agent.err = cmp.Or(agent.err, errors.New("the snapshot has no "+line))
		return ""
	}
	receipt := agent.call(ctx, "Fill the form, by the refs just read", strings.Join([]string{
		ref(`textbox "Boat name"`) + ".fill('Kittiwake')",
		ref(`combobox "Quay"`) + ".selectOption('South Quay')",
		ref(`checkbox "Shore power"`) + ".check()",
		ref(`button "Book"`) + ".click()",
		"await page.snapshot()",
	}, "\n"))
	agent.call(ctx, "Look at the result", "await page.screenshot()")
	if agent.err != nil {
		return agent.err
	}
	if !strings.Contains(receipt, Receipt) {
		return errors.New("the demo's site did not confirm the booking")
	}
	fmt.Fprintln(
		out,
		"That was three calls of one tool. To give it to your agent, have its MCP client run: wheelhouse mcp\nTo "+
			"see a person take the wheel, run: wheelhouse demo --handoff\nTo see a secret and an approval, run: wheelhouse demo --trust",
	)
	return nil
}

// A scriptedAgent calls the js tool, and prints each call. After one fails, it skips the rest.
type scriptedAgent struct {
	session *mcp.ClientSession
	out     io.Writer
	err     error
}

func (a *scriptedAgent) call(ctx context.Context, title, code string) string {
	if a.err != nil {
		return ""
	}
	fmt.Fprintf(a.out, "# %s\n%s\n\n", title, indented(code, "js> "))
	began := time.Now()
	result, err := a.session.CallTool(
		ctx,
		&mcp.CallToolParams{Name: "js", Arguments: map[string]string{"title": title, "code": code}},
	)
	a.err = err
	if err != nil {
		return ""
	}
	var parts []string
	for _, content := range result.Content {
		switch block := content.(type) {
		case *mcp.TextContent:
			parts = append(parts, block.Text)
		case *mcp.ImageContent:
			parts = append(parts, fmt.Sprintf("[%s, %d KiB]", block.MIMEType, len(block.Data)>>10))
		}
	}
	text := strings.Join(parts, "\n")
	if result.IsError {
		a.err = errors.New(text)
		return ""
	}
	fmt.Fprintf(a.out, "%s\n    (%d ms)\n\n", indented(text, "    "), time.Since(began).Milliseconds())
	return text
}

func indented(text, prefix string) string {
	return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix)
}
