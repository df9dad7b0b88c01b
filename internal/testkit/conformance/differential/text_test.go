//go:build peers

package differential

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// A textGenerator makes documents with words of several languages, and searches for them.
type textGenerator struct{ *Generator }

func (g textGenerator) word() string {
	return g.Pick(strings.Fields(`cat cat Cat CATS cats dog dogs dog's Dogs' the The will wills running run don't
		café Café CAFE cafés cafe´ école l'école été chevaux cheval les Straße strasse Häuser haus IŞIK ışık İyi iyi
		книга Книгами ёлка ΣΑΣ σας a1 1 foo_bar ' 中文`)...)
}

func (g textGenerator) words(most int, between ...string) string {
	text := g.word()
	for range g.IntN(most) {
		text += g.Pick(between...) + g.word()
	}
	return text
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text) // A string cannot fail.
	return string(encoded)
}

func (g textGenerator) language() string {
	return quoted(g.Pick("english", "en", "fr", "German", "tr", "ru", "none"))
}

func (g textGenerator) value(depth int) string {
	inner := func() string { return g.value(depth - 1) }
	switch n := g.IntN(10); {
	case n == 0 && depth > 0:
		return "[" + g.List(0, 3, inner) + "]"
	case n == 1 && depth > 0:
		return fmt.Sprintf(`{"a":%s,"language":%s}`, inner(), g.language())
	case n == 2 && depth > 0:
		return g.Object(0, 2, g.Field, inner)
	case n == 3:
		return g.Everyday()
	}
	return quoted(g.words(6, " ", " ", " ", "  ", ", ", "-", "—", "\n", "’", "^"))
}

func (g textGenerator) insert(n int) string {
	id := 0
	return `{"insert":"c","documents":[` + g.List(n, n, func() string {
		id++
		language := g.Pick("", "", `,"language":`+g.language())
		return fmt.Sprintf(`{"_id":%d,"x":%d,"y":%d,"a":%s,"b":%s%s}`,
			id, g.IntN(2), g.IntN(4), g.value(3), g.value(3), language)
	}) + "]}"
}

func (g textGenerator) index() string {
	key := g.Pick("", "", `"x":1,`) + g.Pick(`"a":"text"`, `"a":"text","b":"text"`, `"$**":"text"`) +
		g.Pick("", `,"y":-1`)
	weights := g.Object(0, 2, g.Path, func() string { return g.Pick("1", "3", "10") })
	return fmt.Sprintf(`{"createIndexes":"c","indexes":[{"name":"t","key":{%s},"weights":%s,"default_language":%s,`+
		`"textIndexVersion":%s}]}`, key, weights, g.language(), g.Pick("3", "3", "3", "2"))
}

func (g textGenerator) filter() string {
	search := g.Pick("", "", "", `"`, "-") + g.words(4, " ", " ", " ", " ", " -", "-", `" `, ` "`, ` -"`, ",", "\t")
	options := g.Pick("", "", `,"$language":`+g.language()) + g.Pick("", "", "", `,"$caseSensitive":true`) +
		g.Pick("", "", "", `,"$diacriticSensitive":true`)
	return fmt.Sprintf(`{"x":%d,"$text":{"$search":%s%s}%s}`,
		g.IntN(2), quoted(search), options, g.Pick("", "", `,"y":1`, `,"y":{"$gt":1}`))
}

func (g textGenerator) command() string {
	const score = `{"$meta":"textScore"}`
	switch g.IntN(12) {
	case 0:
		return fmt.Sprintf(`{"count":"c","query":%s}`, g.filter())
	case 1:
		return fmt.Sprintf(`{"update":"c","updates":[{"q":%s,"u":{"$set":{"b":%s}},"multi":true}]}`,
			g.filter(), g.value(2))
	case 2:
		return fmt.Sprintf(`{"find":"c","filter":{"$or":[%s,{"_id":{"$lt":9},"y":1}]},"projection":{"_id":1}}`,
			g.filter())
	case 3:
		return fmt.Sprintf(`{"aggregate":"c","cursor":{},"pipeline":[{"$match":%s},{"$sort":{"s":%s}},{"$limit":3},`+
			`{"$project":{"_id":0,"s":%[2]s}}]}`, g.filter(), score)
	}
	return fmt.Sprintf(`{"find":"c","filter":%s,"projection":{"_id":1,"s":%s}}`, g.filter(), score)
}

func TestPeerText(t *testing.T) {
	comparison{rounds: 3, generate: func(plain *Generator) round {
		g := textGenerator{plain}
		r := round{setup: []string{g.insert(40), g.index()}}
		for range 80 {
			r.commands = append(r.commands, g.command())
		}
		return r
	}}.run(t)
}
