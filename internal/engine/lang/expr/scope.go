package expr

import (
	"time"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

// A Scope holds the variables that an expression can see. Adding one gives a
// new Scope and leaves the old one as it was. All the scopes that derive from
// one [NewScope] belong to one command, and to one goroutine at a time.
type Scope struct {
	check     *interrupt.Checker
	collation *collation.Collation
	outer     *Scope
	name      string
	variable  Expr      // gives the value of name
	now       int64     // $$NOW once it has been read; only in the outermost scope
	lazy      bool      // see Lazy
	strict    bool      // see Strict
	apart     bool      // see Apart
	metadata  metaScope // only in the outermost scope, and in one that is apart
}

// NewScope returns the scope of a command, with only the system variables.
func NewScope(check *interrupt.Checker) *Scope { return &Scope{check: check} }

// Checker returns what interrupts the command, or nil if s is nil.
func (s *Scope) Checker() *interrupt.Checker {
	if s == nil {
		return nil
	}
	return s.check
}

// Collation returns how strings compare. It is the simple one if s is nil.
func (s *Scope) Collation() *collation.Collation {
	if s == nil {
		return nil
	}
	return s.collation
}

// Collated returns a scope with the variables of s, in which strings compare under c.
func (s *Scope) Collated(c *collation.Collation) *Scope {
	if c == s.collation {
		return s
	}
	collated := s.with("", nil) // No variable has that name.
	collated.collation = c
	return collated
}

// Let adds the variables of a command's let option, which may be nil.
func (s *Scope) Let(let rawbson.Doc) (*Scope, error) {
	for name, spec := range let.All() {
		if err := CheckVariableName(string(name)); err != nil {
			return nil, err
		}
		c := newCompiler(s)
		e := c.compile(spec)
		if c.readsRoot {
			c.failf(mongoerr.CommandLetReadsField, "Command let Expression tried to access a field, but this is not "+
				"allowed because command let expressions run before the query examines any documents.")
		}
		if err := c.err(); err != nil {
			return nil, err
		}
		v, err := e.Eval(nil)
		if err != nil {
			return nil, err
		}
		s = s.Bind(string(name), v)
	}
	return s, nil
}

// Bind adds a variable with a known value, which it does not copy.
func (s *Scope) Bind(name string, v rawbson.Value) *Scope { return s.with(name, &constant{v}) }

// Declare adds a variable whose value is not known yet. It is missing until [Scope.Set].
func (s *Scope) Declare(name string) *Scope { return s.with(name, new(variable)) }

// Set gives a value, which it does not copy, to the variable of the Declare that
// returned s. Expressions that are already compiled see it too.
func (s *Scope) Set(v rawbson.Value) { s.variable.(*variable).value = v }

// Lazy returns a scope in which a constant part of an expression fails only if
// evaluation reaches it. So it is on mongod in the pipeline of an update.
func (s *Scope) Lazy() *Scope {
	lazy := s.with("", nil) // No variable has that name.
	lazy.lazy = true
	return lazy
}

// Strict returns a scope for a command that keeps to the Stable API.
func (s *Scope) Strict() *Scope {
	strict := s.with("", nil) // No variable has that name.
	strict.strict = true
	return strict
}

// IsStrict reports whether the command keeps to the Stable API. It is false if s is nil.
func (s *Scope) IsStrict() bool { return s != nil && s.strict }

func (s *Scope) with(name string, variable Expr) *Scope {
	return &Scope{
		check: s.check, collation: s.collation, lazy: s.lazy, strict: s.strict,
		outer: s, name: name, variable: variable,
	}
}

// A variable is set by the operator that binds it, before that evaluates its body.
type variable struct{ value value }

func (v *variable) Eval(rawbson.Doc) (value, error) { return v.value, nil }

// wholeDocument is $$ROOT.
type wholeDocument struct{}

func (wholeDocument) Eval(root rawbson.Doc) (value, error) {
	if root == nil {
		root = rawbson.Empty()
	}
	return rawbson.Document(root), nil
}

func (s *Scope) resolve(name string) (Expr, error) {
	for ; s.outer != nil; s = s.outer {
		if s.name == name {
			return s.variable, nil
		}
	}
	switch name {
	case "ROOT", "CURRENT":
		return wholeDocument{}, nil
	case "REMOVE":
		return &constant{}, nil
	case "NOW":
		if s.now == 0 {
			s.now = time.Now().UnixMilli()
		}
		return &constant{rawbson.Date(s.now)}, nil
	case "CLUSTER_TIME":
		return nil, mongoerr.New(mongoerr.ClusterTimeUnavailable,
			"system variable $$CLUSTER_TIME is not available in standalone mode")
	case "IDX", "USER_ROLES", "SEARCH_META", "JS_SCOPE", "IS_MR":
		return nil, mongoerr.Unsupported("the variable $$%s", name)
	}
	return nil, mongoerr.New(mongoerr.UndefinedVariable, "Use of undefined variable: %s", name)
}

// CheckVariableName returns an error unless a user may define a variable of that name.
func CheckVariableName(name string) error {
	if name == "CURRENT" {
		return nil
	}
	return checkVariable(name, isLower)
}

func checkVariable(name string, canStart func(byte) bool) error {
	if name == "" {
		return mongoerr.New(mongoerr.FailedToParse, "empty variable names are not allowed")
	}
	if !canStart(name[0]) && name[0] < utf8.RuneSelf {
		return mongoerr.New(mongoerr.FailedToParse,
			"'%s' starts with an invalid character for a user variable name", name)
	}
	for _, b := range []byte(name[1:]) {
		if !isLetter(b) && !isDigit(b) && b != '_' && b < utf8.RuneSelf {
			return mongoerr.New(mongoerr.FailedToParse,
				"'%s' contains an invalid character for a variable name: '%c'", name, b)
		}
	}
	return nil
}

func isLower(b byte) bool  { return 'a' <= b && b <= 'z' }
func isLetter(b byte) bool { return isLower(b | 0x20) }
func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
