package shell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	maxLineBytes = 256 << 20
	// chainWait is how long a complete statement waits for a line such as
	// ".limit(5)". A program that waits for each answer will send none.
	chainWait = 50 * time.Millisecond
)

// RunPiped runs each statement of the input and prints its value. It goes on
// after an error, and then returns [ErrFailed] at the end.
func (s *Shell) RunPiped(ctx context.Context, input io.Reader) error {
	done := make(chan struct{})
	defer close(done)
	lines := readLines(input, done)

	var outcome error
	for {
		statement, err := s.readStatement(ctx, lines)
		if statement == nil {
			return cmp.Or(err, outcome)
		}
		switch err := s.enter(ctx, statement); {
		case errors.Is(err, ErrFailed):
			outcome = err
		case errors.Is(err, Exit(0)):
			return outcome
		case err != nil:
			return err
		}
	}
}

// readStatement returns nil at the end of the input.
func (s *Shell) readStatement(ctx context.Context, lines *lineReader) (*Statement, error) {
	var statement Statement
	var chainTimeout <-chan time.Time // set while the statement is complete
	for {
		if lines.held == nil {
			select {
			case line, ok := <-lines.next:
				if !ok && (lines.err != nil || statement.Lines() == nil) {
					return nil, lines.err
				}
				if !ok {
					return &statement, nil
				}
				lines.held = &line
			case <-chainTimeout:
				return &statement, nil
			case <-s.interrupts:
				return nil, ErrInterrupted
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			}
		}
		if chainTimeout != nil && !statement.ContinuedBy(*lines.held) {
			return &statement, nil
		}
		statement.Add(*lines.held)
		lines.held, chainTimeout = nil, nil
		if statement.Complete() {
			chainTimeout = time.After(chainWait)
		}
	}
}

// A lineReader reads in a goroutine, since a read cannot be interrupted.
type lineReader struct {
	next <-chan string
	err  error   // set before next is closed
	held *string // taken from next, and not used yet
}

// readLines reads until the input ends, or done is closed and the current read returns.
func readLines(input io.Reader, done <-chan struct{}) *lineReader {
	next := make(chan string, 1)
	r := &lineReader{next: next}
	go func() {
		defer close(next)
		scanner := bufio.NewScanner(input)
		scanner.Buffer(nil, maxLineBytes)
		for scanner.Scan() {
			select {
			case next <- scanner.Text():
			case <-done:
				return
			}
		}
		if err := scanner.Err(); err != nil {
			r.err = fmt.Errorf("read the input: %w", err)
		}
	}()
	return r
}
