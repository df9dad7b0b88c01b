package aggregate

import (
	"cmp"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// A redaction is $redact.
type redaction struct {
	scope   *expr.Scope // declares $$ROOT, which stays the same while $$CURRENT descends
	verdict expr.Expr
}

func compileRedact(spec rawbson.Value, o Options) (operator, error) {
	r := &redaction{scope: o.Scope}
	for _, verdict := range [...]string{"keep", "prune", "descend"} {
		r.scope = r.scope.Bind(strings.ToUpper(verdict), rawbson.String(verdict))
	}
	r.scope = r.scope.Declare("ROOT")
	var err error
	r.verdict, err = expr.Compile(spec, r.scope)
	return r, err
}

func (r *redaction) open(_ Database, in rawbson.Stream) rawbson.Stream {
	return rawbson.MapStream(in, func(doc rawbson.Doc) (rawbson.Doc, error) {
		r.scope.Set(rawbson.Document(doc))
		v, err := r.redact(rawbson.Document(doc))
		return v.Data, err
	})
}

// redact returns what is left of v, which is missing if it was pruned.
func (r *redaction) redact(v rawbson.Value) (rawbson.Value, error) {
	if v.Type == rawbson.TypeArray {
		return r.descend(v)
	}
	if v.Type != rawbson.TypeDocument {
		return v, nil
	}
	verdict, err := r.verdict.Eval(v.Doc())
	if err := cmp.Or(err, r.scope.Checker().CheckAfter(len(v.Doc()))); err != nil {
		return rawbson.Value{}, err
	}
	if verdict.Type == rawbson.TypeString {
		switch string(verdict.TextBytes()) {
		case "keep":
			return v, nil
		case "prune":
			return rawbson.Value{}, nil
		case "descend":
			return r.descend(v)
		}
	}
	return rawbson.Value{}, mongoerr.New(mongoerr.RedactUnknownVerdict,
		"$redact's expression should not return anything aside from the variables $$KEEP, $$DESCEND, and $$PRUNE, "+
			"but returned %s", expr.Describe(verdict))
}

func (r *redaction) descend(container rawbson.Value) (rawbson.Value, error) {
	var b rawbson.Builder
	if container.Type == rawbson.TypeArray {
		b.ResetArray()
	}
	for name, v := range container.Doc().All() {
		v, err := r.redact(v)
		if err != nil {
			return v, err
		}
		if !v.Missing() {
			b.Element(name, v)
		}
	}
	return rawbson.Value{Type: container.Type, Data: b.Doc()}, nil
}
