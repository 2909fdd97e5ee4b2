package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"wheelhouse/internal/api"
	"wheelhouse/internal/files"
	"wheelhouse/internal/mcpserver"
)

func mcpCommand() *cobra.Command {
	return withServerFlag(withSessionFlags(&cobra.Command{
		Use:   "mcp",
		Short: "Serve the tools over MCP, on standard input and output",
		Long: "Serve the js tool, or those that --tools names, over MCP. " +
			"This is the command for an MCP client to run.\nIts session closes when the client leaves, unless " +
			"--session names it.",
		Example: "  wheelhouse setup claude-code    # has a client run it",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// With SIGPIPE handled, a write to a closed stdout returns an error and does not kill
			// the process.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			front := newFrontEnd(cmd, throwawaySession("mcp"))
			defer front.Close()
			// Any other mistake in the settings is the result of each call, where a model can read it.
			if _, err := front.settings(); api.HasCode(err, api.InvalidRule) {
				return err
			}
			offer := front.offer(cmd.Context())
			if os.Geteuid() == 0 && front.fleetClient() == nil {
				fmt.Fprintln(
					cmd.ErrOrStderr(),
					"wheelhouse: warning: running as root, so Chromium's sandbox is off",
				)
			}
			return mcpserver.Serve(
				cmd.Context(), mcpserver.Stdio(os.Stdin, os.Stdout), front, front.template, offer,
			)
		},
	}))
}

func jsCommand() *cobra.Command {
	var timeoutMs int
	var file, title string
	cmd := withSessionFlags(&cobra.Command{
		Use:   "js [CODE]",
		Short: "Run one cell of JavaScript, and print its result",
		Long: "Run one cell of JavaScript, and print its result. " +
			"With - as CODE, the code is read from standard input.\n" +
			"The session, named default, keeps its tabs and refs between runs. " +
			"Images are saved, and their paths printed.",
		Example: "  wheelhouse js \"await page.goto('example.com'); await page.look()\"\n  wheelhouse " +
			"js --file task.js",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || (file == "") == (len(args) == 0) {
				return errors.New("js takes either CODE or --file FILE")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			front := newFrontEnd(cmd, api.SessionSpec{ID: "default", Named: true, Keep: true})
			defer front.Close()
			cell, err := front.template()
			if err != nil {
				return err
			}
			cell.Title = title
			cell.Timeout = time.Duration(timeoutMs) * time.Millisecond
			cell.SaveImages = front.fleetClient() == nil
			cell.Code, err = codeOf(cmd, args, file)
			if err != nil {
				return err
			}
			if err := cell.Check(); err != nil {
				return err
			}
			stop := showInstallation(cmd.Context(), front, cmd.ErrOrStderr(), 500*time.Millisecond)
			result, err := front.Run(cmd.Context(), cell)
			stop()
			if err != nil {
				return err
			}
			if front.fleetClient() != nil {
				err = saveImages(result)
			}
			return cmp.Or(printResult(cmd, result), err)
		},
	})
	cmd.Flags().IntVar(
		&timeoutMs,
		"timeout-ms",
		int(api.DefaultTimeout.Milliseconds()),
		"stop the cell after this many `MILLISECONDS`",
	)
	cmd.Flags().StringVar(&file, "file", "", "run the JavaScript in this `FILE`, in place of CODE")
	cmd.Flags().StringVar(&title, "title", "", "the `TEXT` that the panel shows for this cell")
	return withServerFlag(cmd)
}

// codeOf returns the code of a js command: its argument, its standard input, or a file.
func codeOf(cmd *cobra.Command, args []string, path string) (string, error) {
	switch {
	case path == "" && args[0] == "-":
		return readCode(cmd.InOrStdin())
	case path == "":
		return args[0], nil
	}
	code, err := readCodeFile(path)
	if err != nil {
		return "", api.Errorf(api.InvalidArgument, "--file: %v. Give the path of a JavaScript file", err)
	}
	return code, nil
}

func readCodeFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readCode(file)
}

// saveImages writes the images of a remote runner's result to temporary files on this machine.
func saveImages(result *api.Result) error {
	for _, block := range result.Content {
		if image := block.Image; image != nil {
			file, err := os.CreateTemp("", "wheelhouse-*."+files.SafeName(path.Base(image.MimeType)))
			image.Path = ""
			if err != nil {
				return err
			}
			_, err = file.Write(image.Data)
			if err = errors.Join(err, file.Close()); err != nil {
				return err
			}
			image.Path = file.Name()
		}
	}
	return nil
}

// readCode reads a script, which may have a byte order mark. It stops one byte past the size limit,
// which is enough for Call.Check to refuse the script.
func readCode(in io.Reader) (string, error) {
	code, err := io.ReadAll(
		io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), api.MaxCodeBytes+1),
	)
	return string(code), err
}

// printResult writes a result to standard output, or to standard error if the cell failed.
func printResult(cmd *cobra.Command, result *api.Result) error {
	out := cmd.OutOrStdout()
	if result.IsError {
		out = cmd.ErrOrStderr()
	}
	for _, block := range result.Content {
		switch {
		case block.Image != nil && block.Image.Path != "":
			fmt.Fprintln(out, "image saved to", block.Image.Path)
		case block.Image == nil:
			fmt.Fprintln(out, block.Text+string(block.Raw))
		}
	}
	if result.Structured != nil {
		fmt.Fprintln(out, string(result.Structured))
	}
	if result.IsError {
		return errReported
	}
	return nil
}
