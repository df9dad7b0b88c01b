// Package personal decides whether the ids of a collection are personal data,
// and of which kinds.
//
// One value rarely tells: nine digits may be a Social Security number or a
// parcel. So the package judges a whole column, in three steps.
//
//  1. A Column sorts every id by its rough shape and keeps a sample of each
//     shape, so that three e-mail addresses among ten million UUIDs are seen.
//  2. Each sampled id is cut and decoded into parts. Parts from the same place
//     in their ids form a subcolumn.
//  3. Detectors look for matches in each subcolumn. They weigh how many of its values
//     follow a kind's rules against how many random ones would, and what the
//     prefix, the key, an equal field and the collection are called.
//
// Names, addresses, dates and many numbers follow no rules, so two small models
// judge them: one of how a word is spelled (spelling.go), and one of a whole
// column (plain.go).
package personal

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Bounds on what a Column keeps.
const (
	maxShapes     = 64
	rowsPerShape  = 256
	maxLeaves     = 40 // values of an id, and of the rest of its document
	maxLateLeaves = 10 // further values of a wide document, from fields whose names say they are personal
	maxLateNames  = 1024
	maxIDBytes    = 1024 // of a value in an id
	maxFieldText  = 160  // longer fields are prose, not identifiers
	maxExamples   = 3
)

// A Column gathers the ids of one collection, in bounded memory. The same
// documents in the same order give the same verdict.
type Column struct {
	collection string
	strata     []*stratum
	byShape    map[shape]*stratum
	random     *rand.Rand
	lateNames  map[string]bool // whether each says that its field is personal
}

// A stratum is a uniform sample of the ids that have one shape.
type stratum struct {
	count int64
	rows  []row
}

// A row is what is kept of a document.
type row struct {
	example rawbson.Value
	id      []leaf
	fields  []leaf
	shape   shape   // of its id
	weight  float64 // how many documents it stands for
}

// A leaf is a value as text, with the path that leads to it.
type leaf struct {
	path, text string
	number     bool // it was stored as one, and may have lost leading zeros
	binary     bool // text is raw bytes
}

// NewColumn returns an empty column. The collection's name is evidence.
func NewColumn(collection string) *Column {
	return &Column{collection: collection, byShape: map[shape]*stratum{}, lateNames: map[string]bool{},
		random: rand.New(rand.NewPCG(1, 2))}
}

// Add takes note of a document and its id. It keeps no reference to either.
func (c *Column) Add(id rawbson.Value, doc rawbson.Doc) {
	s := c.stratum(shapeOf(id))
	s.count++
	if len(s.rows) < rowsPerShape {
		s.rows = append(s.rows, c.newRow(id, doc))
	} else if i := c.random.Int64N(s.count); i < rowsPerShape {
		s.rows[i] = c.newRow(id, doc)
	}
}

func (c *Column) stratum(key shape) *stratum {
	s := c.byShape[key]
	if s == nil && len(c.strata) >= maxShapes {
		key &= rareMarks // Late shapes share a few samples.
		s = c.byShape[key]
	}
	if s == nil {
		s = &stratum{}
		c.byShape[key] = s
		c.strata = append(c.strata, s)
	}
	return s
}

func (c *Column) newRow(id rawbson.Value, doc rawbson.Doc) row {
	r := row{id: appendLeaves(nil, "", id, maxIDBytes), shape: shapeOf(id)}
	if len(id.Data) <= maxIDBytes {
		r.example = id.Clone()
	}
	for name, v := range doc.All() {
		switch {
		case string(name) == "_id":
		case len(r.fields) < maxLeaves:
			r.fields = appendLeaves(r.fields, string(name), v, maxFieldText)
		default:
			r.fields = c.appendLate(r.fields, name, v)
		}
	}
	return r
}

// appendLate adds what is named as personal in a field that comes after maxLeaves others.
func (c *Column) appendLate(leaves []leaf, name []byte, v rawbson.Value) []leaf {
	switch {
	case len(leaves) >= maxLeaves+maxLateLeaves || len(name) > maxFieldText:
	case v.Type == rawbson.TypeDocument:
		for name, inner := range v.Doc().All() {
			leaves = c.appendLate(leaves, name, inner)
		}
	case c.saysPersonal(name):
		leaves = append(leaves, appendLeaves(nil, string(name), v, maxFieldText)...)
	}
	return leaves
}

