package rekey

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/lexicon"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

const (
	planVersion = 1
	maxPlanSize = 64 << 20
)

// A Plan says what a rekey will do. It is stored as JSON for a person to read
// and edit. Its counts only inform: Apply counts again.
type Plan struct {
	Version int    `json:"version"`
	ID      string `json:"id"` // ties Undo and Finish to the run that Apply began
	Request
	IDs    IDCounts `json:"ids"`
	Fields []Field  `json:"fields"`
}

// A Request is what the user asks for.
type Request struct {
	Database       string `json:"database"`
	Collection     string `json:"collection"`
	To             IDType `json:"to"`
	KeepAs         string `json:"keepAs,omitempty"`   // a top-level field for the old id
	TimeFrom       string `json:"timeFrom,omitempty"` // the path of the date for a new ObjectId
	AllowGuessable bool   `json:"allowGuessable,omitempty"`
}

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

// seemApplied reports whether the ids, counted now, are what applying a plan
// that counted c would leave, give or take later writes: most of the ids that
// were to change have gone, and ids of the wanted type have come in their place.
func (c IDCounts) seemApplied(now IDCounts) bool {
	return c.Changed() > 0 && 2*(now.Kept-c.Kept) >= c.Changed() && 2*now.Changed() <= c.Changed()
}

// A Field is a place in the database that holds values equal to the ids.
type Field struct {
	Collection string `json:"collection"`
	Path       string `json:"path"` // as in [links.Site]
	Form       Form   `json:"form"`
	Rewrite    bool   `json:"rewrite"`
	Reason     string `json:"reason"`
	Matches    int64  `json:"matches"`
	WrongType  int64  `json:"wrongType"` // counted among the matches
	Dangling   int64  `json:"dangling"`
	Changes    int64  `json:"changes"` // the matches that rewriting would change

	likely bool // a survey took it for a reference, even if it is left alone
}

func (f Field) String() string { return f.Collection + "." + f.Path }

func (f Field) same(other Field) bool {
	return f.Collection == other.Collection && f.Path == other.Path && f.Form == other.Form
}

func (f Field) inID() bool { return f.Path == "_id" || strings.HasPrefix(f.Path, "_id.") }

// A Form is a [links.Form] as a plan spells it.
type Form string

// The forms of a field.
const (
	FormValue  Form = "value"
	FormDBRef  Form = "dbref"
	FormMapKey Form = "key"
)

var forms = [...]Form{links.Plain: FormValue, links.DBRef: FormDBRef, links.MapKey: FormMapKey}

// ReadPlan reads and checks a plan file.
func ReadPlan(r io.Reader) (*Plan, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxPlanSize))
	if err != nil {
		return nil, err
	}
	var head struct{ Version int }
	if err := json.Unmarshal(data, &head); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		return nil, fmt.Errorf("not a rekey plan: %w", err)
	}
	switch {
	case head.Version > planVersion:
		return nil, fmt.Errorf("the plan has format version %d, and this dozen reads %d; use a newer dozen", head.Version, planVersion)
	case head.Version != planVersion:
		return nil, errors.New(`not a rekey plan: it has no valid "version"`)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	plan := new(Plan)
	if err := decoder.Decode(plan); err != nil {
		return nil, err
	}
	if err := plan.check(); err != nil {
		return nil, err
	}
	return plan, nil
}

// Write writes the plan's file.
func (p *Plan) Write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(p)
}

func (p *Plan) check() error {
	if id, err := hex.DecodeString(p.ID); err != nil || len(id) != tokenSize {
		return fmt.Errorf(`"id" must be the %d hex digits that rekey plan wrote`, 2*tokenSize)
	}
	if err := p.Request.check(); err != nil {
		return err
	}
	for i, f := range p.Fields {
		switch {
		case f.Collection == "" || !slices.Contains(forms[:], f.Form):
			return fmt.Errorf(`field %d needs a "collection", a "path", and a "form" of value, dbref or key`, i+1)
		case slices.ContainsFunc(p.Fields[:i], f.same):
			return fmt.Errorf("field %q is listed twice", f)
		case f.Rewrite && p.obstacle(f) != "":
			return fmt.Errorf("field %q cannot be rewritten: %s", f, p.obstacle(f))
		}
	}
	return nil
}

func (r Request) check() error {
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
	}
	return nil
}

// obstacle says why a field cannot be rewritten whatever it holds, or returns "".
func (r Request) obstacle(f Field) string {
	switch {
	case f.Form == FormMapKey:
		return "the ids are map keys"
	case f.inID():
		return "it is in the collection's _id"
	case f.Collection == r.Collection && f.Path == r.KeepAs && r.KeepAs != "":
		return "it is the --keep-as field"
	case catalog.IsInternal(f.Collection):
		return "its collection belongs to the server or to a rekey"
	}
	return ""
}

// collections returns the collections that the plan may touch, its own first.
func (p *Plan) collections() []string {
	names := []string{p.Collection}
	for _, f := range p.Fields {
		if f.Rewrite && !slices.Contains(names, f.Collection) {
			names = append(names, f.Collection)
		}
	}
	return names
}

// decisions returns a digest of everything in the plan that affects the result.
func (p *Plan) decisions() string {
	lines := []string{fmt.Sprintf("%q %q %q %q", p.Collection, p.To, p.KeepAs, p.TimeFrom)}
	for _, f := range p.Fields {
		if f.Rewrite {
			lines = append(lines, fmt.Sprintf("%q %q %q", f.Collection, f.Path, f.Form))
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
