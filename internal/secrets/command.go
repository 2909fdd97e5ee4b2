package secrets

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"wheelhouse/internal/proc"
	"wheelhouse/internal/textutil"
)

// defaultCommandTimeout leaves a person the time to unlock a password manager.
const defaultCommandTimeout = 20 * time.Second

// runCommand returns what a shell command prints. Its error quotes neither the command nor its output,
// since either may hold a secret.
func runCommand(ctx context.Context, line string, timeout time.Duration) (string, error) {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	output := &boundedBuffer{}
	cmd := proc.Shell(bounded, line)
	cmd.Stdout = output
	err := cmd.Run()
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case bounded.Err() != nil:
		return "", fmt.Errorf("its command did not end within %s, and was stopped", timeout)
	case output.isOver:
		return "", fmt.Errorf("its command printed over %d bytes", MaxBytes)
	case err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Success()):
		return "", fmt.Errorf("its command failed (%w)", err)
	}
	value := TrimLine(string(textutil.DecodeFile(output.buffer.Bytes())))
	if value == "" {
		return "", errors.New("its command printed nothing")
	}
	return value, nil
}

// A boundedBuffer takes up to MaxBytes, and then fails.
type boundedBuffer struct {
	buffer bytes.Buffer
	isOver bool
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if b.buffer.Len()+len(data) > MaxBytes {
		b.isOver = true
		return 0, errors.New("too much output")
	}
	return b.buffer.Write(data)
}
