// Package approval holds an action until a person approves it.
//
//	rules, err := approval.ParseRules(nil, []string{"click:pay|delete"})
//	queue := approval.NewQueue(approval.Options{Rules: rules, Now: time.Now}) // one for each session
//	if rule, name := rules.ForControl(names); rule != nil {
//		_, err = queue.Require(ctx, approval.ControlQuestion(rule, name, key))
//	}
//
// Only a person's yes lets an action go. Every other end of an approval declines it, and nothing is stored, so a
// crash declines it too.
package approval

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/textutil"
)

const (
	// Lifetime is how long an approval waits for its answer, and how long a yes waits to be used.
	Lifetime = 10 * time.Minute
	// maxPending bounds a session's approvals. Any more are declined at once.
	maxPending = 20
	// maxWait ends before the 60 s at which many clients give up on a call.
	maxWait = 50 * time.Second
	// maxSummaryBytes and maxURLBytes bound those texts of an approval.
	maxSummaryBytes = 600
	maxURLBytes     = 8000
)

// A Question is something to ask a person.
type Question struct {
	// Approval lacks its ID and its ExpiresAt.
	api.Approval
	// Key, if set, is equal for questions that are the same. A repeat waits for the first one's answer, or uses it.
	Key any
	// Picture is a JPEG in which the approval's Mark lies.
	Picture []byte
	// IsGone, if set, reports whether the action can no longer be done, as when its page has been left.
	IsGone func() bool
	// TakeValue is set if the answer has a value. It returns the Result, or refuses the value.
	TakeValue func(api.ApprovalAnswer) (result string, err error)
}

// ControlQuestion returns what to ask a person about a control that a rule holds.
func ControlQuestion(rule *Rule, name string, key any) Question {
	return Question{Key: key, Approval: api.Approval{
		Kind:        api.ApproveControl,
		Summary:     "Activate " + textutil.Quote(name),
		Subject:     name,
		Rule:        rule.Text,
		IsAdminRule: rule.IsAdmin,
	}}
}

// An Outcome is how an approval ended.
type Outcome struct {
	IsApproved bool
	// Note is the person's. Why says why it was declined.
	Note, Why string
	// Result is what the question's TakeValue returned.
	Result string
}

// Options connect a Queue to its session. The functions that are called for events may be nil, and must not wait.
type Options struct {
	Rules Rules
	Now   func() time.Time
	// Redact takes secrets out of a text.
	Redact func(string) string
	// PanelURL returns the URL at which a person can answer.
	PanelURL func() string
	Asked    func(api.Approval)
	Ended    func(api.Approval, Outcome)
}

// A Queue has the approvals of one session. It is safe for concurrent use. No other lock is taken under its own.
type Queue struct {
	Rules   Rules
	options Options
	changed queue.Signal

	// mu guards the fields below, and those of each Ticket.
	mu sync.Mutex
	// tickets are pending, or have an outcome that the agent has yet to use or to be told of. The oldest is first.
	tickets []*Ticket
	// lastOutcome sums up the approvals that were last pending together. It is a yes only if all were approved.
	lastOutcome *Outcome
	// refused counts the questions over the limit, of which the agent has not been told.
	refused  int
	version  uint64
	isClosed bool
}

// A Ticket is a question that has been asked.
type Ticket struct {
	question Question
	isEnding atomic.Bool
	// done is closed once outcome is set.
	done    chan struct{}
	outcome Outcome
	expires time.Time
	// isTold is set once the agent knows the ticket's present state.
	isTold bool
}

// Done is closed when the ticket has its Outcome.
func (t *Ticket) Done() <-chan struct{} { return t.done }

// Outcome may be called once Done is closed.
func (t *Ticket) Outcome() Outcome { return t.outcome }

// IsPending reports whether the ticket has no Outcome yet.
func (t *Ticket) IsPending() bool {
	select {
	case <-t.done:
		return false
	default:
		return true
	}
}

// NewQueue returns a Queue with no approvals.
func NewQueue(options Options) *Queue {
	return &Queue{Rules: options.Rules, options: options, version: 1}
}

func (q *Queue) pendingLocked() []*Ticket {
	return slices.DeleteFunc(slices.Clone(q.tickets), func(t *Ticket) bool { return !t.IsPending() })
}

// Has reports whether a question with that key has been asked, and its answer has not been used.
func (q *Queue) Has(key any) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.findLocked(key) != nil
}

func (q *Queue) findLocked(key any) *Ticket {
	i := slices.IndexFunc(q.tickets, func(t *Ticket) bool { return key != nil && t.question.Key == key })
	if i < 0 {
		return nil
	}
	return q.tickets[i]
}

