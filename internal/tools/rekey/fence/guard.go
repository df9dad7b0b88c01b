package fence

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

const (
	maxPrefixes = 8 // a place with more holds sentences
	maxPrefix   = 40
)

// A Guard learns what old ids look like, and makes validators that refuse them. Those hold no id.
// A validator cannot look an id up, so it goes by type and shape.
type Guard struct {
	to  rawbson.Type
	ids look

	mu     sync.Mutex
	places map[links.Place]*look
}

// A look is what some old ids, or their spellings in a place, have in common.
type look struct {
	types      map[string]bool // by their names in $jsonSchema
	legacyUUID bool
	nonAddress bool // one is not an e-mail address
	nonInteger bool

	prefixes map[string]bool // the texts before them, in a key or a longer text
	inProse  bool            // those are too many, may be data, or fit in no pattern
}

// NewGuard returns a guard for a rekey to ObjectIds, strings or binary UUIDs.
func NewGuard(to rawbson.Type) *Guard { return &Guard{to: to, places: map[links.Place]*look{}} }

// AddID learns from an id that changes.
func (g *Guard) AddID(id rawbson.Value) { g.ids.add(id) }

// AddMatch learns from a reference that is rewritten. Several goroutines may call it at once.
func (g *Guard) AddMatch(m *links.Match) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l := g.places[m.Tally.Place]
	if l == nil {
		l = &look{prefixes: map[string]bool{}}
		g.places[m.Tally.Place] = l
	}
	if !m.IsText() {
		l.add(m.Value)
		return
	}
	prefix := m.Site.Value.TextBytes()[:m.Start]
	l.inProse = l.inProse || m.FollowsID // Such a prefix would put an id into the validator.
	if l.inProse || l.prefixes[string(prefix)] {
		return
	}
	l.prefixes[string(prefix)] = true
	l.inProse = len(l.prefixes) > maxPrefixes || len(prefix) > maxPrefix || bytes.ContainsAny(prefix, " @") ||
		!utf8.Valid(prefix)
}

func (l *look) add(v rawbson.Value) {
	if l.types == nil {
		l.types = map[string]bool{}
	}
	if v.IsNumber() {
		l.types["number"] = true
	} else {
		l.types[v.Type.String()] = true
	}
	l.legacyUUID = l.legacyUUID || links.IsLegacyUUID(v)
	l.nonAddress = l.nonAddress || !v.IsText() || bytes.IndexByte(v.TextBytes(), '@') < 0
	l.nonInteger = l.nonInteger || !v.IsNumber()
}

// Validator returns the guard of a collection in which some places are rewritten, or nil if it has nothing
// to refuse. It also returns the places in which it cannot tell an old id from data.
// The ids are those of the collection target, and isTarget says that this is it.
func (g *Guard) Validator(places []links.Place, target string, isTarget bool) (rawbson.Doc, []links.Place, error) {
	var schemas, filters bson.A
	var unguarded []links.Place
	if isTarget && len(g.ids.types) > 0 {
		schemas = append(schemas, links.Property("_id", doc("bsonType", g.to.String())))
		filters = g.appendLegacyFilter(filters, "_id")
	}
	for _, p := range places {
		before := len(schemas) + len(filters)
		if schema := p.Schema(g.leafOf(p, target)); schema != nil {
			schemas = append(schemas, schema)
		}
		if p.Form == links.Plain && p.Sibling == "" && !strings.ContainsAny(p.Path, `*\$`) {
			filters = g.appendLegacyFilter(filters, p.Path)
		}
		if len(schemas)+len(filters) == before {
			unguarded = append(unguarded, p)
		}
	}
	if len(schemas)+len(filters) == 0 {
		return nil, unguarded, nil
	}
	schema := doc("description", "dozen rekey has changed the ids of "+target+"; an old id is refused")
	if len(schemas) > 0 {
		schema = append(schema, bson.E{Key: "allOf", Value: schemas})
	}
	validator := doc("$jsonSchema", schema)
	if len(filters) > 0 {
		validator = append(validator, bson.E{Key: "$nor", Value: filters})
	}
	encoded, err := bson.Marshal(validator)
	return encoded, unguarded, err
}

