package desktop

import (
	"bytes"
	"image"
	_ "image/jpeg" // the formats that a guest sends
	_ "image/png"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

const (
	maxSide = 16384
	// gestureTimeout bounds one gesture, which may be a long text or a held key.
	gestureTimeout = 5 * time.Minute
	// MaxTypedChars bounds the text that one gesture types.
	MaxTypedChars = 16_000
)

// Capture takes a screenshot, and checks that the guest sent a valid image of the stated size.
func (s *Screen) Capture(shot link.Shot) (link.Picture, []byte, error) {
	picture, data, err := exchange(s, requestTimeout, link.Capture, shot, nil)
	if err != nil || len(data) == 0 && shot.Unlike != 0 {
		return picture, nil, err
	}
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || (format == "jpeg") != shot.JPEG || !shot.JPEG && format != "png" ||
		config.Width != picture.Area.Width ||
		config.Height != picture.Area.Height ||
		max(config.Width, config.Height) > maxSide {
		s.guest.client.Close("it sent a picture that is not one")
		return picture, nil, api.Errorf(
			api.ComputerUnavailable,
			"the desktop sent a picture that is not one, and was stopped. "+
				"The next call starts a new desktop, with the same workspace",
		)
	}
	return picture, data, nil
}

// Play sends input. If window is not zero, the input is sent only if that window's application
// would get it.
func (s *Screen) Play(window uint32, steps ...link.Step) error {
	_, _, err := exchange(s, gestureTimeout, link.Input, link.Gesture{Steps: steps, For: window}, nil)
	return err
}

// A Frame is a screenshot that coordinates can refer to. The zero value means that there is none.
type Frame struct {
	ID    string
	Epoch uint64
	Area  link.Rect
}

// At converts a point of the screenshot to a point of the screen.
func (f Frame) At(x, y float64) (image.Point, error) {
	if x < 0 || y < 0 || x >= float64(f.Area.Width) || y >= float64(f.Area.Height) ||
		x != float64(int(x)) ||
		y != float64(int(y)) {
		return image.Point{}, api.Errorf(
			api.PointInvalid,
			"(%g, %g) is not a whole pixel of the screenshot, which is %d by %d. Nothing was sent",
			x,
			y,
			f.Area.Width,
			f.Area.Height,
		)
	}
	return image.Pt(f.Area.X+int(x), f.Area.Y+int(y)), nil
}

// Invalid returns the error for input with invalid arguments.
func Invalid(format string, args ...any) error {
	return api.Errorf(api.InvalidArgument, "nothing was sent: "+format, args...)
}

// A LimitError is the error for input that is over a limit. The computer tools report it as an
// invalid argument, and agent.computerUse as LIMIT_EXCEEDED.
type LimitError struct{ error }

func (e LimitError) Unwrap() error { return e.error }

func overLimit(format string, args ...any) error { return LimitError{Invalid(format, args...)} }

// Release is the gesture that releases every key and button.
var Release = []link.Step{{Kind: "release"}}

// Move returns the step that moves the pointer to a point.
func Move(at image.Point) link.Step { return link.Step{Kind: "move", X: at.X, Y: at.Y} }

func wait(ms int) link.Step { return link.Step{Kind: "wait", Ms: ms} }

// Holding returns steps with keys held around them.
func Holding(keys []string, steps ...link.Step) (all []link.Step) {
	for _, key := range keys {
		all = append(all, link.Step{Kind: "keydown", Text: key})
	}
	all = append(all, steps...)
	for _, key := range slices.Backward(keys) {
		all = append(all, link.Step{Kind: "keyup", Text: key})
	}
	return all
}

// Chord splits keys that are pressed together, as in "ctrl+shift+t" or "ctrl++". After a modifier,
// "A" means the A key without Shift.
func Chord(text string) (keys []string) {
	for rest := text; rest != ""; {
		_, size := utf8.DecodeRuneInString(rest) // a + that comes first is the key
		name, after, _ := strings.Cut(rest[size:], "+")
		name, rest = rest[:size]+name, after
		if strings.TrimSpace(name) != "" {
			name = strings.TrimSpace(name)
		}
		if len(keys) > 0 && len(name) == 1 {
			name = strings.ToLower(name)
		}
		keys = append(keys, name)
	}
	return keys
}

func buttonPresses(button, times int) (steps []link.Step) {
	for range times {
		steps = append(steps, link.Step{Kind: "down", Button: button}, link.Step{
			Kind:   "up",
			Button: button,
		})
	}
	return steps
}

// Click returns the steps of a click. An empty button means the left one.
func Click(at image.Point, button string, count int) ([]link.Step, error) {
	number := map[string]int{"": 1, "left": 1, "l": 1, "middle": 2, "m": 2, "right": 3, "r": 3}[button]
	if number != 0 && count > 3 {
		return nil, overLimit("the count of clicks must be 1 to 3")
	}
	if number == 0 || count < 1 {
		return nil, Invalid("the button must be left, right or middle, and the count 1 to 3")
	}
	return append([]link.Step{Move(at)}, buttonPresses(number, count)...), nil
}

// Drag returns the steps of a drag, which is slow enough for a GUI toolkit to detect.
func Drag(from, to image.Point) []link.Step {
	const parts = 12
	steps := []link.Step{Move(from), {Kind: "down", Button: 1}, wait(50)}
	for i := 1; i <= parts; i++ {
		steps = append(steps, Move(from.Add(to.Sub(from).Mul(i).Div(parts))), wait(15))
	}
	return append(steps, wait(50), link.Step{Kind: "up", Button: 1})
}

// Scroll returns the steps that turn the wheel by some notches.
func Scroll(at image.Point, direction string, notches int) ([]link.Step, error) {
	button := map[string]int{
		"up":    4,
		"u":     4,
		"down":  5,
		"d":     5,
		"left":  6,
		"l":     6,
		"right": 7,
		"r":     7,
	}[direction]
	if button == 0 {
		return nil, Invalid("the direction must be up, down, left or right")
	}
	return append([]link.Step{Move(at)}, buttonPresses(button, notches)...), nil
}

// Type returns the step that types a text.
func Type(text string) ([]link.Step, error) {
	if utf8.RuneCountInString(text) > MaxTypedChars {
		return nil, overLimit(
			"a text to type can have at most %d characters. Type it in parts, or paste it",
			MaxTypedChars,
		)
	}
	if strings.ContainsFunc(
		text,
		func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\r\n\t", r) },
	) {
		return nil, Invalid("a text to type can have no control characters but Tab and line breaks")
	}
	return []link.Step{{Kind: "text", Text: text}}, nil
}

// Press returns the steps that press a chord a number of times, holding it each time.
func Press(keys []string, times int, hold time.Duration) (steps []link.Step, err error) {
	if len(keys) == 0 || times < 1 || hold < 0 {
		return nil, Invalid("a chord needs a key, is pressed at least once, and is held for 0 s or more")
	}
	if len(keys) > 6 || times > 100 || hold*time.Duration(times) > time.Minute {
		return nil, overLimit(
			"a chord has at most 6 keys, is repeated at most 100 times, and is held for at most 60 s in all",
		)
	}
	for range times {
		steps = append(steps, Holding(keys, wait(int(hold.Milliseconds())))...)
	}
	return steps, nil
}
