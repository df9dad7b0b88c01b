package collopt

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Validation is a collection's validator, and how it applies.
type Validation struct {
	Filter rawbson.Doc // nil if there is none
	Level  Level       // "" stands for Strict
	Action Action      // "" stands for Reject
}

// A Level says which writes a validator judges.
type Level string

// The levels.
const (
	Off      Level = "off"
	Strict   Level = "strict"
	Moderate Level = "moderate" // all but the updates of documents that were invalid already
)

// An Action says what follows when a document fails.
type Action string

// The actions.
const (
	Reject       Action = "error"
	Warn         Action = "warn"
	RejectAndLog Action = "errorAndLog"
)

func (v Validation) isZero() bool { return v.Filter == nil && v.Level == "" && v.Action == "" }

func (v Validation) add(b *rawbson.Builder) {
	addUnlessEmpty(b, "validator", v.Filter)
	if v.Level != "" {
		b.String("validationLevel", string(v.Level))
	}
	if v.Action != "" {
		b.String("validationAction", string(v.Action))
	}
}

func (r reader) validation() Validation {
	v := Validation{
		Level:  oneOf(r, "validationLevel", Off, Strict, Moderate),
		Action: oneOf(r, "validationAction", Reject, Warn, RejectAndLog),
	}
	if filter := r.doc("validator"); !filter.IsEmpty() {
		v.Filter = filter
	}
	return v
}

// modifiedValidation spells out the level and the action if collMod has any of the three options, as mongod does.
func (r reader) modifiedValidation(old Validation) Validation {
	v := r.validation()
	if !r.has("validator") {
		if v.isZero() {
			return old
		}
		v.Filter = old.Filter
	}
	v.Level = cmp.Or(v.Level, old.Level, Strict)
	v.Action = cmp.Or(v.Action, old.Action, Reject)
	return v
}
