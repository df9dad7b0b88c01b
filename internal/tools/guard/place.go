package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A place holds the ids, or values that equal them.
type place struct {
	links.Place
	matches int64
	reason  string // why it is guarded, or left out
	likely  bool   // it is left out for want of proof, but its name and counts point to references

	shape   shape
	clause  rawbson.Doc // nil if it is left out
	looser  rawbson.Doc // what to ask instead, if present documents fail the clause
	failing int64       // documents
}

// String returns the spelling by which the flags name a place. It is safe to print.
func (p *place) String() string {
	spelling := p.field()
	if p.Sibling != "" {
		spelling += console.Escape("[" + p.Sibling + "=" + p.Kind + "]")
	}
	if p.Form != links.Plain {
		spelling += ":" + p.Form.String()
	}
	return spelling
}

func (p *place) field() string { return console.Escape(p.Collection + "." + cmp.Or(p.Path, "*")) }

// isNamedBy reports whether a spelling names the place, its field or its collection.
func (p *place) isNamedBy(spelling string) bool {
	return spelling == p.String() || spelling == p.field() || spelling == p.Collection
}

// findPlaces searches the database for the ids, and decides about each place.
func (g *Guard) findPlaces(ctx context.Context, table *links.Table, ids *profile) error {
	own := &place{matches: ids.count, reason: "these are the ids", shape: ids.shape()}
	own.Collection, own.Path = g.request.Collection, "_id"
	g.places = []*place{own}
	if err := g.makeClause(own); err != nil {
		return err
	}
	var names []string
	for _, c := range g.listed {
		if c.Type != "view" && !catalog.IsInternal(c.Name) {
			names = append(names, c.Name)
		}
	}
	search := &links.Search{
		IDs: table, Database: g.db.Name(), Target: g.request.Collection, Names: links.NewNames(names...),
	}
	for _, spelling := range g.request.Include {
		named, ok := parsePlace(spelling, names)
		if !ok {
			return fmt.Errorf("--include %q: want COLLECTION.PATH, with a collection of this database", spelling)
		}
		search.Known = append(search.Known, named)
	}
	for _, name := range names {
		if err := g.searchCollection(ctx, search, name, ids); err != nil {
			return err
		}
	}
	for _, named := range search.Known {
		if err := g.include(named, own.shape); err != nil {
			return err
		}
	}
	return g.checkLeft()
}

// parsePlace reads the spelling of a place in one of some collections, which are in order.
func parsePlace(spelling string, collections []string) (p links.Place, ok bool) {
	for _, name := range collections {
		if rest, isIn := strings.CutPrefix(spelling, name+"."); isIn && rest != "" {
			p.Collection, p.Path = name, rest
		}
	}
	if i := strings.LastIndexByte(p.Path, ':'); i > 0 && p.Form.UnmarshalText([]byte(p.Path[i+1:])) == nil {
		p.Path = p.Path[:i]
	}
	path, when, _ := strings.Cut(p.Path, "[")
	if sibling, kind, isDivided := strings.Cut(strings.TrimSuffix(when, "]"), "="); isDivided {
		p.Path, p.Sibling, p.Kind = path, sibling, kind
	}
	return p, p.Path != ""
}

func (g *Guard) searchCollection(ctx context.Context, search *links.Search, name string, ids *profile) error {
	scan := func(visit func(rawbson.Doc) error) error { return g.scan(ctx, name, bson.D{}, visit) }
	result, err := search.Collection(links.Namespace{Collection: name}, scan)
	if err != nil {
		return err
	}
	for _, t := range result.Tallies {
		p := &place{Place: t.Place, matches: t.Matches, shape: g.places[0].shape}
		g.places = append(g.places, p)
		if !g.decide(p, search, t, ids) {
			continue
		}
		// Where an application spells the ids in another type, as text for ObjectIds, that is the present type.
		if t.WrongType*2 > t.Matches {
			if p.shape, err = spelledShape(result.Finder.Select([]links.Place{t.Place}), scan, p.shape); err != nil {
				return err
			}
		}
		if err := g.makeClause(p); err != nil {
			return err
		}
	}
	return nil
}

// spelledShape returns the shape of the matches that a finder finds, or the usual one if they have gone.
func spelledShape(finder *links.Finder, scan links.Scan, usual shape) (shape, error) {
	var spellings profile
	err := scan(func(d rawbson.Doc) error {
		return finder.Find(d, func(m *links.Match) { spellings.add(m.Value, 0) })
	})
	if err != nil || len(spellings.types) == 0 {
		return usual, err
	}
	return spellings.shape(), nil
}

