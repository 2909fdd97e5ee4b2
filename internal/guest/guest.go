// Package guest is the program that runs inside a desktop: commands, files, screen, input and the accessibility tree.
//
//	err := guest.Serve(ctx, workspace, os.Stdin, os.Stdout)
//
// It uses the X display in DISPLAY, or else starts one of its own. When its input ends, so does all that it started. It runs on Linux.
package guest

// SupervisorCommand is the hidden command by which the program runs Supervise.
const SupervisorCommand = "guest-command"
