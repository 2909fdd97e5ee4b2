package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/task"
)

// A session's files stay on the runner that made them, and so does its record outside a pool.
// This file asks each runner that has had a session of one name, and puts their answers together.

// maxEarlierRunners bounds the runners, besides the last, that a placement remembers.
const maxEarlierRunners = 8

// earlierRunners returns the Earlier and the EarlierInPool of a session's next placement.
func earlierRunners(last state.Placement, next runner) (withRecord, withFilesOnly []string) {
	withRecord, withFilesOnly = last.Earlier, last.EarlierInPool
	if last.Pool != "" && last.Pool == next.Pool {
		withFilesOnly = append([]string{last.Runner}, withFilesOnly...)
	} else {
		withRecord = append([]string{last.Runner}, withRecord...)
	}
	others := func(names []string) []string {
		names = slices.DeleteFunc(
			slices.Clone(names),
			func(name string) bool { return name == "" || name == next.Name },
		)
		return names[:min(len(names), maxEarlierRunners)]
	}
	return others(withRecord), others(withFilesOnly)
}

func isAboutRecordOrFiles(request api.Control) bool {
	ops := []api.Op{api.OpSteps, api.OpRemoveRecord, api.OpFiles, api.OpFileChunk}
	return slices.Contains(ops, request.Op) || request.Op == api.OpPicture && request.Entry != 0
}

