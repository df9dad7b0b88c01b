// Package errinfo writes the errInfo that tells a client why a document failed validation.
// Its field names and its reasons are part of MongoDB's protocol: programs match on them.
package errinfo

import "github.com/dozen/dozen/internal/bsonx/rawbson"

// mongod's limits on an errInfo.
const (
	maxSize  = 12 << 20
	maxDepth = rawbson.MaxDepth + 10
)

// A Report builds the details of an errInfo.
type Report struct {
	rawbson.Builder
	brief bool // the second attempt, which quotes neither the validator nor the document
}

// Build returns the errInfo for the document with the given id. It calls explain to write
// the details, and once more if they come out too large.
func Build(id rawbson.Value, explain func(*Report)) rawbson.Doc {
	for _, brief := range []bool{false, true} {
		r := Report{brief: brief}
		r.Value("failingDocumentId", id)
		if brief {
			r.Bool("truncated", true)
		}
		r.StartDoc("details")
		explain(&r)
		r.End()
		if r.Full() {
			continue
		}
		if info := r.Doc(); !info.DeeperThan(maxDepth) {
			return info
		}
		return withoutDetails("generated error was too deeply nested")
	}
	return withoutDetails("generated error was too large")
}

func withoutDetails(reason string) rawbson.Doc {
	var b rawbson.Builder
	b.String("reason", reason)
	b.Bool("truncated", true)
	return b.Doc()
}

// Full reports whether the report is too large to be used, so that writing more is in vain.
func (r *Report) Full() bool { return r.Size() > maxSize }

// Operator names the operator or keyword that the open document is about.
func (r *Report) Operator(name string) { r.String("operatorName", name) }

// SpecifiedAs quotes a part of the validator.
func (r *Report) SpecifiedAs(spec rawbson.Doc) { r.Quote("specifiedAs", rawbson.Document(spec)) }

// Reason says why the operator failed.
func (r *Report) Reason(reason string) { r.String("reason", reason) }

// Considered quotes the value that failed.
func (r *Report) Considered(v rawbson.Value) { r.Quote("consideredValue", v) }

// Quote adds a value that may be large, unless the report must do without those.
func (r *Report) Quote(name string, v rawbson.Value) {
	if !r.brief && !r.Full() {
		r.Value(name, v)
	}
}

// Strings adds an array of strings.
func (r *Report) Strings(name string, texts []string) {
	r.StartArray(name)
	for _, text := range texts {
		r.String("", text)
	}
	r.End()
}

// Reasons that filters and schemas share.
const (
	AlwaysFalse      = "expression always evaluates to false"
	ComparisonFailed = "comparison failed"
	RegexFailed      = "regular expression did not match"
	WrongType        = "type did not match"
)
