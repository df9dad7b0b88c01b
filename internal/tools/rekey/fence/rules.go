// Package fence makes the validators with which an online rekey holds writers back: one that refuses every
// document during the cut-over, and a guard that refuses old ids after it.
//
// No validator stops a delete, or a write that asks to bypass it.
package fence

import (
	"bytes"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

const (
	strict   = "strict"
	moderate = "moderate" // a document that is invalid already may still be updated
	refuse   = "error"
)

// Rules are a collection's validator, and how it is enforced.
type Rules struct {
	Validator []byte `bson:"validator"` // a BSON document, or nothing
	Level     string `bson:"level"`
	Action    string `bson:"action"`
}

// Split takes the options of a collection apart into its rules and the rest.
func Split(options rawbson.Doc) (Rules, rawbson.Doc) {
	rules := Rules{Level: strict, Action: refuse}
	var rest rawbson.Builder
	for name, v := range options.All() {
		switch string(name) {
		case "validator":
			if !v.Doc().IsEmpty() {
				rules.Validator = v.Doc()
			}
		case "validationLevel":
			rules.Level = v.Text()
		case "validationAction":
			rules.Action = v.Text()
		default:
			rest.Element(name, v)
		}
	}
	return rules, rest.Doc()
}

// None returns the rules of a collection that was never given any.
func None() Rules { return Rules{Level: strict, Action: refuse} }

// Closed returns the rules that refuse every document. A server shows their description to the writer.
// They cannot run out by themselves: MongoDB fixes a validator's $$NOW when it is set.
func Closed() Rules {
	var schema rawbson.Builder
	schema.String("description", "dozen rekey is cutting over to new ids; try again in a moment. "+
		"If this lasts, it was killed: run 'dozen rekey cutover PLAN' again, which lets writers in")
	schema.Document("not", nil)
	return Rules{rawbson.Field("$jsonSchema", rawbson.Document(schema.Doc())), strict, refuse}
}

// Equal reports whether two collections have the same rules.
func (r Rules) Equal(other Rules) bool {
	return bytes.Equal(r.Validator, other.Validator) && r.Level == other.Level && r.Action == other.Action
}

// Options returns the rules as fields of create or collMod.
func (r Rules) Options() rawbson.Doc {
	var b rawbson.Builder
	if len(r.Validator) == 0 {
		b.Document("validator", nil)
	} else {
		b.Document("validator", r.Validator)
	}
	b.String("validationLevel", r.Level)
	b.String("validationAction", r.Action)
	return b.Doc()
}

// With returns the rules with a guard beside them. If some documents may fail the guard, the level lets them
// be updated. A validator that is not enforced must not become so, and is left out.
func (r Rules) With(guard rawbson.Doc, someMayFail bool) Rules {
	if guard == nil {
		return r
	}
	if len(r.Validator) == 0 || r.Level == "off" || r.Action == "warn" {
		return Rules{guard, moderate, refuse}
	}
	r.Validator = rawbson.Field("$and", rawbson.ArrayOf(rawbson.Document(r.Validator), rawbson.Document(guard)))
	if someMayFail {
		r.Level = moderate
	}
	return r
}

// Without returns the rules with a guard taken out, wherever it stands among their $and clauses.
func (r Rules) Without(guard rawbson.Doc) Rules {
	r.Validator = without(r.Validator, guard)
	return r
}

func without(filter, guard rawbson.Doc) rawbson.Doc {
	if len(filter) == 0 || bytes.Equal(filter, guard) {
		return nil
	}
	var b rawbson.Builder
	for name, v := range filter.All() {
		if string(name) != "$and" || v.Type != rawbson.TypeArray {
			b.Element(name, v)
			continue
		}
		var clauses []rawbson.Value
		for _, clause := range v.Doc().All() {
			if rest := without(clause.Doc(), guard); rest != nil {
				clauses = append(clauses, rawbson.Document(rest))
			}
		}
		if len(clauses) > 0 {
			b.Element(name, rawbson.ArrayOf(clauses...))
		}
	}
	if rest := b.Doc(); !rest.IsEmpty() || filter.IsEmpty() {
		return rest
	}
	return nil
}
