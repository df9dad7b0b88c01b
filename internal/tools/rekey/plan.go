package rekey

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/lexicon"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A Plan says what a rekey will do. It is stored as JSON for a person to read
// and edit. Its counts only inform: Apply counts again.
type Plan struct {
	Version int    `json:"version"`
	ID      string `json:"id"` // ties Undo and Finish to the run that Apply began
	Request
	Source     Source      `json:"source,omitzero"`
	IDs        IDCounts    `json:"ids"`
	Fields     []Field     `json:"fields"`
	Dependents []Dependent `json:"dependents,omitempty"`
	ShardKeys  []ShardKey  `json:"shardKeys,omitempty"`
}

// A Request is what the user asks for.
type Request struct {
	Database       string          `json:"database"`
	Collection     string          `json:"collection"`
	To             IDType          `json:"to"`
	KeepAs         string          `json:"keepAs,omitempty"`   // a top-level field for the old id
	TimeFrom       string          `json:"timeFrom,omitempty"` // the path of the date for a new ObjectId
	AllowGuessable bool            `json:"allowGuessable,omitempty"`
	LegacyUUID     links.UUIDOrder `json:"legacyUUID,omitempty"`
	AlsoDatabases  []string        `json:"alsoDatabases,omitempty"`
	SkipDatabases  []string        `json:"skipDatabases,omitempty"` // patterns, as for [path.Match]
}

func (r Request) target() namespace { return namespace{Collection: r.Collection} }

// IDCounts says how a collection's ids map.
type IDCounts struct {
	Kept      int64 `json:"kept"`              // already of the wanted type
	Converted int64 `json:"converted"`         // the same value in the wanted type
	New       int64 `json:"new"`               // replaced by an unrelated id
	Undated   int64 `json:"undated,omitempty"` // the new ids whose TimeFrom field held no usable date
}

// Total returns the number of documents.
func (c IDCounts) Total() int64 { return c.Kept + c.Changed() }

// Changed returns the number of ids that change.
func (c IDCounts) Changed() int64 { return c.Converted + c.New }

// A Field is a plan's entry for a place that holds the ids.
type Field struct {
	Database   string            `json:"database,omitempty"` // unless it is the plan's
	Collection string            `json:"collection"`
	Path       string            `json:"path"`
	Form       links.Form        `json:"form"`
	When       map[string]string `json:"when,omitempty"` // the place's sibling and kind
	Rewrite    *bool             `json:"rewrite"`        // nil while undecided
	Suggest    bool              `json:"suggest"`
	Proof      Proof             `json:"proof,omitempty"` // what decided it, if no person did
	Reason     string            `json:"reason"`
	links.Counts

	// A survey knows more than a plan's file holds.
	tally      *links.Tally
	namesOther bool // its kind names a collection other than the plan's
	passedOver bool // a wider --rewrite names it, but may not have meant it
	isOldIDKey bool // an earlier rekey kept old ids here
}

func (f Field) place() links.Place {
	p := links.Place{Namespace: f.namespace(), Path: f.Path, Form: f.Form}
	for sibling, kind := range f.When {
		p.Sibling, p.Kind = sibling, kind
	}
	return p
}

func (f Field) namespace() namespace {
	return namespace{Database: f.Database, Collection: f.Collection}
}

func (f Field) rewrites() bool { return f.Rewrite != nil && *f.Rewrite }

// holdsOldIDs reports whether the place has values that stop leading to their documents unless they are rewritten.
func (f Field) holdsOldIDs() bool { return f.Changes+f.Ambiguous > 0 }

func (f *Field) decide(rewrite bool, proof Proof, reason string) {
	f.Rewrite, f.Proof, f.Reason = &rewrite, proof, reason
}

// fieldsByPlace indexes fields.
func fieldsByPlace(fields []Field) map[links.Place]*Field {
	index := make(map[links.Place]*Field, len(fields))
	for i, f := range fields {
		index[f.place()] = &fields[i]
	}
	return index
}

// Undecided returns the places that wait for an answer.
func (p *Plan) Undecided() []*Field {
	var undecided []*Field
	index := fieldsByPlace(p.Fields)
	for i, f := range p.Fields {
		if referent, _ := f.place().Referent(); f.Rewrite == nil && index[referent] == nil {
			undecided = append(undecided, &p.Fields[i])
		}
	}
	return undecided
}