func (c *Column) saysPersonal(name []byte) bool {
	says, known := c.lateNames[string(name)]
	if !known && len(c.lateNames) < maxLateNames {
		says = newLabel("", string(name)).kinds != 0
		c.lateNames[string(name)] = says
	}
	return says
}

func appendLeaves(leaves []leaf, path string, v rawbson.Value, limit int) []leaf {
	if len(leaves) >= maxLeaves {
		return leaves
	}
	const elementsPerArray = 3
	l := leaf{path: path[max(0, len(path)-maxFieldText):]}
	switch v.Type {
	case rawbson.TypeDocument:
		for name, inner := range v.Doc().All() {
			leaves = appendLeaves(leaves, path+"."+string(name), inner, limit)
		}
		return leaves
	case rawbson.TypeArray:
		for it, n := v.Doc().Iter(), 0; n < elementsPerArray && it.Next(); n++ {
			leaves = appendLeaves(leaves, path, it.Value, limit)
		}
		return leaves
	case rawbson.TypeString, rawbson.TypeSymbol:
		text := v.TextBytes()
		l.text = string(text[:min(len(text), limit)])
	case rawbson.TypeDate:
		l.text = time.UnixMilli(v.Int64()).UTC().Format(time.DateOnly)
	case rawbson.TypeObjectID:
		l.text, l.binary = string(v.Data), true
	case rawbson.TypeBinary:
		_, data := v.Binary()
		l.text, l.binary = string(data[:min(len(data), limit)]), true
	default:
		if !v.IsNumber() {
			return leaves
		}
		if n, ok := v.AsInt64(); ok {
			l.text, l.number = strconv.FormatInt(n, 10), true
		}
	}
	return append(leaves, l)
}

// A Verdict says what is personal in a column. The zero Verdict says nothing is.
type Verdict struct {
	Kinds     Kinds
	Count     int64    // of personal ids
	Estimated bool     // Count is scaled up from a sample
	Evidence  []string // reasons, which quote no id
	Examples  []rawbson.Value
}

// rows returns the samples of all shapes.
func (c *Column) rows() (rows []row) {
	for _, s := range c.strata {
		for _, r := range s.rows {
			r.weight = float64(s.count) / float64(len(s.rows))
			rows = append(rows, r)
		}
	}
	return rows
}

// Verdict judges the ids added so far.
func (c *Column) Verdict() Verdict {
	rows := c.rows()
	var v Verdict
	personal := make([]bool, len(rows))
	for _, found := range judge(newProfile(c.collection, rows), rows) {
		v.Kinds |= found.kinds
		v.Evidence = append(v.Evidence, found.why)
		for _, p := range found.hits {
			personal[p.row] = true
		}
	}
	var count float64
	for i, r := range rows {
		if !personal[i] {
			continue
		}
		count += r.weight
		v.Estimated = v.Estimated || r.weight > 1
		if len(v.Examples) < maxExamples && !r.example.Missing() {
			v.Examples = append(v.Examples, r.example)
		}
	}
	v.Count = int64(math.Round(count))
	return v
}

// Resembles reports whether one value looks personal with no
// column to compare it with. It is for deciding what to mask.
func Resembles(v rawbson.Value) bool {
	rows := []row{{id: appendLeaves(nil, "", v, maxIDBytes), weight: 1}}
	return len(judge(profile{subject: subject{people: true}}, rows)) > 0
}

// Kinds is a set of kinds of personal data.
type Kinds uint16

// The kinds, in the order in which they are reported.
const (
	Email Kinds = 1 << iota
	Phone
	SSN
	TaxID
	GovernmentID
	Name
	Address
	MedicalID
	Card
	IBAN
	BirthDate
	IP
)

var kindNames = [...]string{
	"email", "phone", "ssn", "tax-id", "government-id", "name",
	"address", "medical-id", "card", "iban", "birth-date", "ip",
}

// Names returns the name of each kind in the set.
func (k Kinds) Names() []string {
	var names []string
	for rest := uint16(k); rest != 0; rest &= rest - 1 {
		names = append(names, kindNames[bits.TrailingZeros16(rest)])
	}
	return names
}
