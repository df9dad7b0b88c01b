package command

import (
	"math"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/extsort"
)

func (a *args) findSelection() selection {
	s := a.selection("filter")
	s.sort, s.Skip, s.Limit = a.doc("sort"), a.count("skip"), a.count("limit")
	s.NoSpill = a.forbidsDiskUse()
	s.Min, s.Max = a.minMax()
	documents := []string{"filter", "sort", "projection", "collation", "min", "max"}
	for it := a.fields.Iter(); it.Next(); {
		if it.Type == rawbson.TypeNull && slices.Contains(documents, string(it.Name)) {
			a.wrongType(string(it.Name), it.Value, "object") // mongod takes null for the other options.
		}
	}
	return s
}

// forbidsDiskUse reports whether allowDiskUse is given as false. Without it, disk use is allowed.
func (a *args) forbidsDiskUse() bool { return a.has("allowDiskUse") && !a.boolean("allowDiskUse") }

func compileProjection(spec rawbson.Doc, s *selection, scope *expr.Scope) (project.Transform, error) {
	if spec.IsEmpty() {
		return nil, nil
	}
	return project.CompileFind(spec, s.Filter, scope)
}

func find(c *call) error {
	ns := c.namespace()
	cur, size := c.newCursor(ns), int64(firstBatchSize)
	s := c.findSelection()
	cur.single, cur.noTimeout = c.boolean("singleBatch"), c.boolean("noCursorTimeout")
	if c.has("batchSize") {
		size = c.count("batchSize")
	}
	if s.Limit > 0 {
		cur.left = s.Limit
	}
	scope, err := c.compile(&s)
	if err != nil {
		return err
	}
	if s.view != nil {
		return s.view.open(cur, size)
	}
	c.refuseKeysOfSeries(ns)
	projection, err := c.compileShaper(&s, scope)
	if err != nil {
		return err
	}
	if c.checkTailable(&s) {
		return c.openTail(cur, size, &s, projection)
	}
	cur.lookup = size > 0 && s.IsLookup() && !c.store.Collection(holder(ns)).IsTimeSeries()
	return c.openCursor(cur, size, func(tx *storage.Tx) (rawbson.Stream, error) {
		cur.source = tx.Collection(ns)
		p, err := c.planRead(tx, ns, s.Query)
		switch {
		case err != nil:
			return nil, err
		case projection == nil:
			return p.Run(), nil
		}
		return rawbson.MapStream(p.Run(), projection.Apply), nil
	})
}

func (a *args) countSelection() selection {
	s := a.selection("query")
	if limit := a.fields.Get("limit"); limit.IsNumber() {
		_, err := query.Integer("limit", limit)
		a.keep(err)
	} else if !limit.Missing() {
		a.fail(mongoerr.BadValue, "limit value is not a valid number")
	}
	limit := max(a.integer("limit"), -math.MaxInt64)
	s.Skip, s.Limit, s.CountOnly = a.count("skip"), max(limit, -limit), true
	return s
}

func count(c *call) error {
	ns := c.namespace()
	s := c.countSelection()
	if _, err := c.compile(&s); err != nil {
		return err
	}
	var n int64
	err := c.reading(func(tx *storage.Tx) (err error) {
		if !s.takesAll() {
			n, err = c.countSelected(tx, ns, &s)
			return err
		}
		all, err := c.countAll(tx, ns)
		n = s.Kept(all)
		return err
	})
	c.reply.Int("n", n)
	return err
}

func (c *call) countAll(tx *storage.Tx, ns storage.Namespace) (int64, error) {
	if namesBuckets(ns) {
		return c.countSelected(tx, ns, &selection{})
	}
	coll := tx.Collection(ns)
	if coll == nil {
		return 0, nil
	}
	tally, err := tx.Size(coll)
	return tally.Documents, err
}

func (a *args) distinctSelection() selection {
	a.require("key")
	path, s := a.text("key"), a.selection("query")
	s.Distinct, s.Fields, s.Unordered = path, []string{path}, true
	return s
}

func distinct(c *call) error {
	ns := c.namespace()
	s := c.distinctSelection()
	if _, err := c.compile(&s); err != nil {
		return err
	}
	values := valueSet{order: s.Collation()}
	err := c.reading(func(tx *storage.Tx) error {
		docs, err := c.selected(tx, ns, &s)
		if err != nil {
			return err
		}
		return rawbson.ForEach(docs, func(doc rawbson.Doc) error {
			query.Values(doc, s.Distinct, values.add)
			if values.size > rawbson.MaxSize {
				return mongoerr.New(mongoerr.DistinctTooLarge, "distinct too big, 16mb cap")
			}
			return nil
		})
	})
	slices.SortFunc(values.list, values.order.Compare)
	c.reply.Value("values", rawbson.ArrayOf(values.list...))
	c.addReadTime()
	return err
}

// A valueSet keeps the first of each group of equal values.
type valueSet struct {
	list  []rawbson.Value
	size  int // about that of the list as an array
	seen  extsort.Dictionary
	key   []byte
	order *collation.Collation
}

func (s *valueSet) add(v rawbson.Value) {
	const perElement = 9 // its type and its name
	s.key = s.order.AppendKey(s.key[:0], v)
	if _, fresh := s.seen.Add(s.key); !fresh {
		return
	}
	s.list = append(s.list, v.Clone())
	s.size += len(v.Data) + perElement
}