func (r Request) check() error {
	isBadPattern := func(pattern string) bool {
		_, err := path.Match(pattern, "")
		return err != nil
	}
	orders := []links.UUIDOrder{"", links.CSharpOrder, links.JavaOrder, links.PythonOrder}
	switch {
	case r.Database == "" || r.Collection == "":
		return errors.New("a database and a collection must be named")
	case catalog.IsInternal(r.Collection):
		return fmt.Errorf("%q belongs to the server or to a rekey, and cannot be rekeyed", r.Collection)
	case r.To != ToObjectID && r.To != ToString && r.To != ToUUID:
		return fmt.Errorf("cannot rekey to %q: want objectid, string or uuid", r.To)
	case r.KeepAs == "_id" || strings.ContainsAny(r.KeepAs, ".\x00") || strings.HasPrefix(r.KeepAs, "$"):
		return fmt.Errorf("--keep-as %q: want a top-level field other than _id, with no dot or leading $", r.KeepAs)
	case r.TimeFrom != "" && r.To != ToObjectID:
		return errors.New("--time-from needs --to objectid: other ids hold no time")
	case lexicon.SuggestsBirthDate(r.TimeFrom):
		return fmt.Errorf("--time-from %q would put a date of birth into the new ids; use a creation time", r.TimeFrom)
	case !slices.Contains(orders, r.LegacyUUID):
		return fmt.Errorf("--legacy-uuid %q: want csharp, java or python", r.LegacyUUID)
	case slices.ContainsFunc(r.SkipDatabases, isBadPattern):
		return errors.New("--skip-db: want the name of a database, in which * may stand for any text")
	}
	return nil
}

// obstacle says why a field cannot be rewritten whatever it holds, or returns "".
func (r Request) obstacle(f Field) string {
	switch {
	case catalog.IsInternal(f.Collection):
		return "its collection belongs to the server or to a rekey"
	case f.namespace() != r.target():
	case f.place().InID():
		return "it is the _id that the plan replaces"
	case r.KeepAs != "" && topName(f.Path) == r.KeepAs:
		return "it is the --keep-as field"
	}
	return ""
}

// topName returns the name of the top-level field in which a path begins.
func topName(path string) string { return links.Segments(path)[0].Name }

// rewritten returns the places of a collection that the plan rewrites.
func (p *Plan) rewritten(ns namespace) []links.Place {
	var places []links.Place
	for _, f := range p.Fields {
		if f.rewrites() && f.namespace() == ns {
			places = append(places, f.place())
		}
	}
	return places
}

// collections returns the collections that the plan may touch, its own first.
func (p *Plan) collections() []namespace {
	names := []namespace{p.target()}
	for _, f := range p.Fields {
		if f.rewrites() && !slices.Contains(names, f.namespace()) {
			names = append(names, f.namespace())
		}
	}
	return names
}

// touched returns the collections in which the plan changes something, given what was
// counted. Its own collection, if among them, comes first.
func (p *Plan) touched(idsChange bool, counted []Field) []namespace {
	planned := fieldsByPlace(p.Fields)
	changes := map[namespace]bool{p.target(): idsChange}
	for _, f := range counted {
		if entry := planned[f.place()]; entry != nil && entry.rewrites() && f.Changes > 0 {
			changes[f.namespace()] = true
		}
	}
	return slices.DeleteFunc(p.collections(), func(ns namespace) bool { return !changes[ns] })
}

// decisions returns a digest of everything in the plan that affects the result. A run
// stores it, so for what format 1 could express its recipe must stay as it is.
func (p *Plan) decisions() string {
	lines := []string{fmt.Sprintf("%q %q %q %q", p.Collection, p.To, p.KeepAs, p.TimeFrom) + string(p.LegacyUUID)}
	for _, f := range p.Fields {
		if !f.rewrites() {
			continue
		}
		line := fmt.Sprintf("%q %q %q", f.Collection, f.Path, f.Form)
		if f.Database != "" || len(f.When) > 0 {
			line += fmt.Sprintf(" %q %q", f.Database, f.When)
		}
		lines = append(lines, line)
	}
	for _, k := range p.ShardKeys {
		if k.Hash {
			lines = append(lines, fmt.Sprintf("hash %q %q", k.Database, k.Collection))
		}
	}
	slices.Sort(lines)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(lines, "\n"))))
}

const tokenSize = 4

// newToken returns a short random name for a plan or an attempt.
func newToken() string {
	var token [tokenSize]byte
	rand.Read(token[:])
	return hex.EncodeToString(token[:])
}
