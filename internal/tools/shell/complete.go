package shell

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/tools/shell/dbapi"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

const completionTimeout = 2 * time.Second

// complete returns the words that could end the line, and the part of it before them.
// It calls no method, so pressing Tab never runs a query or a write.
func (s *Shell) complete(ctx context.Context, line string) (head string, words []string) {
	if endsInString(line) {
		return line, []string{`\t`} // the tab is part of a text, and the editor cannot hold one
	}
	head = strings.TrimRightFunc(line, isNameRune)
	prefix, command := line[len(head):], strings.TrimLeft(head, "> ")
	afterDot := strings.HasSuffix(head, ".") && !strings.HasSuffix(head, "...")
	if prefix == "" && !afterDot && command != "use " && command != "show " {
		return head, []string{"  "} // the tab is indentation, perhaps pasted
	}

	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	err := s.guard(ctx, func() {
		if s.realm.Try(func() { words = s.candidates(command) }) != nil {
			words = nil
		}
	})
	if err != nil {
		return head, nil // the statement itself will report what is wrong
	}
	words = slices.DeleteFunc(words, func(word string) bool {
		return !strings.HasPrefix(word, prefix) || strings.TrimFunc(word, isNameRune) != "" && command != "use " ||
			strings.ContainsFunc(word, isControl)
	})
	slices.Sort(words)
	return head, slices.Compact(words)
}

func isNameRune(c rune) bool {
	return c == '_' || c == '$' || unicode.IsLetter(c) || unicode.IsDigit(c)
}

// candidates returns every word that can follow head.
func (s *Shell) candidates(head string) []string {
	switch {
	case head == "show ":
		return []string{"collections", "dbs", "users"}
	case head == "use ":
		return s.api.DatabaseNames()
	case !strings.HasSuffix(head, "."):
		return s.realm.GlobalObject().GetOwnPropertyNames()
	}
	owner := s.resolve(lastOperand(strings.TrimSuffix(head, ".")))
	if !js.Present(owner) {
		return nil
	}
	names := dbapi.CollectionNames(owner)
	// The last prototype is Object's, whose methods would only be noise.
	for o := owner.ToObject(s.realm.Runtime); o != nil && o.Prototype() != nil; o = o.Prototype() {
		names = append(names, o.GetOwnPropertyNames()...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "constructor" })
}

// resolve follows a chain such as db.books.find({}).sort({}) to a value of the
// kind that it gives, or to nil.
func (s *Shell) resolve(chain string) goja.Value {
	var v goja.Value = s.realm.GlobalObject()
	for link := range strings.SplitSeq(withoutArguments(chain), ".") {
		name, called := strings.CutSuffix(link, "()")
		switch {
		case !called:
			v = js.Property(v, name)
		case v == s.realm.GlobalObject(): // a constructor, such as ObjectId
			v = js.Property(js.Property(v, name), "prototype")
		default:
			v = dbapi.Result(v, name)
		}
	}
	return v
}

// withoutArguments empties the parentheses of a chain.
func withoutArguments(chain string) string {
	var b strings.Builder
	depth := 0
	for _, c := range chain {
		if c == ')' {
			depth--
		}
		if depth == 0 {
			b.WriteRune(c)
		}
		if c == '(' {
			depth++
		}
	}
	return b.String()
}
