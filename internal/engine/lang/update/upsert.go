package update

import (
	"cmp"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// Upsert returns the document to insert when filter has matched none: the update
// applied to the fields that the filter fixes, with an _id first. It is valid
// until the next call.
func (u *Update) Upsert(filter *query.Filter) (rawbson.Doc, error) {
	if filter.HasExpr() {
		return nil, mongoerr.New(mongoerr.QueryFeatureNotAllowed,
			"$expr is not allowed in the query predicate for an upsert")
	}
	doc, err := u.seed(filter.Condition(), filter.Collation())
	if err != nil {
		return nil, err
	}
	id := doc.Get(idrule.Field)
	if u.style == byOperators {
		doc, err = u.writer.run(&u.tree.root, target{doc: doc, id: id, position: -1, inserting: true})
	} else {
		doc, err = u.replace(doc)
	}
	if err != nil {
		return nil, err
	}
	badName := cmp.Or(checkID(doc.Get(idrule.Field)), checkID(id))
	if u.style == byOperators {
		doc, err = idrule.Normalize(doc)
	} else {
		doc, err = idrule.Upsert(id, doc)
	}
	if mongoerr.Is(err, mongoerr.ImmutableField) {
		return nil, err
	}
	if err = cmp.Or(badName, err); err != nil {
		return nil, err
	}
	return doc, nil
}

// seed returns a document of the equalities that a filter requires, in the order
// of their names. A replacement takes only the id.
func (u *Update) seed(filter query.Condition, order *collation.Collation) (rawbson.Doc, error) {
	conditions := []query.Condition{filter}
	if filter.Op == query.OpAnd {
		conditions = filter.Children
	}
	var t tree
	for _, c := range conditions {
		v := fixedValue(c, order)
		switch {
		case v.Missing():
		case u.style == byReplacement && within(c.Path, idrule.Field):
			return nil, idrule.NotExact(c.Path)
		case within(c.Path, idrule.Field) && u.tree.setsID:
			return nil, idrule.Immutable(idrule.Field) // mongod does not see that the two may be equal.
		case u.style != byReplacement || c.Path == idrule.Field:
			if err := t.fix(c.Path, v); err != nil {
				return nil, err
			}
		}
	}
	t.root.sortAll()
	return new(writer).run(&t.root, target{doc: rawbson.Empty(), inserting: true})
}

// fixedValue returns the one value that passes c, if there is just one.
func fixedValue(c query.Condition, order *collation.Collation) (only rawbson.Value) {
	switch c.Op {
	case query.OpEq:
		return c.Value
	case query.OpIn:
		only = c.Value.Doc().First().Value
		for it := c.Value.Doc().Iter(); it.Next(); {
			if it.Type == rawbson.TypeRegex || !order.Equal(it.Value, only) {
				return rawbson.Value{}
			}
		}
	}
	return only
}

// fix adds a leaf that sets a filter's path, in which no name is special.
func (t *tree) fix(path string, v rawbson.Value) error {
	const prefix = "cannot infer query fields to set, "
	if path == "" {
		return mongoerr.New(mongoerr.IllegalOperation, "Cannot call setValue on the root object")
	}
	n, end := &t.root, -1
	for part := range strings.SplitSeq(path, ".") {
		if n.op != nil {
			return mongoerr.New(mongoerr.NotSingleValueField, prefix+
				"both paths '%s' and '%s' are matched", path, path[:end])
		}
		n = t.child(n, part)
		end += 1 + len(part)
	}
	if n.op != nil {
		return mongoerr.New(mongoerr.NotSingleValueField, prefix+"path '%s' is matched twice", path)
	}
	if len(n.children) > 0 {
		longer := path
		for ; n.op == nil; n = n.children[0] {
			longer += "." + n.children[0].name
		}
		return mongoerr.New(mongoerr.NotSingleValueField, prefix+"both paths '%s' and '%s' are matched", longer, path)
	}
	n.op, n.operand = set, v
	return nil
}
