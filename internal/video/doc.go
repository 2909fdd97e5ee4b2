// Package video records a tab while a script of actions plays in it.
//
//	script, err := video.ParseScript(options)
//	job, err := recorder.Start(tab, script)
//
// It is an adapter: each action and each frame is a command, which passes the pipeline like any other.
// So a recording stops when a person takes over, and the hooks see what it does.
package video
