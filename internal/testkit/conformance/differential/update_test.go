//go:build peers

package differential

import (
	"fmt"
	"strings"
	"testing"
)

func TestPeerUpdates(t *testing.T) {
	const n = 120
	comparison{rounds: 3, generate: func(g *Generator) round {
		r := round{setup: []string{filterGenerator{g}.insert(n)}}
		for id := range n { // Each command has a document to itself, and so stands alone.
			r.commands = append(r.commands, updateGenerator{filterGenerator{g}}.command(id+1))
		}
		return r
	}}.run(t)
}

func TestPeerUpserts(t *testing.T) {
	comparison{rounds: 2, generate: func(g *Generator) round {
		r, u := round{setup: []string{g.Insert("c", 1)}}, updateGenerator{filterGenerator{g}}
		for id := range 80 {
			// mongod adds several fields of a filter in no fixed order.
			filter := fmt.Sprintf(`{"_id":%d,%q:%s}`, id+2, g.Path(), u.operand())
			r.commands = append(r.commands, fmt.Sprintf(
				`{"findAndModify":"c","query":%s,"update":%s,"upsert":true,"new":true}`, filter, u.update(g.Path)))
		}
		return r
	}}.run(t)
}

// An updateGenerator makes updates whose results do not depend on the clock.
type updateGenerator struct{ filterGenerator }

// command updates one document, and shows either the result or nModified.
func (g updateGenerator) command(id int) string {
	filter, path := fmt.Sprintf(`{"_id":%d}`, id), g.Path
	through := func(parts ...string) func() string {
		return func() string {
			return g.Pick("a", "a", "b") + "." + g.Pick(parts...) + g.Pick("", "", ".a", ".b", ".a.$[]", ".c.0")
		}
	}
	switch g.IntN(5) {
	case 0:
		// One condition, since among several mongod's optimizer decides what `$` is.
		filter = fmt.Sprintf(`{"_id":%d,%q:{%s}}`, id, g.Pick("a.a", "a.b", "a", "b"), g.operator(1))
		path = through("$", "$", "0")
	case 1:
		path = through("$[]", "$[i]", "$[j]")
	}
	update := g.update(path)
	var arrayFilters []string
	for _, name := range []string{"i", "j"} {
		if strings.Contains(update, "$["+name+"]") {
			arrayFilters = append(arrayFilters, g.filter(func() string { return name + g.Pick("", ".a", ".b") }, 0))
		}
	}
	options := `"arrayFilters":[` + strings.Join(arrayFilters, ",") + "]"
	if g.OneIn(4) {
		return fmt.Sprintf(`{"update":"c","updates":[{"q":%s,"u":%s,%s}]}`, filter, update, options)
	}
	return fmt.Sprintf(`{"findAndModify":"c","query":%s,"update":%s,%s,"new":true}`, filter, update, options)
}

func (g updateGenerator) update(path func() string) string {
	if g.OneIn(20) {
		return g.Object(0, 2, g.Field, g.Value)
	}
	return "{" + g.List(1, 1+g.IntN(2), func() string {
		operator, operand := g.modifier()
		return fmt.Sprintf("%q:%s", operator, g.Object(1, 1+g.IntN(2), path, operand))
	}) + "}"
}

// modifier returns an operator, and a function that makes its operands.
func (g updateGenerator) modifier() (string, func() string) {
	switch g.IntN(12) {
	case 0, 1:
		return g.Pick("$inc", "$mul"), g.number
	case 2:
		return "$rename", func() string { return `"` + g.Path() + `"` }
	case 3:
		return "$bit", func() string {
			return fmt.Sprintf(`{%q:%s}`, g.Pick("and", "or", "xor"), g.Pick("1", "-2", `{"$numberLong":"6"}`))
		}
	case 4:
		return "$push", g.push
	case 5:
		return g.Pick("$addToSet", "$push"), func() string { return g.Pick(g.operand(), `{"$each":`+g.array()+`}`) }
	case 6:
		return "$pull", func() string { return g.Pick(g.member(), g.operators(1), g.filter(g.Path, 1)) }
	case 7:
		if g.OneIn(2) {
			return "$pullAll", g.array
		}
		return "$pop", func() string { return g.Pick("1", "-1") }
	}
	return g.Pick("$set", "$set", "$unset", "$min", "$max", "$setOnInsert"), g.operand
}

func (g updateGenerator) array() string { return "[" + g.List(0, 3, g.operand) + "]" }

func (g updateGenerator) number() string {
	for {
		if text := g.Pick(g.Awkward(), g.Everyday()); strings.Contains(text, `{"$number`) &&
			!strings.Contains(text, "$date") ||
			strings.Trim(text, "-0123456789") == "" {
			return text
		}
	}
}

func (g updateGenerator) push() string {
	spec := `{"$each":` + g.array()
	for _, clause := range []string{"$position", "$slice"} {
		if g.OneIn(2) {
			spec += fmt.Sprintf(`,%q:%d`, clause, g.IntN(7)-3)
		}
	}
	if g.OneIn(2) {
		spec += `,"$sort":` + g.Pick("1", "-1", g.keys(g.Path, 2))
	}
	return spec + "}"
}
