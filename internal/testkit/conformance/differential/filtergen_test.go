package differential

import (
	"fmt"
	"strings"
)

// A filterGenerator makes filters and sorts, and documents on which they are selective.
type filterGenerator struct{ *Generator }

// document is like Generator.Document, but often has arrays in a and b.
func (g filterGenerator) document(id int) string {
	if g.OneIn(2) {
		return g.Document(id)
	}
	item := func() string { return g.Object(1, 3, g.Field, g.Value) }
	return fmt.Sprintf(`{"_id":%d,"a":[%s],"b":[%s],"c":%s}`, id, g.List(0, 3, item), g.List(0, 4, g.operand), item())
}

// insert returns a command that inserts n documents, with ids from 1.
func (g filterGenerator) insert(n int) string {
	id := 0
	return fmt.Sprintf(`{"insert":"c","documents":[%s]}`, g.List(n, n, func() string {
		id++
		return g.document(id)
	}))
}

func (g filterGenerator) operand() string {
	if g.OneIn(2) {
		return g.Everyday()
	}
	return g.Value()
}

func (g filterGenerator) regex() string {
	return fmt.Sprintf(`{"$regularExpression":{"pattern":%q,"options":%q}}`, g.Pick("^a", "^ab?$", "b", "^$", "^(?!a)"),
		g.Pick("", "", "i"))
}

// member returns what $in or $all may list.
func (g filterGenerator) member() string {
	if g.OneIn(12) {
		return g.regex()
	}
	return g.operand()
}

// filter returns a filter on the given paths, nested to at most the given depth.
func (g filterGenerator) filter(path func() string, depth int) string {
	return "{" + g.List(1, 1+g.IntN(2), func() string {
		switch n := g.IntN(12); {
		case n < 2 && depth > 0:
			branch := func() string { return g.filter(path, depth-1) }
			return fmt.Sprintf(`%q:[%s]`, g.Pick("$and", "$or", "$or", "$nor"), g.List(1, 3, branch))
		case n < 5:
			return fmt.Sprintf(`%q:%s`, path(), g.member())
		}
		return fmt.Sprintf(`%q:%s`, path(), g.operators(depth))
	}) + "}"
}

// operators returns a document such as {$gt: 1, $ne: 2}.
func (g filterGenerator) operators(depth int) string {
	return "{" + g.List(1, 1+g.IntN(2), func() string { return g.operator(depth) }) + "}"
}

func (g filterGenerator) operator(depth int) string {
	switch n := g.IntN(24); {
	case n < 2 && depth > 0:
		return `"$not":` + g.operators(depth-1)
	case n < 4 && depth > 0:
		return `"$elemMatch":` + g.operators(depth-1)
	case n < 6 && depth > 0:
		return `"$elemMatch":` + g.filter(g.Path, depth-1)
	case n < 15:
		return fmt.Sprintf(`%q:%s`, g.Pick("$eq", "$ne", "$gt", "$gte", "$lt", "$lte"), g.operand())
	case n < 19:
		return fmt.Sprintf(`%q:[%s]`, g.Pick("$in", "$in", "$nin", "$all"), g.List(g.IntN(2), 3, g.member))
	case n < 20:
		return `"$exists":` + g.Pick("true", "false")
	case n < 21: // A document that starts with $type could be read as old Extended JSON.
		return `"$exists":true,"$type":` +
			g.Pick(`"number"`, `"array"`, `"null"`, `"object"`, `["string","int"]`, `"undefined"`)
	}
	return g.Pick(`"$size":0`, `"$size":1`, `"$size":2`, `"$mod":[2,1]`, `"$mod":[-3,0]`, `"$regex":"^a"`,
		`"$bitsAllSet":1`, `"$bitsAnySet":[1,63]`, `"$bitsAllClear":2`, `"$bitsAnyClear":[0,70]`)
}

// keys returns a sort or an index's key pattern of up to most fields.
func (g filterGenerator) keys(path func() string, most int) string {
	return g.Object(1, most, path, func() string { return g.Pick("1", "-1") })
}

// total ends a sort with _id, so that no documents tie.
func (g filterGenerator) total(sort string) string {
	return strings.TrimSuffix(sort, "}") + `,"_id":` + g.Pick("1", "-1") + "}"
}
