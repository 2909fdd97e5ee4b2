// Package guest is the program that runs inside a desktop. It serves commands, files, screenshots,
// input and the accessibility tree to a runner.
//
//	err := guest.Serve(ctx, workspace, os.Stdin, os.Stdout)
//
// It runs only on Linux. It uses the X display in DISPLAY, or else starts its own. When its input
// ends, it kills everything that it started.
package guest

// SupervisorCommand is the hidden command by which the program runs Supervise.
const SupervisorCommand = "guest-command"
