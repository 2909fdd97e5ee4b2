package approval_test

import (
	"strings"
	"testing"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
)

func rulesOf(t *testing.T, texts ...string) approval.Rules {
	t.Helper()
	rules, err := approval.ParseRules(nil, texts)
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func TestARuleHoldsEverySpellingOfItsRequestAndNoOther(t *testing.T) {
	for rule, requests := range map[string]map[string]bool{
		"POST https://bank.example/pay*": {
			"POST https://bank.example/pay":               true,
			"POST http://BANK.example.:8443/payment?a":    true,
			"POST https://bank.example//x/../%70ay/1":     true,
			"POST https://u:p@bank.example/Pay;id=1":      true,
			"GET https://bank.example/pay?_method=post":   true,
			"GET https://bank.example/pay":                false,
			"POST https://bank.example/repay":             false,
			"POST https://bank.example.thief.example/pay": false,
		},
		"delete,put *.shop.example": {"DELETE https://shop.example/1": true, "PUT https://a.b.shop.example/": true, "PUT https://myshop.example/": false},
		"* shop.example:8080/?action=remove*": {
			"GET http://shop.example:8080/?id=1&action=removeTask": true, "GET http://shop.example:8080/?action=show": false,
			"GET http://shop.example/?action=remove": false,
		},
		"POST a.example/pay/*":        {"POST https://a.example/pay/x%2f..%2f..%2fy": true},
		"* *delete*":                  {"GET https://a.example/x/delete/1": true, "GET https://a.example/?do=delete": true, "GET https://a.example/": false},
		"* a.example/*action=remove*": {"GET https://a.example/x?id=1&action=remove": true, "GET https://a.example/x?action=show": false},
		"POST **/api/**/orders":       {"POST https://a.example/api/orders": true, "POST https://a.example/v1/api/x/y/orders/": true},
		"https://bücher.example":      {"GET https://xn--bcher-kva.example/x": true},
		" Writes ":                    {"PATCH https://a.example/": true, "PURGE https://a.example/": true, "HEAD https://a.example/": false},
		"click:pay":                   {"POST https://bank.example/pay": false},
	} {
		for line, isHeld := range requests {
			method, address, _ := strings.Cut(line, " ")
			if got := rulesOf(
				t,
				rule,
			).ForRequest(
				approval.Request{Method: method, URL: address},
			) != nil; got != isHeld {
				t.Errorf("%q holds %q: %t", rule, line, got)
			}
		}
	}
}

func TestARuleHoldsNamesThatLookTheSame(t *testing.T) {
	rules := rulesOf(t, "click:pay now | 删除")
	for name, isHeld := range map[string]bool{"PAY\n  NOW": true, "Ｐay\u00a0n\u200bow": true, "永久删除": true, "Pay later": false} {
		if rule, _ := rules.ForControl([]string{"", name}); rule != nil != isHeld {
			t.Errorf("%q is held: %t", name, !isHeld)
		}
	}
}

func FuzzParseRules(f *testing.F) {
	for _, seed := range []string{"writes", "click:pay|delete", "POST https://bank.example/pay*", "* *", "GET [::1]:80/a?b=*", "click:(", "'writes'", ""} {
		f.Add(seed, "https://bank.example/pay?b=%zz")
	}
	f.Fuzz(func(t *testing.T, text, address string) {
		rules, err := approval.ParseRules([]string{text}, nil)
		if err != nil {
			if !api.HasCode(err, api.InvalidRule) || rules != nil {
				t.Fatalf("%q gave %v with %v", text, err, rules)
			}
			return
		}
		if len(rules) != 1 || rules.HoldControls() == rules.HoldRequests() {
			t.Fatalf("%q is not one rule of one kind", text)
		}
		request := approval.Request{Method: "POST", URL: address, Body: []byte(address)}
		again := rulesOf(t, rules[0].Text)
		if rule := rules.ForRequest(request); rule == nil != (again.ForRequest(request) == nil) {
			t.Fatalf("%q changes its meaning when it is read again", text)
		} else if rule != nil && !request.Question(rule).IsAdminRule {
			t.Fatalf("%q is no longer the admin's", text)
		}
	})
}

// newQueue returns a queue, and a function that moves its clock.
func newQueue() (*approval.Queue, func(time.Duration)) {
	now := time.Unix(1_000_000, 0)
	return approval.NewQueue(approval.Options{
		Now:      func() time.Time { return now },
		Redact:   func(text string) string { return strings.ReplaceAll(text, "hunter2", "[secret:a]") },
		PanelURL: func() string { return "the panel" },
	}), func(by time.Duration) { now = now.Add(by) }
}

func TestTimeOnlyEverDeclines(t *testing.T) {
	queue, advance := newQueue()
	unanswered := queue.Ask(approval.Question{Approval: api.Approval{Summary: "hunter2"}})
	id := queue.List().Approvals[0].ID
	if headline := queue.FirstHeadline(); headline != "[secret:a]" {
		t.Errorf("the summary is %q", headline)
	}
	advance(approval.Lifetime)
	if err := queue.Answer(
		id,
		api.ApprovalAnswer{Approve: new(true)},
		true,
	); err == nil ||
		unanswered.Outcome().IsApproved {
		t.Error("a late yes was taken")
	}
	if notices := strings.Join(
		queue.TakeNotices(),
		"\n",
	); !strings.Contains(
		notices,
		"declined, because nobody answered",
	) {
		t.Errorf("the agent was told %q", notices)
	}

	queue.Ask(approval.Question{Key: "pay"})
	if err := queue.Answer(queue.List().Approvals[0].ID, api.ApprovalAnswer{Approve: new(true)}, true); err != nil {
		t.Fatal(err)
	}
	advance(approval.Lifetime)
	if !queue.Ask(approval.Question{Key: "pay"}).IsPending() {
		t.Error("an old yes was used")
	}
}

func TestWhatIsOverTheLimitIsDeclined(t *testing.T) {
	queue, _ := newQueue()
	for range 100 {
		if ticket := queue.Ask(approval.Question{}); !ticket.IsPending() && ticket.Outcome().IsApproved {
			t.Fatal("it was approved")
		}
	}
	if pending := len(queue.List().Approvals); pending != 20 {
		t.Errorf("%d are pending", pending)
	}
}

func TestAWaitReportsAYesOnlyIfAllThatWerePendingGotOne(t *testing.T) {
	queue := approval.NewQueue(approval.Options{Now: time.Now, Redact: func(text string) string { return text }})
	answerAll := func(answers ...bool) bool {
		for range answers {
			queue.Ask(approval.Question{})
		}
		for i, pending := range queue.List().Approvals {
			if err := queue.Answer(pending.ID, api.ApprovalAnswer{Approve: &answers[i]}, true); err != nil {
				t.Fatal(err)
			}
		}
		outcome, _ := queue.AwaitAnswers(t.Context())
		return outcome.IsApproved
	}
	if answerAll(false, true) || !answerAll(true, true) {
		t.Error("the outcome is not that of the approvals which were pending together")
	}
}

func TestAFormThatCannotBeReadToItsEndIsShownAsPartial(t *testing.T) {
	const first = "--b\r\nContent-Disposition: form-data; name=to\r\n\r\nAda\r\n--b"
	for rest, isPartial := range map[string]bool{
		"--\r\nsum=900": true,
		"\r\nContent-Disposition: form-data; name=sum": true,
		"--\r\n":                            false,
		"\r\nno header\r\n\r\n900\r\n--b--": true,
		"\r\nContent-Disposition: form-data; name=sum\r\n\r\n900": true,
	} {
		request := approval.Request{
			Headers: map[string]string{"content-type": "multipart/form-data; boundary=b"},
			Body:    []byte(first + rest),
		}
		shown := request.Question(&approval.Rule{}).Approval
		if shown.IsPartial != isPartial || shown.Fields[0].Value != "Ada" {
			t.Errorf("for %q: %+v", rest, shown)
		}
	}
}
