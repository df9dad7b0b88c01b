package shell

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
)

// A SyntaxError says where text stops being JavaScript.
type SyntaxError struct {
	Message      string
	Line, Column int // from 1
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("SyntaxError: %s (%d:%d)", e.Message, e.Line, e.Column)
}

func parse(name, text string) (*ast.Program, error) {
	// Source maps are off, since a comment could name any file to be read as one.
	program, err := parser.ParseFile(nil, name, text, 0, parser.WithDisableSourceMaps)
	if list, ok := errors.AsType[parser.ErrorList](err); ok {
		message, offset := list[0].Message, min(list[0].Offset, len(text))
		if start, ok := strayAwait(text, offset); ok {
			message, offset = strayAwaitMessage, start
		}
		at := list[0].File.Position(offset)
		return nil, &SyntaxError{message, at.Line, at.Column}
	}
	return program, err
}

const strayAwaitMessage = "'await' is only allowed within async functions; " +
	"leave it out, since every method of db returns its result"

// strayAwait finds an await that made the parser fail at offset. Outside an async
// function it is a name, so the parser blames the operand that follows it.
func strayAwait(text string, offset int) (start int, ok bool) {
	const await = "await"
	before, after := strings.TrimRight(text[:offset], " "), text[offset:]
	if lastOperand(before) == "for" && leadingWord(after) == await {
		return offset, true
	}
	startsOperand := after != "" && (isWordByte(after[0]) || strings.IndexByte(`{"'`, after[0]) >= 0)
	return len(before) - len(await), startsOperand && lastOperand(before) == await
}

func endsTooSoon(err error) bool {
	syntax, ok := errors.AsType[*SyntaxError](err)
	return ok && (syntax.Message == "Unexpected end of input" ||
		strings.HasPrefix(syntax.Message, "Missing catch or finally"))
}

// compile compiles JavaScript. As in mongosh, a top-level let, const or class
// is a var, so that a line can be entered or a file loaded twice.
func compile(name, text string) (*goja.Program, error) {
	program, err := parse(name, text)
	if err != nil {
		return nil, err
	}
	echoDeclaration(program)
	for i, statement := range program.Body {
		if bindings := lexicalBindings(statement); bindings != nil {
			program.Body[i] = &ast.VariableStatement{Var: statement.Idx0(), List: bindings}
			declaration := &ast.VariableDeclaration{Var: statement.Idx0(), List: bindings}
			program.DeclarationList = append(program.DeclarationList, declaration)
		}
	}
	return goja.CompileAST(program, false)
}

func lexicalBindings(statement ast.Statement) []*ast.Binding {
	switch s := statement.(type) {
	case *ast.ClassDeclaration:
		return []*ast.Binding{{Target: s.Class.Name, Initializer: s.Class}}
	case *ast.LexicalDeclaration:
		for _, binding := range s.List {
			if binding.Initializer == nil { // a bare var would keep the old value
				binding.Initializer = &ast.Identifier{Name: "undefined", Idx: s.Idx}
			}
		}
		return s.List
	}
	return nil
}

// echoDeclaration makes a function or class that ends the program its value.
func echoDeclaration(program *ast.Program) {
	if len(program.Body) == 0 {
		return
	}
	switch last := program.Body[len(program.Body)-1].(type) {
	case *ast.FunctionDeclaration:
		program.Body = append(program.Body, &ast.ExpressionStatement{Expression: last.Function.Name})
	case *ast.ClassDeclaration:
		program.Body = append(program.Body, &ast.ExpressionStatement{Expression: last.Class.Name})
	}
}

// lastOperand returns the chain of names, calls and indexes that text ends with:
// "db.books.find({})" for "x = db.books.find({})".
func lastOperand(text string) string {
	start, depth := len(text), 0
	for ; start > 0; start-- {
		switch c := text[start-1]; {
		case c == ')' || c == ']':
			depth++
		case depth > 0 && (c == '(' || c == '['):
			depth--
		case depth == 0 && c != '.' && !isWordByte(c):
			return text[start:]
		}
	}
	return text
}
