package command

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

func (c *call) parseDelete(statement rawbson.Doc) selection {
	a := c.nested("delete.deletes", statement, "q", "limit", "hint", "collation")
	a.require("q", "limit")
	s := a.selection("q")
	limit, exact := a.get("limit").AsInt64()
	s.Limit = limit
	if !exact || limit != 0 && limit != 1 {
		a.fail(mongoerr.FailedToParse, "The limit field in delete objects must be 0 or 1. Got %s", a.get("limit"))
	}
	return s
}

func deleteCommand(c *call) error {
	b := c.parseBatch("deletes")
	selections := make([]selection, len(b.statements))
	for i, statement := range b.statements {
		selections[i] = c.parseDelete(statement)
	}
	scope, err := c.scope()
	if err != nil {
		return err
	}
	return c.runBatch(b, true, func(tx *storage.Tx, i int) (outcome, error) {
		s := selections[i]
		collated, err := c.statementScope(&s, tx.Collection(b.ns), scope)
		if err != nil {
			return outcome{}, err
		}
		if err := cmp.Or(c.checkRetryable(&s), s.compile(collated)); err != nil {
			return outcome{}, err
		}
		if tx.CheckWritable(tx.Collection(b.ns)) != nil {
			return outcome{}, mongoerr.New(mongoerr.IllegalOperation,
				"Cannot remove from a capped collection in a multi-document transaction: %s", b.ns)
		}
		remove := deleteSelected
		if namesBuckets(b.ns) {
			remove = c.deleteBuckets
		}
		n, err := remove(tx, b.ns, &s)
		return outcome{matched: n}, err
	}, nil)
}

func deleteSelected(tx *storage.Tx, ns storage.Namespace, s *selection) (n int64, err error) {
	err = s.change(tx, ns, func(coll *storage.Collection, doc rawbson.Doc) error {
		err := tx.Delete(coll, doc)
		if err == nil {
			n++
		}
		return err
	})
	return n, err
}