// decide gives a place its reason, and reports whether it is to be guarded.
func (g *Guard) decide(p *place, search *links.Search, t *links.Tally, ids *profile) bool {
	c, _ := g.listed.Get(p.Collection)
	isIncluded := slices.Contains(search.Known, p.Place)
	isPlausible := search.Suggests(t) && (!p.InID() || t.Matches >= t.Dangling)
	guarded := false
	switch obstacle := p.obstacle(c); {
	case obstacle != "":
		p.reason = obstacle
	case !isIncluded && slices.ContainsFunc(g.request.Leave, p.isNamedBy):
		p.reason = "--leave names it"
	case isIncluded:
		p.reason, guarded = "--include names it", true
	case p.Form == links.DBRef:
		p.reason, guarded = "it is a DBRef to the collection", true
	case ids.isOpaque() && isPlausible:
		p.reason, guarded = "it holds ids that nothing equals by chance", true
	case slices.Contains(placesOf(validatorOf(c), g.request.Collection), p.String()):
		p.reason, guarded = "it is guarded already", true
	case ids.isOpaque():
		p.reason = "it may be meant for other values too"
	default:
		p.reason, p.likely = "equal values may be references, or data", isPlausible
	}
	return guarded
}

// obstacle says why no validator can hold a place, or returns "".
func (p *place) obstacle(c catalog.Collection) string {
	switch {
	case !takesValidator(c):
		return "a time series cannot have a validator"
	case p.Form == links.Text || p.Form == links.MapKey:
		return "the ids are inside text or the names of fields"
	case p.Sibling == links.RefSibling:
		return "it is a DBRef to another collection"
	case links.Segments(p.Path)[0].IsKey:
		return "its field has no fixed name"
	case p.Schema(bson.D{}) == nil:
		return "it lies too deep"
	}
	return ""
}

// include guards a place that a person has named, even if no id is there yet.
func (g *Guard) include(named links.Place, usual shape) error {
	p := &place{Place: named, reason: "--include names it; no id is there yet", shape: usual}
	c, _ := g.listed.Get(p.Collection)
	if obstacle := p.obstacle(c); obstacle != "" {
		return fmt.Errorf("--include %q: it cannot be guarded: %s", p, obstacle)
	}
	if slices.Contains(g.request.Leave, p.String()) {
		return fmt.Errorf("both --include and --leave name %q", p)
	}
	if slices.ContainsFunc(g.places, func(found *place) bool { return found.Place == named }) {
		return nil
	}
	for _, found := range g.places {
		if p.Sibling == "" && p.Form == links.Plain && found.field() == p.field() {
			return fmt.Errorf("--include %q: name the place as guard prints it, such as %q", p, found)
		}
	}
	g.places = append(g.places, p)
	return g.makeClause(p)
}

// checkLeft refuses a --leave that names nothing, since a mistyped one would let a place be guarded.
func (g *Guard) checkLeft() error {
	for _, spelling := range g.request.Leave {
		isFound := slices.ContainsFunc(g.places[1:], func(p *place) bool { return p.isNamedBy(spelling) })
		isInstalled := slices.ContainsFunc(g.listed, func(c catalog.Collection) bool {
			return slices.Contains(placesOf(validatorOf(c), g.request.Collection), spelling)
		})
		if spelling == g.places[0].String() || !isFound && !isInstalled {
			return fmt.Errorf("--leave %q: no such place refers to %q", spelling, g.request.Collection)
		}
	}
	return nil
}

// makeClause gives a place the clause that holds it to its shape. A reference may be null, missing or an array.
func (g *Guard) makeClause(p *place) (err error) {
	switch {
	case p.IsWholeID() && p.Sibling == "":
		p.clause, err = g.clauseOf(p, links.Property("_id", p.shape.schema()))
	case p.Form == links.DBRef:
		ref := g.dbRefSchema(p.shape)
		if p.looser, err = g.clauseOf(p, p.Schema(ref)); err != nil {
			return err
		}
		p.clause, err = g.clauseOf(p, p.Schema(append(doc("bsonType", bson.A{"object", "null", "array"}), ref...)))
	default:
		p.clause, err = g.clauseOf(p, p.Schema(p.shape.schema("null", "array")))
	}
	return err
}

// dbRefSchema returns the schema of any value but a DBRef to the collection whose $id lacks a shape.
func (g *Guard) dbRefSchema(s shape) bson.D {
	inOtherDatabase := append(links.Property("$db", noneOf(g.db.Name())), doc("required", bson.A{"$db"})...)
	return doc("anyOf", bson.A{
		links.Property("$ref", noneOf(g.request.Collection)), inOtherDatabase, links.Property("$id", s.schema("null")),
	})
}

func (g *Guard) clauseOf(p *place, schema bson.D) (rawbson.Doc, error) {
	label := bson.D{{Key: "title", Value: titlePrefix + g.request.Collection}, {Key: "description", Value: p.String()}}
	clause := doc("$jsonSchema", append(label, schema...))
	if p.shape.uuidSubtype != 0 && p.Form == links.Plain && p.Sibling == "" && !strings.ContainsAny(p.Path, `*\$`) {
		clause = append(clause, bson.E{Key: "$nor", Value: p.shape.otherBinaries(p.Path)})
	}
	return bson.Marshal(clause)
}
