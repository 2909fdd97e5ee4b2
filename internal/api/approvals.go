package api

// The kinds of Approval.
const (
	// ApproveRequest holds an HTTP request, and ApproveControl the activation of a control.
	ApproveRequest = "request"
	ApproveControl = "control"
	// ApproveQuestion is agent.human.confirm, and ApproveSecret is agent.human.askSecret.
	ApproveQuestion = "question"
	ApproveSecret   = "secret"
)

// An Approval is something that waits for a person's answer. Its texts come from a page or from the agent.
type Approval struct {
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Summary string `json:"summary"`
	// Subject is the control's name, the question, or the reason why a secret is needed.
	Subject string `json:"subject,omitempty"`
	// Rule is the rule that holds it. IsAdminRule is set if an admin made that, so only a person can answer.
	Rule        string `json:"rule,omitempty"`
	IsAdminRule bool   `json:"isAdminRule,omitempty"`
	// IsDuringTakeover is set for a request that was made while a person had control.
	IsDuringTakeover bool `json:"isDuringTakeover,omitzero"`
	// URL is the address of the request, of the control's page, or of the origin that gets a secret.
	Method string `json:"method,omitempty"`
	URL    string `json:"url,omitempty"`
	// Fields are those of a request's body. IsPartial is set if the body has more than they show.
	Fields    []ApprovalField `json:"fields,omitempty"`
	IsPartial bool            `json:"isPartial,omitempty"`
	// Mark is where the control is in the approval's picture. It is nil if there is no picture.
	Mark *Mark `json:"mark,omitempty"`
	// ExpiresAt is when it is declined by itself, in milliseconds since 1970.
	ExpiresAt int64 `json:"expiresAt"`
}

// NeedsPerson reports whether an agent's MCP client may not answer it.
func (a Approval) NeedsPerson() bool {
	return a.IsAdminRule || a.IsDuringTakeover || a.Kind == ApproveSecret
}

// An ApprovalField is one field of a request's body.
type ApprovalField struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A Mark is a rectangle, in fractions of a picture's width and height.
type Mark struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// An ApprovalList has a session's pending approvals, oldest first.
type ApprovalList struct {
	Approvals []Approval `json:"approvals"`
	// Cursor stands for this list. A reader that passes it back is answered when the list has changed.
	Cursor uint64 `json:"cursor,omitempty"`
}

// An ApprovalAnswer is a person's answer to an Approval.
type ApprovalAnswer struct {
	// Approve must be given.
	Approve *bool  `json:"approve"`
	Note    string `json:"note,omitempty"`
	// Value answers a request for a secret. AnyField lets it go into a field that is no password field.
	Value    string `json:"value,omitempty"`
	AnyField bool   `json:"anyField,omitempty"`
}

// ErrApprovalNotPending is the failure of an answer that comes too late.
var ErrApprovalNotPending = Errorf(NotFound,
	"that approval is no longer pending: it was answered, it expired, or its page or its session was closed")
