package schema

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/errinfo"
)

// These are the keywords for arrays.

func (n *node) itemCount(e rawbson.Element) check {
	fits := n.sizeLimit(e)
	passes := func(v rawbson.Value) bool { return fits(v.Doc().Len()) }
	return check{passes, func(r *errinfo.Report, v rawbson.Value) {
		because(e, "array did not match specified length")(r, v)
		r.Int("numberOfItems", int64(v.Doc().Len()))
	}}
}

func (n *node) uniqueItems(e rawbson.Element) check {
	if !n.boolean(e) {
		return check{}
	}
	passes := func(v rawbson.Value) bool { return firstRepeated(v.Doc()).Missing() }
	return check{passes, func(r *errinfo.Report, v rawbson.Value) {
		because(e, "found a duplicate item")(r, v)
		r.Value("duplicatedValue", firstRepeated(v.Doc()))
	}}
}

func firstRepeated(array rawbson.Doc) rawbson.Value {
	seen := map[string]bool{}
	for _, v := range array.All() {
		key := unorderedKey(v)
		if seen[key] {
			return v
		}
		seen[key] = true
	}
	return rawbson.Value{}
}

func (n *node) items(e rawbson.Element) check {
	if e.Type != rawbson.TypeArray {
		return n.node("items", e.Value, false).eachItem(0, "At least one item did not match the sub-schema")
	}
	positional := n.nodes(e, false)
	passes := func(v rawbson.Value) bool {
		for it, i := v.Doc().Iter(), 0; i < len(positional) && it.Next(); i++ {
			if !positional[i].passes(it.Value) {
				return false
			}
		}
		return true
	}
	return check{passes, func(r *errinfo.Report, v rawbson.Value) {
		r.StartArray("details")
		for it, i := v.Doc().Iter(), 0; i < len(positional) && it.Next(); i++ {
			if !positional[i].passes(it.Value) {
				r.StartDoc("")
				r.Int64("itemIndex", int64(i))
				positional[i].explain(r, "details", it.Value)
				r.End()
			}
		}
		r.End()
	}}
}

func (n *node) additionalItems(e rawbson.Element) check {
	var rest *node
	if e.Type != rawbson.TypeBool {
		rest = n.node("additionalItems", e.Value, false)
	}
	items := n.spec.Get("items")
	if items.Type != rawbson.TypeArray {
		return check{}
	}
	listed := items.Doc().Len()
	switch {
	case rest != nil:
		return rest.eachItem(listed, "At least one additional item did not match the sub-schema")
	case e.Bool():
		return check{}
	}
	passes := func(v rawbson.Value) bool { return v.Doc().Len() <= listed }
	return check{passes, func(r *errinfo.Report, v rawbson.Value) {
		specify(r, e)
		r.Reason("found additional items")
		r.Value("additionalItems", rawbson.ArrayOf(v.Doc().Values()[listed:]...))
	}}
}

// eachItem returns the check that the items of an array, from an index on, pass n.
func (n *node) eachItem(from int, reason string) check {
	firstFailing := func(array rawbson.Value) (int, rawbson.Value) {
		for it, i := array.Doc().Iter(), 0; it.Next(); i++ {
			if i >= from && !n.passes(it.Value) {
				return i, it.Value
			}
		}
		return -1, rawbson.Value{}
	}
	passes := func(v rawbson.Value) bool {
		i, _ := firstFailing(v)
		return i < 0
	}
	return check{passes, func(r *errinfo.Report, v rawbson.Value) {
		i, item := firstFailing(v)
		n.annotate(r)
		r.Reason(reason)
		r.Int("itemIndex", int64(i))
		n.explain(r, "details", item)
	}}
}
