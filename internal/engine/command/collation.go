package command

import (
	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A collationOption is the collation that a command or a statement asks for.
type collationOption struct {
	given bool // or else the default applies
	named *collation.Collation
	err   error // of a statement, which as on mongod fails by itself when its turn comes
}

// collationOption reads the field collation. An empty one asks for the default.
func (a *args) collationOption() collationOption {
	spec := a.doc("collation")
	if spec.IsEmpty() {
		return collationOption{}
	}
	named, err := collation.Parse(spec)
	if a.outer == nil {
		a.keep(err)
	}
	return collationOption{given: true, named: named, err: err}
}

// or returns the collation that applies, given that of the collection or the view.
func (o collationOption) or(byDefault *collation.Collation) *collation.Collation {
	if o.given {
		return o.named
	}
	return byDefault
}

// defaultCollation returns the collation of a collection, for a command that compiles before it reads.
func (c *call) defaultCollation(ns storage.Namespace) *collation.Collation {
	if c.txn != nil {
		return c.txn.tx.Collection(ns).Collation()
	}
	return c.store.Collection(ns).Collation()
}

// statementScope returns the scope of one statement on coll, which may be nil, given that of its command.
// The variables of let are computed again under the collation of the statement.
func (c *call) statementScope(s *selection, coll *storage.Collection, command *expr.Scope) (*expr.Scope, error) {
	scope := s.scopeIn(coll, command)
	if scope == command {
		return scope, nil
	}
	return scope.Let(c.doc("let"))
}