// Ask puts a question to a person, and does not wait.
func (q *Queue) Ask(question Question) *Ticket {
	q.Expire()
	ticket := &Ticket{question: question, done: make(chan struct{}), expires: q.options.Now().Add(Lifetime)}
	ticket.question.Approval = q.presentable(question.Approval, ticket.expires)

	q.mu.Lock()
	if earlier := q.findLocked(question.Key); earlier != nil {
		q.mu.Unlock()
		return earlier
	}
	if q.isClosed || len(q.pendingLocked()) >= maxPending {
		q.refused++
		q.mu.Unlock()
		ticket.outcome.Why = fmt.Sprintf("%d others were waiting, which is the limit", maxPending)
		close(ticket.done)
		return ticket
	}
	// A page can have any number of requests declined, so the oldest ticket that has ended is dropped.
	if len(q.tickets) >= 2*maxPending {
		i := slices.IndexFunc(q.tickets, func(t *Ticket) bool { return !t.IsPending() })
		q.tickets = slices.Delete(q.tickets, i, i+1)
	}
	if len(q.pendingLocked()) == 0 {
		q.lastOutcome = nil
	}
	q.tickets = append(q.tickets, ticket)
	q.noteChangeLocked()
	q.mu.Unlock()
	if q.options.Asked != nil {
		q.options.Asked(ticket.question.Approval)
	}
	return ticket
}

// presentable redacts an approval's texts, and only then cuts them to their limits.
func (q *Queue) presentable(a api.Approval, expires time.Time) api.Approval {
	shorten := func(text string, maxBytes int) string {
		return textutil.Ellipsize(strings.ToValidUTF8(q.options.Redact(text), "\ufffd"), maxBytes)
	}
	a.ID, a.ExpiresAt = strings.ToLower(rand.Text()), expires.UnixMilli()
	a.Summary, a.Subject = shorten(a.Summary, maxSummaryBytes), shorten(a.Subject, maxFieldBytes)
	a.Method, a.URL = shorten(a.Method, 40), shorten(a.URL, maxURLBytes)
	a.IsPartial = a.IsPartial || len(a.Fields) > maxFields
	a.Fields = slices.Clone(a.Fields[:min(len(a.Fields), maxFields)])
	for i, field := range a.Fields {
		a.IsPartial = a.IsPartial || len(field.Value) > maxFieldBytes
		a.Fields[i] = api.ApprovalField{Name: shorten(field.Name, 200), Value: shorten(field.Value, maxFieldBytes)}
	}
	return a
}

func (q *Queue) noteChangeLocked() {
	q.version++
	q.changed.Notify()
}

// end gives a ticket its outcome, and reports false if it has one already. It calls Options.Ended before it
// closes done, so that the session can turn its network on before an approved request is sent.
func (q *Queue) end(ticket *Ticket, outcome Outcome) bool {
	if ticket.isEnding.Swap(true) {
		return false
	}
	if q.options.Ended != nil {
		q.options.Ended(ticket.question.Approval, outcome)
	}
	now := q.options.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	ticket.outcome, ticket.isTold, ticket.expires = outcome, false, now.Add(Lifetime)
	ticket.question.Picture = nil
	if q.lastOutcome == nil || q.lastOutcome.IsApproved {
		q.lastOutcome = &outcome
	}
	close(ticket.done)
	q.noteChangeLocked()
	return true
}

// BeforeDeadline returns a context for a wait for a person, which ends in time for its call to give a result.
func BeforeDeadline(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		limit = min(limit, left-min(left/4, time.Second))
	}
	return context.WithTimeout(ctx, min(limit, maxWait))
}

// Await waits for the outcome of a question with a Key, and uses it up. If the call's time runs out first, it
// fails as api.ApprovalPending, and the question stays.
func (q *Queue) Await(ctx context.Context, question Question) (*Ticket, error) {
	waiting, stop := BeforeDeadline(ctx, maxWait)
	defer stop()
	for {
		ticket := q.Ask(question)
		select {
		case <-ticket.done:
		case <-waiting.Done():
			return ticket, cmp.Or(context.Cause(ctx), q.PendingError(ticket))
		}
		// One yes lets only one of several actions go. The others ask again.
		if wasFirst := q.remove(ticket); wasFirst || !ticket.outcome.IsApproved {
			return ticket, nil
		}
	}
}

// Require is Await for an action, which fails as api.Declined unless it is approved.
func (q *Queue) Require(ctx context.Context, question Question) (Outcome, error) {
	ticket, err := q.Await(ctx, question)
	if err != nil {
		return Outcome{}, err
	}
	if !ticket.outcome.IsApproved {
		return ticket.outcome, q.DeclinedError(ticket)
	}
	return ticket.outcome, nil
}

func (q *Queue) remove(ticket *Ticket) (wasThere bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.tickets, ticket)
	if i >= 0 {
		q.tickets = slices.Delete(q.tickets, i, i+1)
	}
	return i >= 0
}

