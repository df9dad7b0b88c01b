package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/peterh/liner"

	"github.com/dozen/dozen/internal/tools/lib/target"
)

// RunInteractive reads statements from the process's terminal until the user
// leaves. It keeps them in the history file, unless that is "".
func (s *Shell) RunInteractive(ctx context.Context, historyFile string) (err error) {
	editor := liner.NewLiner()
	defer func() { err = errors.Join(err, editor.Close()) }()
	editor.SetCtrlCAborts(true)
	editor.SetMultiLineMode(true)
	editor.SetTabCompletionStyle(liner.TabPrints)
	editor.SetWordCompleter(func(line string, cursor int) (string, []string, string) {
		before, after := string([]rune(line)[:cursor]), string([]rune(line)[cursor:])
		head, words := s.complete(ctx, before)
		return head, words, after
	})

	past := history{historyFile}
	entries, err := past.load()
	s.checkHistory(&past, err)
	for _, entry := range entries {
		editor.AppendHistory(entry)
	}
	for ctx.Err() == nil {
		statement, err := s.ask(editor)
		switch {
		case errors.Is(err, liner.ErrPromptAborted):
			continue
		case errors.Is(err, io.EOF):
			fmt.Fprintln(s.out)
			return nil
		case err != nil:
			return fmt.Errorf("read the terminal: %w", err)
		}
		for _, entry := range historyEntries(statement.Lines()) {
			editor.AppendHistory(entry)
			s.checkHistory(&past, past.add(entry))
		}
		select {
		case <-s.interrupts: // meant for the statement before
		default:
		}
		err = s.enter(ctx, statement)
		if _, quit := errors.AsType[Exit](err); quit || errors.Is(err, errStuck) {
			return err
		}
		if err != nil && !errors.Is(err, ErrFailed) {
			fmt.Fprintln(s.diag, "dozen:", target.MaskPasswords(err.Error()))
		}
	}
	return nil
}

// ask reads one statement.
func (s *Shell) ask(editor *liner.State) (*Statement, error) {
	var statement Statement
	for prompt := s.prompt(); ; prompt = "... " {
		line, err := editor.Prompt(prompt)
		if errors.Is(err, liner.ErrPromptAborted) && statement.Lines() == nil {
			fmt.Fprintln(s.diag, "(To leave, press Ctrl-D or type exit)")
		}
		if err != nil {
			return nil, err
		}
		statement.Add(line)
		if statement.Complete() {
			return &statement, nil
		}
	}
}

func (s *Shell) prompt() string {
	var name string
	_ = s.realm.Try(func() { name = s.api.Current() }) // If db is a getter that throws, the prompt has no name.
	return strings.Map(func(c rune) rune {
		if !unicode.IsGraphic(c) {
			return '?'
		}
		return c
	}, name) + "> "
}

// checkHistory gives up the history file after its first error.
func (s *Shell) checkHistory(h *history, err error) {
	if err != nil {
		fmt.Fprintln(s.diag, "dozen: the history will not be saved:", err)
		h.path = ""
	}
}