// appendLegacyFilter appends a filter for legacy UUIDs, where only their subtype tells them from the new ids.
// Binary values sort by length, and then by subtype.
func (g *Guard) appendLegacyFilter(filters bson.A, path string) bson.A {
	if !g.ids.legacyUUID || g.to != rawbson.TypeBinary {
		return filters
	}
	least := func(subtype byte) bson.Binary { return bson.Binary{Subtype: subtype, Data: make([]byte, 16)} }
	return append(filters, doc(path, bson.D{
		{Key: "$gte", Value: least(bson.TypeBinaryUUIDOld)}, {Key: "$lt", Value: least(bson.TypeBinaryUUID)},
	}))
}

func (g *Guard) lookOf(p links.Place) *look { return cmp.Or(g.places[p], new(look)) }

// referentOf returns the collection that the DBRefs of a place lead to.
func referentOf(p links.Place, target string) string {
	if p.Sibling == links.RefSibling {
		return p.Kind[strings.IndexByte(p.Kind, '/')+1:]
	}
	return target
}

// leafOf returns the schema of what a place's field may hold, or nil.
func (g *Guard) leafOf(p links.Place, target string) bson.D {
	seen := g.lookOf(p)
	if p.Form == links.Text || p.Form == links.MapKey {
		return textLeaf(p.Form, g.textPattern(p, seen))
	}
	types, pattern := g.oldTypes(seen)
	old := bson.D{{Key: "bsonType", Value: types}, {Key: "pattern", Value: pattern}}
	switch {
	case len(types) == 0:
		return nil
	case p.Form == links.Plain:
		return doc("not", old)
	}
	leadsElsewhere := links.Property("$ref", doc("not", doc("enum", bson.A{referentOf(p, target)})))
	return doc("anyOf", bson.A{leadsElsewhere, links.Property("$id", doc("not", old))})
}

// oldTypes returns the types that old ids have, as a place has spelled them too, and new ones do not.
// Those that are text fit the pattern.
func (g *Guard) oldTypes(seen *look) (_ []string, pattern string) {
	types := map[string]bool{}
	maps.Copy(types, g.ids.types)
	maps.Copy(types, seen.types)
	delete(types, g.to.String())
	delete(types, rawbson.TypeNull.String()) // One document may have it as its id, but it refers to nothing.
	pattern = "."
	if !g.ids.nonAddress && !seen.nonAddress {
		pattern = "@" // A placeholder such as "system" is no old id.
	}
	return slices.Sorted(maps.Keys(types)), pattern
}

// textLeaf refuses a key or a text that fits a pattern, unless that is "".
func textLeaf(form links.Form, pattern string) bson.D {
	switch {
	case pattern == "":
		return nil
	case form == links.MapKey:
		return doc("patternProperties", doc(pattern, doc("not", bson.D{})))
	}
	return doc("not", bson.D{{Key: "bsonType", Value: "string"}, {Key: "pattern", Value: pattern}})
}

// textPattern fits a key or a text that begins as those with an old id did, and has no new id there.
// It is "" if that would fit data too.
func (g *Guard) textPattern(p links.Place, seen *look) string {
	prefixes := slices.Sorted(maps.Keys(seen.prefixes))
	if len(prefixes) == 0 && p.Form == links.MapKey {
		prefixes = []string{""}
	}
	old := `.`
	switch {
	case len(prefixes) == 0 || seen.inProse || len(g.ids.types) == 0 || g.to == rawbson.TypeString:
		return ""
	case !g.ids.nonAddress:
		old = `\S*(@|%40)`
	case !g.ids.nonInteger:
		old = `-?\d`
	case prefixes[0] == "" && (p.Form == links.Text || p.Path == ""):
		return "" // It would fit any other text, or any field.
	}
	for i, prefix := range prefixes {
		prefixes[i] = strings.ReplaceAll(regexp.QuoteMeta(prefix), "\x00", `\x00`) // No pattern may hold a NUL.
	}
	newID := `[0-9a-f]{24}`
	if g.to == rawbson.TypeBinary {
		newID = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	}
	anyPrefix := "(" + strings.Join(prefixes, "|") + ")"
	return "^(?!" + anyPrefix + newID + ")" + anyPrefix + old
}

func doc(name string, value any) bson.D { return bson.D{{Key: name, Value: value}} }
