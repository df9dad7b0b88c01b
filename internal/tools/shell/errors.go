package shell

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/tools/lib/target"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

// inputPrefix starts the name of a program that is not a file.
const inputPrefix = "<input>"

// nameInput names the next input, and forgets the text of the last: a pipe may have no end.
func (s *Shell) nameInput() string {
	delete(s.scripts, inputPrefix+strconv.Itoa(s.inputs))
	s.inputs++
	return inputPrefix + strconv.Itoa(s.inputs)
}

func (s *Shell) syntaxError(name string, err error) *goja.Object {
	message := strings.TrimPrefix(err.Error(), "SyntaxError: ")
	if syntax, ok := errors.AsType[*SyntaxError](err); ok && !strings.HasPrefix(name, inputPrefix) {
		message = syntax.Message + location(name, syntax.Line, syntax.Column)
	}
	return s.realm.Errorf("SyntaxError", "%s", message)
}

func location(file string, line, column int) string {
	return fmt.Sprintf("\n    at %s:%d:%d", file, line, column)
}

// describe writes a thrown value as mongosh does, and where in a file it was thrown.
func (s *Shell) describe(thrown goja.Value, stack []goja.StackFrame) string {
	if !s.realm.Is(thrown, "Error") {
		return "Error: " + s.printer.Compact(thrown) + s.whereInFile(stack)
	}
	text := js.Property(thrown, "name").String()
	if codeName := js.Property(thrown, "codeName"); js.Present(codeName) {
		text += "[" + codeName.String() + "]"
	}
	text += ": " + s.reword(js.Property(thrown, "message").String(), stack)
	for _, detail := range [][2]string{
		{"errInfo", "Additional information"}, {"result", "Result"}, {"writeErrors", "Write Errors"},
	} {
		if v := js.Property(thrown, detail[0]); js.Present(v) {
			text += "\n" + detail[1] + ": " + s.printer.Compact(v)
		}
	}
	return target.MaskPasswords(text) + s.whereInFile(stack)
}

func (s *Shell) whereInFile(stack []goja.StackFrame) string {
	for _, frame := range stack {
		if _, ok := s.scripts[frame.SrcName()]; ok && !strings.HasPrefix(frame.SrcName(), inputPrefix) {
			return location(frame.SrcName(), frame.Position().Line, frame.Position().Column)
		}
	}
	return ""
}

// reword improves goja's commonest messages: it says undefined for null too, and
// does not name what was called when that is no function.
func (s *Shell) reword(message string, stack []goja.StackFrame) string {
	if strings.HasPrefix(message, "Cannot read property") && strings.HasSuffix(message, " of undefined") {
		return message + " or null"
	}
	if len(stack) == 0 || !hasAnyPrefix(message,
		"Object has no member", "Not a function", "Value is not an object", "Dynamic object is not callable") {
		return message
	}
	at := stack[0].Position()
	lines := strings.Split(s.scripts[stack[0].SrcName()], "\n")
	if at.Line < 1 || at.Line > len(lines) || at.Column < 1 || at.Column > len(lines[at.Line-1]) {
		return message
	}
	line := lines[at.Line-1]
	if line[at.Column-1] != '(' {
		return message
	}
	return lastOperand(line[:at.Column-1]) + " is not a function"
}
