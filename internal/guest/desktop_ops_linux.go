package guest

import (
	"context"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/atspi"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/guest/x11"
)

// This file connects the ops on the screen and on applications to their handlers.

var errNoDisplay = api.Errorf(api.NoDisplay, "this desktop has no display")

// handleOnDisplay sets the handler of an op that needs the display.
func handleOnDisplay[P, R any](
	s link.Server,
	d *desktop,
	op link.Op[P, R],
	handle func(*x11.Display, context.Context, P) (R, error),
) {
	link.Handle(s, op, func(ctx context.Context, params P) (reply R, _ error) {
		if display := d.display.Load(); display != nil {
			return handle(display, ctx, params)
		}
		return reply, errNoDisplay
	})
}

// handleOnBus sets the handler of an op that needs the accessibility bus.
func handleOnBus[P, R any](
	s link.Server,
	d *desktop,
	op link.Op[P, R],
	handle func(*atspi.Bus, context.Context, P) (R, error),
) {
	link.Handle(s, op, func(ctx context.Context, params P) (reply R, _ error) {
		if bus := d.bus.Load(); bus != nil {
			return handle(bus, ctx, params)
		}
		return reply, errNoDisplay
	})
}

func withoutReply[P any](
	do func(*x11.Display, context.Context, P) error,
) func(*x11.Display, context.Context, P) (link.None, error) {
	return func(d *x11.Display, ctx context.Context, params P) (link.None, error) {
		return link.None{}, do(d, ctx, params)
	}
}

func (d *desktop) handle(s link.Server, sh *shell) {
	handleOnDisplay(s, d, link.Input, withoutReply((*x11.Display).Play))
	handleOnDisplay(s, d, link.Paste, withoutReply((*x11.Display).Paste))
	handleOnDisplay(s, d, link.LendClipboard, withoutReply((*x11.Display).LendClipboard))
	handleOnDisplay(s, d, link.Activate, withoutReply((*x11.Display).Activate))
	handleOnDisplay(
		s,
		d,
		link.Clipboard,
		func(x *x11.Display, ctx context.Context, _ link.None) (string, error) {
			return x.Clipboard(ctx)
		},
	)
	handleOnDisplay(
		s,
		d,
		link.Windows,
		func(x *x11.Display, _ context.Context, _ link.None) ([]link.Window, error) {
			return windows(x), nil
		},
	)
	handleOnDisplay(s, d, link.Launch, func(x *x11.Display, ctx context.Context, p link.Program) (link.Window, error) {
		return launch(ctx, x, sh, p)
	})
	link.HandleData(s, link.Capture, func(ctx context.Context, shot link.Shot, _ []byte) (link.Picture, []byte, error) {
		if display := d.display.Load(); display != nil {
			return display.Capture(ctx, shot)
		}
		return link.Picture{}, nil, errNoDisplay
	})
	link.Handle(s, link.ReadTree, func(ctx context.Context, request link.TreeRequest) (link.Tree, error) {
		if bus := d.bus.Load(); bus != nil {
			return bus.Tree(ctx, request)
		}
		return link.Tree{Absent: true}, nil
	})
	handleOnBus(s, d, link.Touch, (*atspi.Bus).Touch)
	handleOnBus(s, d, link.ReadCells, (*atspi.Bus).ReadCells)
	handleOnBus(s, d, link.EditCell, (*atspi.Bus).EditCell)
	link.Handle(s, link.AwaitIdle, awaitIdle)
	link.Handle(s, link.Freeze, func(ctx context.Context, on bool) (link.None, error) {
		if on {
			sh.freezeAll(d)
		} else {
			sh.thaw(ctx, d)
		}
		return link.None{}, nil
	})
}
