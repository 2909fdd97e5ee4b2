package pdf

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"strings"
	"time"

	"wheelhouse/internal/proc"
	"wheelhouse/internal/task"
	"wheelhouse/internal/wire"
)

var errOutOfTime = errors.New("the time limit was reached")

// A job is one call, with what its worker has answered so far.
type job struct {
	name    string
	request Request
	limits  Limits

	// ready is set once PDFium has started, and document once the file is open.
	ready    bool
	document *Document
	pages    []pageResult
	// unread has the pages that were asked for and have not come, and fault says why.
	unread Ranges
	fault  *Fault
}

type pageResult struct {
	Page
	data []byte
}

// run has a worker do a request. Unless it fails, the job that it returns has at least one page.
func (r *Reader) run(ctx context.Context, file File, request Request) (*job, error) {
	if err := checkHeader(file); err != nil {
		return nil, err
	}
	select {
	case r.running <- struct{}{}:
		defer func() { <-r.running }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	request.CacheDir = r.cacheDir
	request.MemoryBytes = r.Limits.MemoryBytes
	request.FileBytes = file.Content.Size()
	request.Password = file.Password
	j := &job{name: file.Name, request: request, limits: r.Limits}

	cmd, err := r.command()
	if err == nil {
		err = j.runWorker(ctx, cmd, file.Content)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		j.fault = &Fault{Kind: Crashed, Detail: err.Error()}
	}
	if len(j.pages) == 0 {
		return nil, j.failure()
	}
	return j, nil
}

// runWorker returns once the worker has exited. An error means that it did not start, or died.
func (j *job) runWorker(ctx context.Context, cmd *exec.Cmd, content *io.SectionReader) error {
	var stderr proc.Excerpt
	cmd.Stderr = &stderr
	cmd.Env = []string{"GOMAXPROCS=2"} // the host's variables may hold secrets
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	ctx, kill := context.WithCancelCause(ctx)
	var killer task.Group
	killer.Go(func() {
		<-ctx.Done()
		_ = cmd.Process.Kill() // it may have gone
	})

	conn := wire.New(output, input, MaxFrameBytes)
	err = conn.Send(j.request, nil)
	if err == nil {
		_, err = io.CopyN(input, io.NewSectionReader(content, 0, content.Size()), content.Size())
	}
	if err == nil {
		err = j.receive(conn, func() { kill(errOutOfTime) })
	}
	kill(nil)
	killer.Wait()
	_ = cmd.Wait() // it was killed, if it had not died

	if err != nil && errors.Is(context.Cause(ctx), errOutOfTime) {
		j.fault = &Fault{Kind: OutOfTime}
		return nil
	}
	if firstLine, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n"); err != nil &&
		firstLine != "" {
		return errors.New(firstLine)
	}
	if err != nil {
		return errors.New("its process ended with " + cmd.ProcessState.String())
	}
	return nil
}

// receive reads a worker's replies until there is nothing more to wait for. It calls outOfTime,
// from another goroutine, if the time limit comes first.
func (j *job) receive(conn *wire.Conn, outOfTime func()) error {
	textBytes := 0
	for {
		var reply Reply
		data, err := conn.Receive(&reply)
		switch {
		case err != nil:
			return err
		case reply.Fault != nil:
			j.fault = reply.Fault
			return nil
		case reply.Ready && !j.ready:
			j.ready = true
			timer := time.AfterFunc(j.limits.Time, outOfTime)
			defer timer.Stop()
			continue
		case reply.Opened != nil && j.document == nil:
			j.document = reply.Opened
			j.unread = j.request.Pages.Within(j.document.PageCount)
			if j.request.Pages.firstMissing(j.document.PageCount) > 0 {
				return nil
			}
		case reply.Page != nil && len(j.unread) > 0 && reply.Page.Number == j.unread[0].First:
			j.pages = append(j.pages, pageResult{*reply.Page, data})
			j.unread = j.unread.between(reply.Page.Number+1, toTheEnd)
			textBytes += len(data) + pageOverheadBytes
		default:
			return errors.New("the worker sent a message out of turn")
		}
		if len(j.unread) == 0 {
			return nil
		}
		if textBytes >= j.limits.TextBytes {
			j.fault = &Fault{Kind: TooMuchText}
			return nil
		}
	}
}
