package rekey

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/tools/lib/extjson"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A column is a field of a random schema whose values equal ids. Only the test knows whether they are links.
type column struct {
	collection, name string
	shape            shape
	isLink           bool
	targets          []int // for each document, the user whose id it holds
}

// A shape is a way to hold an id. In its template, NAME is the column's name, VALUE the id, TEXT
// its text, LOOSE the id in another spelling, and ROW the document's number.
type shape struct{ template, place string }

var shapes = []shape{
	{`NAME: VALUE`, "NAME"},
	{`NAME: LOOSE`, "NAME"},
	{`NAME: [null, [VALUE], "none"]`, "NAME"},
	{`NAME: [{who: VALUE, n: "x"}]`, "NAME.who"},
	{`NAME: {"TEXT": true}`, "NAME"},
	{`NAME: "user:TEXT"`, "NAME"},
	{`NAME: {id: VALUE, kind: "User"}`, "NAME.id[kind=User]"},
	{`NAME: {$ref: "users", $id: VALUE}`, "NAME"},
	{`_id: VALUE`, "_id"},
	{`_id: {row: "rROW", NAME: VALUE}`, "_id.NAME"},
}

// An idStyle writes the id of a user, as in a shell.
type idStyle struct {
	format string
	to     IDType
}

var idStyles = []idStyle{
	{`"u%d@example.com"`, ToObjectID}, {`1%d`, ToObjectID}, {`1%d`, ToUUID}, {`"name%d"`, ToUUID},
	{`"3b241101-e2bb-4255-8caf-4136c566a9%02d"`, ToObjectID}, {`ObjectId("507f1f77bcf86cd7994390%02d")`, ToUUID},
}

const randomUsers = 6

// randomColumns draws names apart from meanings, so that a name is as often wrong as right.
func randomColumns(random *rand.Rand, style idStyle) []column {
	var columns []column
	for _, collection := range []string{"orders", "profiles", "user_settings"}[:1+random.IntN(3)] {
		names := strings.Fields("userId owner createdBy to email qty level pid besitzer currentUser")
		random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		hasID := false
		for _, name := range names[:1+random.IntN(4)] {
			c := column{collection, name, shapes[random.IntN(len(shapes))], random.IntN(2) == 0, nil}
			inID := strings.HasPrefix(c.shape.place, "_id")
			if inID && hasID {
				continue
			}
			hasID = hasID || inID
			// What a proof covers is a link by definition.
			isProven := strings.HasPrefix(style.format, "ObjectId") && !strings.Contains(c.shape.template, "user:")
			c.isLink = c.isLink || isProven || strings.Contains(c.shape.template, "$ref")
			c.targets = random.Perm(randomUsers)[:3]
			columns = append(columns, c)
		}
	}
	return columns
}

// render writes the documents of each collection. Once rekeyed, links are written as [fixture.outcome] writes them.
func (f *fixture) render(columns []column, style idStyle, rekeyed bool) map[string]string {
	collections := map[string]string{}
	for row := range 3 {
		fields := map[string][]string{}
		for _, c := range columns {
			value := fmt.Sprintf(style.format, c.targets[row])
			id, err := extjson.ParseValue([]byte(value))
			f.must(err)
			text := string(links.AppendText(nil, id))
			loose := `" ` + strings.ToUpper(text) + `"`
			if rekeyed && c.isLink {
				value, text = "{for: "+value+"}", "<"+text+">"
				loose = value
			}
			field := strings.NewReplacer("NAME", c.name, "VALUE", value, "TEXT", text, "LOOSE", loose,
				"ROW", fmt.Sprint(row)).Replace(c.shape.template)
			if fields[c.collection] == nil {
				fields[c.collection] = []string{fmt.Sprintf(`_id: "r%d"`, row)}
			}
			if strings.HasPrefix(field, "_id") {
				fields[c.collection][0] = field
			} else {
				fields[c.collection] = append(fields[c.collection], field)
			}
		}
		for collection, list := range fields {
			collections[collection] += "{" + strings.Join(list, ", ") + "},"
		}
	}
	return collections
}

func TestRandomSchemas(t *testing.T) {
	t.Parallel()
	seeds := uint64(60)
	if testing.Short() {
		seeds = 5
	}
	testRandomSchemas(t, embedded(t), seeds)
}

// testRandomSchemas checks that without answers no data changes and no link is cut,
// and that with the true answers every link is carried and nothing else changes.
func testRandomSchemas(t *testing.T, uri string, seeds uint64) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			f, style := newFixture(t, uri), idStyles[seed%uint64(len(idStyles))]
			columns := randomColumns(rand.New(rand.NewPCG(seed, 0)), style)
			for user := range randomUsers {
				f.insert("users", fmt.Sprintf(`{_id: `+style.format+`, tag: "t%[1]d"}`, user))
			}
			for collection, docs := range f.render(columns, style, false) {
				f.insert(collection, docs)
			}
			var truth Answers
			for _, c := range columns {
				place := c.collection + "." + strings.ReplaceAll(c.shape.place, "NAME", c.name)
				if c.isLink {
					truth.Rewrite = append(truth.Rewrite, place)
				} else {
					truth.Leave = append(truth.Leave, place)
				}
			}
			request := Request{Collection: "users", To: style.to}
			unaided := f.planWith(request, Answers{})
			for _, field := range unaided.Fields {
				if field.Rewrite != nil && *field.Rewrite != slices.Contains(truth.Rewrite, field.String()) {
					t.Errorf("%s is decided wrongly: %s", field, field.Reason)
				}
			}
			plan := unaided
			if len(unaided.Undecided()) > 0 {
				f.refuses(apply, unaided, "undecided")
				plan = f.planWith(request, truth)
			}
			result, err := Apply(t.Context(), f.client, plan, alone)
			if want := int64(3 * len(truth.Rewrite)); err != nil || result.Links != want {
				t.Fatalf("verified %d links, want %d: %v", result.Links, want, err)
			}
			for collection, docs := range f.render(columns, style, true) {
				f.holds(f.outcome(plan), collection+" document", docs)
			}
		})
	}
}
