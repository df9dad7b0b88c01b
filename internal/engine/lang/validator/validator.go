// Package validator judges the documents of a collection by its validator, and says why one fails.
package validator

import (
	"bytes"
	"sync"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/errinfo"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// A Validator is a checked validator. It is safe for concurrent use.
type Validator struct {
	spec       rawbson.Doc
	collation  *collation.Collation
	encryption bool
	readsClock bool      // $$NOW is fixed when it is compiled, so each judge serves once
	judges     sync.Pool // of *judge, since a compiled filter serves one goroutine at a time
}

// A judge is a compiled validator.
type judge struct {
	root  *clause
	check interrupt.Checker // a copy of that of the command which has the judge
}

// New checks spec, which it keeps. Strings compare in the collection's collation, except in a $jsonSchema.
func New(spec rawbson.Doc, order *collation.Collation) (*Validator, error) {
	v := &Validator{spec: spec, collation: order, readsClock: bytes.Contains(spec, []byte("$$NOW"))}
	p := parser{scope: expr.NewScope(nil).Collated(order)}
	if err := p.check(spec); err != nil {
		return nil, err
	}
	p.filter(spec)
	v.encryption = p.encryption
	return v, p.err
}

// Doc returns the validator as it was given.
func (v *Validator) Doc() rawbson.Doc { return v.spec }

// UsesEncryption reports whether the validator asks for encrypted fields.
func (v *Validator) UsesEncryption() bool { return v.encryption }

// Accepts reports whether doc is valid. One on which an expression fails is not.
// The only errors are those that interrupt a command.
func (v *Validator) Accepts(check *interrupt.Checker, doc rawbson.Doc) (bool, error) {
	j, err := v.borrow(check)
	if err != nil {
		return false, err
	}
	defer v.giveBack(j)
	if valid, _ := j.root.match(doc); valid {
		return true, nil
	}
	return false, check.CheckNow()
}

// Rejection returns the error for a document that v does not accept.
func (v *Validator) Rejection(check *interrupt.Checker, doc rawbson.Doc) error {
	j, err := v.borrow(check)
	if err != nil {
		return err
	}
	defer v.giveBack(j)
	info := errinfo.Build(doc.Get(idrule.Field), func(r *errinfo.Report) { j.root.explain(r, doc, false) })
	if err := check.CheckNow(); err != nil {
		return err
	}
	return &mongoerr.Error{
		Code: mongoerr.DocumentValidationFailure, Message: "Document failed validation",
		Details: rawbson.Field("errInfo", rawbson.Document(info)),
	}
}

func (v *Validator) borrow(check *interrupt.Checker) (*judge, error) {
	j, _ := v.judges.Get().(*judge)
	if j == nil {
		j = new(judge)
		p := parser{scope: expr.NewScope(&j.check).Collated(v.collation)}
		j.root = p.filter(v.spec)
		if p.err != nil {
			return nil, p.err
		}
	}
	if check != nil {
		j.check = *check
	}
	return j, nil
}

func (v *Validator) giveBack(j *judge) {
	j.check = interrupt.Checker{}
	if !v.readsClock {
		v.judges.Put(j)
	}
}
