// Package shell runs JavaScript against a store, in the manner of mongosh:
// from a script, from piped lines, or at a prompt.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/tools/lib/target"
	"github.com/dozen/dozen/internal/tools/shell/bsonjs"
	"github.com/dozen/dozen/internal/tools/shell/dbapi"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

const (
	maxCallDepth    = 10_000
	defaultPageSize = 20
)

var (
	// ErrFailed means that JavaScript or a command failed. The shell has printed why.
	ErrFailed = errors.New("a statement failed")
	// ErrInterrupted means that a signal stopped the shell.
	ErrInterrupted = errors.New("interrupted")
)

// An Exit is the error for a call of quit. It holds the exit status.
type Exit int

func (e Exit) Error() string { return fmt.Sprintf("quit(%d)", int(e)) }

// Config is what a Shell works with.
type Config struct {
	Store    *target.Target
	Database string
	// Stdout gets values, and Stderr errors and warnings. If one is a terminal,
	// control characters are written to it as escapes.
	Stdout, Stderr io.Writer
	// Interrupts stop the running statement.
	Interrupts <-chan os.Signal
}

// A Shell holds the variables of a session. It is not for concurrent use.
//
// Its methods return nil, [ErrFailed], [ErrInterrupted], an [Exit], or an error
// that they have not printed: the store, the input or the output is at fault.
type Shell struct {
	realm      *js.Realm
	api        *dbapi.API
	printer    js.Printer
	out, diag  *output
	interrupts <-chan os.Signal

	scripts  map[string]string // the text of each program by its name, for messages
	inputs   int
	rejected []*goja.Promise // that nothing has handled yet
	paged    goja.Value      // the cursor that "it" goes on with
	pageSize int

	chainable bool // _ is the value of the last statement
	stuck     bool // see errStuck
}

// New returns a shell. It does not open the store.
func New(c Config) *Shell {
	s := &Shell{
		realm: js.NewRealm(), out: newOutput(c.Stdout), diag: newOutput(c.Stderr), interrupts: c.Interrupts,
		scripts: map[string]string{}, pageSize: defaultPageSize,
	}
	s.realm.SetMaxCallStackSize(maxCallDepth)
	s.realm.SetPromiseRejectionTracker(func(p *goja.Promise, op goja.PromiseRejectionOperation) {
		s.rejected = slices.DeleteFunc(s.rejected, func(q *goja.Promise) bool { return q == p })
		if op == goja.PromiseRejectionReject {
			s.rejected = append(s.rejected, p)
		}
	})
	codec := bsonjs.Install(s.realm)
	s.printer = js.Printer{Realm: s.realm, IsStored: codec.IsStored}
	s.api = dbapi.Install(s.realm, codec, c.Store, c.Database, s.diag)
	s.installGlobals()
	return s
}

// Close undoes the transactions that scripts have left open. It leaves the store to its owner.
func (s *Shell) Close() {
	if !s.stuck { // The statement that is still running has the sessions.
		s.api.EndSessions()
	}
}

// Eval runs a script, up to its first error. If echo is set it prints the last value.
func (s *Shell) Eval(ctx context.Context, script string, echo bool) error {
	return s.execute(ctx, func() {
		if v := s.run(s.nameInput(), rewriteScript(script)); echo {
			s.show(v)
		}
	})
}

// RunFile runs a script, up to its first error, and prints only what it asks to.
func (s *Shell) RunFile(ctx context.Context, path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("read the script: %w", err)
	}
	return s.execute(ctx, func() { s.runFile(path, string(text)) })
}

// enter runs a statement that was typed or piped, and prints its value.
func (s *Shell) enter(ctx context.Context, statement *Statement) error {
	if statement.Blank() {
		return nil
	}
	chainable := s.chainable
	s.chainable = false
	return s.execute(ctx, func() {
		if statement.Chained() {
			if !chainable { // _ is then an older value, which the line was not meant for
				panic(s.realm.Errorf("SyntaxError", "the statement before this line has run and left no value "+
					"to continue; put the whole in parentheses, or end each line with the dot"))
			}
			s.setLast(dbapi.Rewind(s.realm.Get("_")))
		}
		if v := s.run(s.nameInput(), statement.Text()); !goja.IsUndefined(v) {
			s.setLast(v)
			s.show(v)
			s.chainable = true
		}
	})
}

func (s *Shell) setLast(v goja.Value) { js.Hide(s.realm.GlobalObject(), "_", v) }

// run returns the value of a program, or of the promise that it ends with.
func (s *Shell) run(name, text string) goja.Value {
	program, err := compile(name, text)
	if err != nil {
		panic(s.syntaxError(name, err))
	}
	s.scripts[name] = text
	v, err := s.realm.RunProgram(program)
	js.Check(err)
	return settled(v)
}

// settled returns the value of a promise that has one, and any other value as it is.
func settled(v goja.Value) goja.Value {
	switch p, ok := js.Promise(v); {
	case !ok:
		return v
	case p.State() == goja.PromiseStateFulfilled:
		return p.Result()
	}
	return goja.Undefined()
}

// show prints a value unless it is undefined.
func (s *Shell) show(v goja.Value) {
	if text := s.format(v, s.printer.Compact); text != "" || goja.IsString(v) {
		s.println(s.out, text)
	}
}

// format returns the text of a value. For a cursor, that is its next page.
func (s *Shell) format(v goja.Value, style func(goja.Value) string) string {
	if !dbapi.IsCursor(v) {
		return style(v)
	}
	page, more := dbapi.Page(v, s.pageSize)
	if !more {
		s.paged = nil
		return style(page)
	}
	s.paged = v
	return style(page) + "\nType \"it\" for more"
}

// println writes a line, and ends the session if it cannot.
func (s *Shell) println(w *output, line string) {
	if _, err := fmt.Fprintln(w, line); err != nil {
		s.realm.Abort(fmt.Errorf("write the output: %w", err))
	}
}
