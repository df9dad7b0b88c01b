package collopt

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/validator"
)

// Validation is a collection's validator, and how it applies.
type Validation struct {
	Validator *validator.Validator // nil if there is none
	Level     Level                // "" stands for Strict
	Action    Action               // "" stands for Reject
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

// IsOn reports whether there is a validator that judges writes.
func (v *Validation) IsOn() bool { return v.Validator != nil && v.Level != Off }

func (v *Validation) add(b *rawbson.Builder) {
	if v.Validator != nil {
		b.Document("validator", v.Validator.Doc())
	}
	if v.Level != "" {
		b.String("validationLevel", string(v.Level))
	}
	if v.Action != "" {
		b.String("validationAction", string(v.Action))
	}
}

func (r reader) validation(order *collation.Collation) Validation {
	v := Validation{
		Level:  oneOf(r, "validationLevel", Off, Strict, Moderate),
		Action: oneOf(r, "validationAction", Reject, Warn, RejectAndLog),
	}
	if filter := r.doc("validator"); !filter.IsEmpty() {
		var err error
		v.Validator, err = validator.New(filter, order)
		r.keep(err)
	}
	r.checkEncryption(v)
	return v
}

// modifiedValidation spells out the level and the action if collMod has any of the three options, as mongod does.
func (r reader) modifiedValidation(old Validation, order *collation.Collation) Validation {
	v := r.validation(order)
	if !r.has("validator") {
		if v == (Validation{}) {
			return old
		}
		v.Validator = old.Validator
	}
	v.Level = cmp.Or(v.Level, old.Level, Strict)
	v.Action = cmp.Or(v.Action, old.Action, Reject)
	r.checkEncryption(v)
	return v
}

// checkEncryption refuses the settings under which a field that must be encrypted could be stored as it is.
func (r reader) checkEncryption(v Validation) {
	lenient := v.Level == Moderate || v.Action == Warn || v.Action == RejectAndLog
	if lenient && v.Validator != nil && v.Validator.UsesEncryption() {
		r.fail(mongoerr.QueryFeatureNotAllowed, "Encryption-related validator keywords are not allowed in this context")
	}
}
