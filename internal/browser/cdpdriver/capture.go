package cdpdriver

import (
	"bytes"
	"context"
	"image/jpeg"
	"strconv"
	"strings"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/task"
)

const (
	// repaintInterval is how long a capture waits before it asks for another frame.
	repaintInterval   = 100 * time.Millisecond
	screencastQuality = 75
	// maxCaptureAttempts bounds the captures that are tried while Chromium has no picture to give.
	maxCaptureAttempts = 10
	// tinyFrameSide is the size of the one frame that keepPainting causes.
	tinyFrameSide = 16
)

func (p *page) Layout(w driver.Waiter) (driver.Layout, error) {
	metrics, err := call(w, p.target, cdppage.GetLayoutMetrics, cdp.None{})
	if err != nil {
		return driver.Layout{}, err
	}
	view, content := metrics.CSSVisualViewport, metrics.CSSContentSize
	return driver.Layout{
		Viewport: driver.Box{X: view.PageX, Y: view.PageY, Width: view.ClientWidth, Height: view.ClientHeight},
		Document: driver.Box{Width: content.Width, Height: content.Height},
	}, nil
}

// PixelRatio implements driver.Page. It returns zero if the page has replaced devicePixelRatio with
// something that is no number.
func (p *page) PixelRatio(w driver.Waiter) (float64, error) {
	found, err := call(w, p.target, runtime.Evaluate, runtime.EvaluateParams{Expression: "devicePixelRatio"})
	if err != nil {
		return 0, err
	}
	ratio, _ := strconv.ParseFloat(string(found.Result.Value), 64)
	return ratio, nil
}

func (p *page) Capture(w driver.Waiter, options driver.CaptureOptions) ([]byte, error) {
	params := cdppage.CaptureScreenshotParams{
		Format:           cdppage.CaptureScreenshotFormat(options.Format),
		Quality:          options.Quality,
		OptimizeForSpeed: new(true),
	}
	if clip := options.Clip; clip != nil {
		params.Clip = &cdppage.Viewport{
			X:      clip.X,
			Y:      clip.Y,
			Width:  clip.Width,
			Height: clip.Height,
			Scale:  options.Scale,
		}
	}
	if options.BeyondViewport {
		params.CaptureBeyondViewport = new(true)
	}
	if options.OmitBackground {
		setBackground := cdp.Untyped(emulation.SetDefaultBackgroundColorOverride)
		transparent := map[string]int{"r": 0, "g": 0, "b": 0, "a": 0}
		cdp.Send(p.session, setBackground, map[string]any{"color": transparent}).Forget()
		defer func() { cdp.Send(p.session, setBackground, map[string]any{}).Forget() }()
	}
	if p.browser.options.Kind.HasUserTabs() {
		// In a tab that is behind another, a capture may wait for a frame that a still page never paints.
		capturing, stop := context.WithCancel(w.Context())
		defer stop()
		task.Go(func() {
			for sleep(capturing, repaintInterval) == nil {
				p.repaint()
			}
		})
	}
	return p.captureWhenPainted(w, params)
}

// captureWhenPainted tries again if Chromium has no picture of the page yet. On a busy machine, that
// can happen just after a navigation or a resize.
func (p *page) captureWhenPainted(w driver.Waiter, params cdppage.CaptureScreenshotParams) ([]byte, error) {
	for attempt := 1; ; attempt++ {
		p.unansweredCaptures.Add(1)
		captured, err := call(w, p.target, cdppage.CaptureScreenshot, params)
		hasNoPicture := err != nil && strings.Contains(err.Error(), "Unable to capture screenshot")
		if err == nil || hasNoPicture {
			p.unansweredCaptures.Add(-1)
		}
		if !hasNoPicture || attempt == maxCaptureAttempts {
			return captured.Data, err
		}
		if err := sleep(w.Context(), repaintInterval); err != nil {
			return nil, err
		}
	}
}

func (p *page) PDF(w driver.Waiter, options driver.PDFOptions) ([]byte, error) {
	printed, err := call(w, p.target, cdppage.PrintToPDF, cdppage.PrintToPDFParams{
		Landscape:               options.Landscape,
		DisplayHeaderFooter:     options.DisplayHeaderFooter,
		PrintBackground:         options.PrintBackground,
		PreferCSSPageSize:       options.PreferCSSPageSize,
		GenerateTaggedPDF:       options.Tagged,
		GenerateDocumentOutline: options.Outline,
		Scale:                   options.Scale,
		PaperWidth:              options.PaperWidth,
		PaperHeight:             options.PaperHeight,
		MarginTop:               options.MarginTop,
		MarginBottom:            options.MarginBottom,
		MarginLeft:              options.MarginLeft,
		MarginRight:             options.MarginRight,
		PageRanges:              options.PageRanges,
		HeaderTemplate:          options.HeaderTemplate,
		FooterTemplate:          options.FooterTemplate,
	})
	return printed.Data, err
}

// NextFrame implements driver.Page.
func (p *page) NextFrame(ctx context.Context) ([]byte, error) {
	waiter := make(chan []byte, 1)
	p.mu.Lock()
	p.frameWaiters[waiter] = true
	p.restartScreencastLocked()
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.frameWaiters, waiter)
		if !p.isScreencasting {
			p.restartScreencastLocked()
		}
	}()
	select {
	case frame := <-waiter:
		return frame, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (p *page) StartScreencast() { p.setScreencasting(true) }

func (p *page) StopScreencast() { p.setScreencasting(false) }

func (p *page) setScreencasting(isScreencasting bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isScreencasting = isScreencasting
	p.restartScreencastLocked()
}

// repaint makes Chromium paint the page again, which it does whenever a screencast starts.
func (p *page) repaint() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.restartScreencastLocked()
}

func (p *page) restartScreencastLocked() {
	cdp.Send(p.session, cdppage.StopScreencast, cdp.None{}).Forget()
	if !p.isScreencasting && len(p.frameWaiters) == 0 {
		p.keepPainting()
		return
	}
	params := cdppage.StartScreencastParams{Format: "jpeg", Quality: new(int64(screencastQuality))}
	cdp.Send(p.session, cdppage.StartScreencast, params).Forget()
}

// keepPainting starts a screencast that sends no frames. Without one, a tab that is behind another
// is painted only once a second, and every action there would be slow.
func (p *page) keepPainting() {
	if p.browser.options.Kind.HasUserTabs() {
		params := cdppage.StartScreencastParams{
			MaxWidth:      tinyFrameSide,
			MaxHeight:     tinyFrameSide,
			EveryNthFrame: 1 << 30,
		}
		cdp.Send(p.session, cdppage.StartScreencast, params).Forget()
	}
}

func (p *page) onScreencastFrame(e *cdppage.EventScreencastFrame) {
	cdp.Send(p.session, cdppage.ScreencastFrameAck, cdppage.ScreencastFrameAckParams{SessionID: e.SessionID}).Forget()
	if size, err := jpeg.DecodeConfig(bytes.NewReader(e.Data)); err != nil || size.Width <= tinyFrameSide {
		return
	}
	p.mu.Lock()
	for waiter := range p.frameWaiters {
		select {
		case waiter <- e.Data:
		default: // it has its frame
		}
	}
	p.mu.Unlock()
	p.emit(driver.ScreencastFrame{JPEG: e.Data})
}
