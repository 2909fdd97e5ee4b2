package atspi

// The states that matter here, by AT-SPI's numbers.
const (
	stateActive    = 1
	stateChecked   = 4
	stateDefunct   = 6
	stateEditable  = 7
	stateEnabled   = 8
	stateExpanded  = 10
	stateFocused   = 12
	statePressed   = 20
	stateSelected  = 23
	stateSensitive = 24
	stateShowing   = 25
	stateVisible   = 30
	stateHasPopup  = 42
	stateReadOnly  = 43
)

var flagStates = []struct {
	number int
	name   string
}{
	{stateFocused, "focused"},
	{stateEditable, "editable"},
	{stateChecked, "checked"},
	{statePressed, "pressed"},
	{stateSelected, "selected"},
	{stateExpanded, "expanded"},
	{stateHasPopup, "has_menu"},
}

type states []uint32

func (o object) states() (s states, err error) {
	err = o.call("Accessible.GetState", &s)
	return s, err
}

func (s states) has(number int) bool { return number/32 < len(s) && s[number/32]>>(number%32)&1 == 1 }

// isEnabled accepts either state, as LibreOffice's documents set only one, and GTK 4 only the other.
func (s states) isEnabled() bool { return s.has(stateEnabled) || s.has(stateSensitive) }

func (s states) flags() (flags []string) {
	for _, flag := range flagStates {
		if s.has(flag.number) {
			flags = append(flags, flag.name)
		}
	}
	if !s.isEnabled() {
		flags = append(flags, "disabled")
	}
	return flags
}

func (o object) hasFocus() bool {
	s, _ := o.states() // an element that has gone has no focus
	return s.has(stateFocused)
}

// isShown reports whether an element with those states is on the screen.
func (o object) isShown(s states) bool {
	if o.app.toolkit != gtk4 {
		return s.has(stateShowing)
	}
	// GTK 4.8 sets SHOWING on windows only, and every GTK 4 calls the contents of a folded bar
	// visible. Those have an empty box. A page of a stack has no box at all.
	if !s.has(stateVisible) {
		return false
	}
	b, err := o.box()
	return err != nil || !b.isEmpty()
}
