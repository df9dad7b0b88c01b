package aggregate

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// A bucketAuto is $bucketAuto.
type bucketAuto struct {
	key     groupKey
	buckets int64
	outputs outputs
	options Options
}

func compileBucketAuto(spec rawbson.Value, o Options) (*bucketAuto, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.BucketAutoNotObject, "The argument to $bucketAuto must be an object, but found type: %s", spec.Type)
	}
	b := &bucketAuto{options: o}
	for name, v := range spec.Doc().All() {
		if err := b.setOption(string(name), v); err != nil {
			return nil, err
		}
	}
	if b.key.parts == nil || b.buckets == 0 {
		return nil, mongoerr.New(mongoerr.BucketAutoMissingArgument, "$bucketAuto requires 'groupBy' and 'buckets' to be specified")
	}
	output := spec.Doc().Get("output").Doc()
	var err error
	b.outputs, err = compileOutputs(output, output.IsEmpty(), o.Scope)
	return b, err
}

func (b *bucketAuto) setOption(name string, v rawbson.Value) error {
	switch name {
	case "groupBy":
		if !isComputed(v) {
			return mongoerr.New(mongoerr.BucketAutoGroupByNotExpression, "The $bucketAuto 'groupBy' field must be defined as a $-prefixed path or an expression object, but found: %s", v)
		}
		groupBy, err := expr.Compile(v, b.options.Scope)
		b.key = keyOf(groupBy)
		return err
	case "buckets":
		return b.setBuckets(v)
	case "output":
		if v.Type != rawbson.TypeDocument {
			return mongoerr.New(mongoerr.BucketAutoOutputNotObject, "The $bucketAuto 'output' field must be an object, but found type: %s", v.Type)
		}
		return nil
	case "granularity":
		if v.Type != rawbson.TypeString {
			return mongoerr.New(mongoerr.BucketAutoGranularityNotString, "The $bucketAuto 'granularity' field must be a string, but found type: %s", v.Type)
		}
		return mongoerr.Unsupported("the granularity option of $bucketAuto")
	}
	return mongoerr.New(mongoerr.BucketAutoUnknownArgument, "Unrecognized option to $bucketAuto: %s", name)
}

func (b *bucketAuto) setBuckets(v rawbson.Value) error {
	n, exact := v.AsInt64()
	switch {
	case !v.IsNumber():
		return mongoerr.New(mongoerr.BucketAutoCountNotNumber, "The $bucketAuto 'buckets' field must be a numeric value, but found type: %s", v.Type)
	case !exact || n != int64(int32(n)):
		return mongoerr.New(mongoerr.BucketAutoCountNotInt32, "The $bucketAuto 'buckets' field must be representable as a 32-bit integer, but found %s", expr.Describe(v))
	case n <= 0:
		return mongoerr.New(mongoerr.BucketAutoCountNotPositive, "The $bucketAuto 'buckets' field must be greater than 0, but found: %d", n)
	}
	b.buckets = n
	return nil
}

func (b *bucketAuto) open(_ Database, in rawbson.Stream) rawbson.Stream {
	return later(in, func() (rawbson.Stream, error) {
		docs := &sortedDocs{sorter: b.options.newSorter(0), check: b.options.Scope.Checker()}
		var total int64
		err := rawbson.ForEach(in, func(doc rawbson.Doc) error {
			total++
			key, err := b.key.eval(doc)
			if err != nil {
				return err
			}
			return docs.add(key, b.key.id(), doc)
		})
		if err == nil {
			err = docs.advance()
		}
		if err != nil {
			return nil, cmp.Or(query.SortError(err, b.options.spillAt()), docs.sorter.Close())
		}
		return b.options.holding(docs.sorter.Memory(), b.divide(docs, total)), nil
	})
}

// divide gives each bucket an even share of docs, and then those that tie with
// its last. The last bucket takes all that are left.
func (b *bucketAuto) divide(docs *sortedDocs, total int64) rawbson.Stream {
	share, left := max(1, (2*total+b.buckets)/(2*b.buckets)), b.buckets
	var out rawbson.Builder
	return generated{close: docs.sorter.Close, next: func() (rawbson.Doc, error) {
		if !docs.more {
			return nil, nil
		}
		if left--; left == 0 {
			share = total
		}
		g, err := b.fill(docs, share)
		if err != nil {
			return nil, err
		}
		return b.outputs.result(&out, g)
	}}
}

func (b *bucketAuto) fill(docs *sortedDocs, share int64) (*group, error) {
	var id rawbson.Builder
	id.Value("min", docs.value)
	g, err := b.outputs.newGroup(rawbson.Value{})
	if err != nil {
		return nil, err
	}
	for taken := int64(0); docs.more && taken < share; {
		n, err := docs.feedTies(g)
		if err != nil {
			return nil, err
		}
		taken += n
	}
	id.Value("max", docs.value) // the next bucket's least, or else the greatest of all
	g.id = rawbson.Document(id.Doc())
	return g, nil
}