func (c *client) controlRecordOrFiles(ctx context.Context, request api.Control) (*api.Answer, error) {
	row, wasPlaced := c.server.state.Placements.Get(c.ID, request.Session)
	if !wasPlaced {
		return nil, errNoSession(request.Session)
	}
	row = c.withReadableRecord(ctx, row, request.Session)
	runners, ref := append([]string{row.Value.Runner}, row.Value.Earlier...), api.Ref{Session: request.Session}
	if request.Op == api.OpFiles || request.Op == api.OpFileChunk {
		for _, name := range row.Value.EarlierInPool {
			if !slices.Contains(runners, name) {
				runners = append(runners, name)
			}
		}
	}
	switch request.Op {
	case api.OpSteps:
		return api.JSONAnswer(c.mergedSteps(ctx, runners, ref, request.Steps))
	case api.OpFiles:
		return api.JSONAnswer(c.mergedFiles(ctx, runners, ref))
	case api.OpRemoveRecord:
		err := c.removeRecord(ctx, runners, ref)
		c.audit(string(request.Op), request.Session, err)
		return &api.Answer{}, err
	}
	var firstErr error
	for _, name := range runners {
		answer, err := c.on(name).Control(ctx, request)
		if err == nil {
			return answer, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, firstErr
}

// withReadableRecord returns a session's placement. If the session has closed and its runner has
// gone, it first gives the record to another runner of the pool.
func (c *client) withReadableRecord(ctx context.Context, row placementRow, name string) placementRow {
	p := row.Value
	cp, hasCopy := c.state.Copies.Get(c.ID, state.CopyName(sessionItem(name)))
	if p.Open || !hasCopy || cp.Value.Pool != p.Pool || !c.server.mover.canMove(c.ID, p) {
		return row
	}
	if !c.server.runners.isOnline(p.Runner) {
		account, _ := c.state.AccountByID(c.ID)
		chosen, err := c.server.placer.chooseForTransfer(account, c.server.runners.inPool(p.Pool, account))
		if err != nil {
			return row // the reader is told which runner is offline
		}
		p.Runner = chosen.Name
		revision, err := c.state.Placements.Put(ctx, c.ID, name, p, row.Rev)
		if err != nil {
			return row
		}
		row = placementRow{Value: p, Rev: revision}
	}
	if cp.Value.Holder != p.Runner || cp.Value.Move != nil {
		if err := c.server.loadSession(ctx, c.Account, name, p.Runner); err != nil {
			// The holder is asked too, so that a part of the record is not passed off as the whole.
			row.Value.Earlier = append([]string{cp.Value.Holder}, p.Earlier...)
		}
	}
	return row
}

// askEach asks the runners at once, and returns their answers and errors in the same order.
func askEach[T any](c *client, runners []string, ask func(api.Operator) (T, error)) ([]T, []error) {
	answers, errs := make([]T, len(runners)), make([]error, len(runners))
	var asking task.Group
	for i, name := range runners {
		asking.Go(func() { answers[i], errs[i] = ask(api.OperatorOf(c.on(name))) })
	}
	asking.Wait()
	return answers, errs
}

// mergedSteps waits for a change only on the last runner, where a session that is open adds its steps.
func (c *client) mergedSteps(
	ctx context.Context,
	runners []string,
	ref api.Ref,
	query api.StepQuery,
) (api.StepPage, error) {
	merged, lastErr := stepsOf(ctx, api.OperatorOf(c.on(runners[0])), ref, query)
	query.Cursor = 0
	pages, errs := askEach(
		c,
		runners[1:],
		func(o api.Operator) (api.StepPage, error) { return stepsOf(ctx, o, ref, query) },
	)
	pages, errs = append([]api.StepPage{merged}, pages...), append([]error{lastErr}, errs...)

	merged.Steps = []api.Step{}
	// Below the oldest step of a page that has more, some steps are not known yet.
	var oldestKnown int64
	for i, page := range pages {
		if errs[i] != nil && !api.HasCode(errs[i], api.RunnerOffline) {
			return merged, errs[i]
		}
		if errs[i] != nil {
			merged.Offline = append(merged.Offline, runners[i])
		}
		if page.More && len(page.Steps) > 0 {
			merged.More, oldestKnown = true, max(oldestKnown, page.Steps[0].ID)
		}
		merged.Steps = append(merged.Steps, page.Steps...)
	}
	merged.Steps = slices.DeleteFunc(merged.Steps, func(step api.Step) bool { return step.ID < oldestKnown })
	slices.SortStableFunc(merged.Steps, func(a, b api.Step) int { return cmp.Compare(a.ID, b.ID) })
	// Two runners of a pool may both have a step.
	merged.Steps = slices.CompactFunc(merged.Steps, func(a, b api.Step) bool { return a.ID == b.ID })
	return merged, nil
}

// stepsOf gives the activity of a runner whose release keeps no record.
func stepsOf(ctx context.Context, o api.Operator, ref api.Ref, query api.StepQuery) (api.StepPage, error) {
	page, err := o.Steps(ctx, ref, query)
	if !api.HasCode(err, api.RunnerVersion) {
		return page, err
	}
	record, _ := o.Describe(ctx, ref) // it may have forgotten the session
	isUnwanted := func(step api.Step) bool {
		return query.Before != 0 && step.ID >= query.Before || query.Call != 0 && step.ID != query.Call ||
			query.OnlyFailures && step.Outcome != api.OutcomeError || !strings.Contains(step.Title, query.Search)
	}
	return api.StepPage{Steps: slices.DeleteFunc(api.StepsOf(record.Activity), isUnwanted)}, nil
}

// mergedFiles fails only if no runner answers.
func (c *client) mergedFiles(ctx context.Context, runners []string, ref api.Ref) (api.FileList, error) {
	lists, errs := askEach(c, runners, func(o api.Operator) (api.FileList, error) { return o.Files(ctx, ref) })
	merged := api.FileList{Files: []api.SessionFile{}}
	for _, list := range lists {
		merged.Files = append(merged.Files, list.Files...)
	}
	slices.SortStableFunc(merged.Files, func(a, b api.SessionFile) int { return cmp.Compare(b.At, a.At) })
	if slices.Contains(errs, nil) {
		return merged, nil
	}
	return merged, errs[0]
}

func (c *client) removeRecord(ctx context.Context, runners []string, ref api.Ref) error {
	_, errs := askEach(
		c,
		runners,
		func(o api.Operator) (struct{}, error) { return struct{}{}, o.RemoveRecord(ctx, ref) },
	)
	for i, err := range errs {
		if err != nil && !api.HasCode(err, api.SessionNotFound) {
			return api.Errorf(api.AsError(err, api.CommandFailed).Code,
				"the part of the record on runner %q was not removed, so try again later: %v", runners[i], err)
		}
	}
	if slices.Contains(errs, nil) {
		return nil
	}
	return errs[0]
}