// Answer takes a person's answer. mayAnswerAll is false for one that comes with an agent's token.
func (q *Queue) Answer(id string, answer api.ApprovalAnswer, mayAnswerAll bool) error {
	ticket, err := q.pendingByID(id)
	switch {
	case answer.Approve == nil:
		return api.Errorf(api.InvalidArgument, "the answer needs approve, which is true or false")
	case utf8.RuneCountInString(answer.Note) > api.MaxNotes:
		return api.Errorf(api.InvalidArgument, "a note can have at most %d characters", api.MaxNotes)
	case err != nil:
		return err
	case ticket.question.NeedsPerson() && !mayAnswerAll:
		return api.Errorf(api.Forbidden, "only a person's token can answer this, in the panel")
	}
	outcome := Outcome{IsApproved: *answer.Approve, Note: q.options.Redact(strings.TrimSpace(answer.Note))}
	if !outcome.IsApproved {
		outcome.Why = "a person said no"
	} else if takeValue := ticket.question.TakeValue; takeValue != nil {
		outcome.Result, err = takeValue(answer)
		if err != nil {
			return err
		}
	}
	if !q.end(ticket, outcome) {
		return api.ErrApprovalNotPending
	}
	return nil
}

func (q *Queue) pendingByID(id string) (*Ticket, error) {
	q.Expire()
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, ticket := range q.pendingLocked() {
		if ticket.question.ID == id {
			return ticket, nil
		}
	}
	return nil, api.ErrApprovalNotPending
}

// Picture returns the JPEG of a pending approval.
func (q *Queue) Picture(id string) ([]byte, error) {
	ticket, err := q.pendingByID(id)
	if err != nil {
		return nil, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if ticket.question.Picture == nil {
		return nil, api.Errorf(api.NotFound, "that approval has no picture")
	}
	return ticket.question.Picture, nil
}

// Withdraw declines a ticket for a reason that is not a person's.
func (q *Queue) Withdraw(ticket *Ticket, why string) { q.end(ticket, Outcome{Why: why}) }

// Expire declines what has waited too long or can no longer be done, and drops each yes that was not used in time.
func (q *Queue) Expire() {
	now := q.options.Now()
	q.mu.Lock()
	q.tickets = slices.DeleteFunc(q.tickets, func(t *Ticket) bool {
		return !t.IsPending() && t.outcome.IsApproved && !now.Before(t.expires)
	})
	pending := q.pendingLocked()
	q.mu.Unlock()
	for _, ticket := range pending {
		if now.UnixMilli() >= ticket.question.ExpiresAt {
			q.Withdraw(ticket, "nobody answered within 10 minutes")
		} else if isGone := ticket.question.IsGone; isGone != nil && isGone() {
			q.Withdraw(ticket, WhyGone)
		}
	}
}

// WhyGone is why an approval is declined whose action can no longer be done.
const WhyGone = "its page was left, closed or crashed, or gave it up, before anybody answered"

// WithdrawAll declines all that is pending, and reports whether there was any.
func (q *Queue) WithdrawAll(why string) bool {
	q.mu.Lock()
	pending := q.pendingLocked()
	q.mu.Unlock()
	for _, ticket := range pending {
		q.Withdraw(ticket, why)
	}
	return len(pending) > 0
}

// Close declines all that is pending, and all that is asked later.
func (q *Queue) Close() {
	q.mu.Lock()
	q.isClosed = true
	q.mu.Unlock()
	q.WithdrawAll("its session closed")
}

// List returns the pending approvals. It calls no IsGone, so it takes no other lock.
func (q *Queue) List() api.ApprovalList {
	q.mu.Lock()
	defer q.mu.Unlock()
	list := api.ApprovalList{Approvals: []api.Approval{}, Cursor: q.version}
	for _, ticket := range q.pendingLocked() {
		list.Approvals = append(list.Approvals, ticket.question.Approval)
	}
	return list
}

// FirstHeadline returns the Headline of the oldest pending approval, or "" if there is none.
func (q *Queue) FirstHeadline() string {
	if pending := q.List().Approvals; len(pending) > 0 {
		return Headline(pending[0])
	}
	return ""
}

// Changed returns a channel that is closed when an approval is next asked or ends.
func (q *Queue) Changed() <-chan struct{} { return q.changed.Changed() }

// AwaitAnswers waits until nothing is pending, and returns the last outcome. That is nil if ctx ends first, or if
// nothing has been asked since ForgetOutcome.
func (q *Queue) AwaitAnswers(ctx context.Context) (_ *Outcome, isPending bool) {
	for {
		changed := q.Changed()
		q.mu.Lock()
		outcome, pending := q.lastOutcome, len(q.pendingLocked())
		q.mu.Unlock()
		if pending == 0 {
			return outcome, false
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, true
		}
	}
}

// ForgetOutcome drops the outcome that AwaitAnswers would return. It is called at a takeover and before an
// action, since a wait after those is not for an earlier approval.
func (q *Queue) ForgetOutcome() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lastOutcome = nil
}
