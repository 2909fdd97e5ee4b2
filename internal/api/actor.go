package api

// An Actor is who a command comes from.
type Actor string

// The actors.
const (
	// ByAgent is a model, through a cell or another tool.
	ByAgent Actor = "agent"
	// ByPerson is somebody who watches the session, or has control of it.
	ByPerson Actor = "person"
	// ByRecording is the script of a video, which an agent started and which runs by itself.
	ByRecording Actor = "recording"
)
