package injected

// ReportFunction is the name of the global function, in the isolated world, that sends a Report
// as JSON.
const ReportFunction = "wheelhouseReport"

// A Report is a message that the injected script sends unasked. Unlike the result of an operation,
// it reaches Go even if the event that it describes ends the page.
type Report struct {
	Kind ReportKind `json:"kind"`
	// GuardID is set in ReportHit, ReportMiss and ReportSlipped.
	GuardID int64  `json:"guardId,omitempty"`
	Text    string `json:"text,omitempty"`
}

// A ReportKind says what a Report is about.
type ReportKind string

// The kinds of Report.
const (
	// ReportHit says that the first event of an action reached the intended element.
	ReportHit ReportKind = "hit"
	// ReportMiss says that the event was going to another element or point, and Text says why. The
	// guard kept the event from the page.
	ReportMiss ReportKind = "miss"
	// ReportSlipped follows ReportHit if the element moved away before the button was released. If its
	// frame moved away, the document around the frame sends it.
	ReportSlipped ReportKind = "slipped"
	// ReportUnchecked says that input was kept from the page, since it would have activated another control
	// than the one that was checked against the rules for approvals.
	ReportUnchecked ReportKind = "unchecked"
	// ReportDocumentOpened says that setContent has emptied the document, and is about to write to it.
	ReportDocumentOpened ReportKind = "documentOpened"
	// ReportDragStart says that a dragstart event fired. The page may still cancel the drag.
	ReportDragStart ReportKind = "dragstart"
	// ReportCopy says that the page's own script copied something. Text is its JSON.
	ReportCopy ReportKind = "copy"
	// ReportFreeze, ReportBeforePrint and ReportAfterPrint pass on the DOM events of those names.
	ReportFreeze      ReportKind = "freeze"
	ReportBeforePrint ReportKind = "beforeprint"
	ReportAfterPrint  ReportKind = "afterprint"
)

// Values implements Enum.
func (ReportKind) Values() []string {
	return []string{
		string(ReportHit),
		string(ReportUnchecked),
		string(ReportMiss),
		string(ReportSlipped),
		string(ReportDocumentOpened),
		string(ReportDragStart),
		string(ReportCopy),
		string(ReportFreeze),
		string(ReportBeforePrint),
		string(ReportAfterPrint),
	}
}
