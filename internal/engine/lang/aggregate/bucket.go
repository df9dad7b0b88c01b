package aggregate

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/granularity"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// A bucketOf is the expression that finds a document's $bucket.
type bucketOf struct {
	groupBy    expr.Expr
	order      *collation.Collation
	boundaries []rawbson.Value
	fallback   rawbson.Value // missing if there is no default
}

func compileBucket(spec rawbson.Value, o Options) (operator, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.BucketNotObject,
			"Argument to $bucket stage must be an object, but found type: %s.", spec.Type)
	}
	b := &bucketOf{order: o.Scope.Collation()}
	for name, v := range spec.Doc().All() {
		if err := b.setOption(string(name), v, o.Scope); err != nil {
			return nil, err
		}
	}
	if b.groupBy == nil || b.boundaries == nil {
		return nil, mongoerr.New(mongoerr.BucketMissingArgument,
			"$bucket requires 'groupBy' and 'boundaries' to be specified.")
	}
	if _, inside := b.find(b.fallback); inside && !b.fallback.Missing() {
		return nil, mongoerr.New(mongoerr.BucketDefaultInRange, "The $bucket 'default' field must be less than the "+
			"lowest boundary or greater than or equal to the highest boundary.")
	}
	output := spec.Doc().Get("output")
	outputs, err := compileOutputs(output.Doc(), output.Missing(), o.Scope)
	if err != nil {
		return nil, err
	}
	return sortedGroups(&grouping{key: keyOf(b, o.Scope), outputs: outputs, options: o}, "_id", 1)
}

func (b *bucketOf) setOption(name string, v rawbson.Value, scope *expr.Scope) (err error) {
	switch name {
	case "groupBy":
		if !isComputed(v) {
			return mongoerr.New(mongoerr.BucketGroupByNotExpression,
				"The $bucket 'groupBy' field must be defined as a $-prefixed path or an expression, but found: %s.", v)
		}
		b.groupBy, err = expr.Compile(v, scope)
	case "boundaries":
		b.boundaries, err = compileBoundaries(v, scope)
	case "default":
		b.fallback, err = constantOf(v, scope, mongoerr.BucketDefaultNotConstant,
			"The $bucket 'default' field must be a constant expression, but found: %s.")
	case "output":
		if v.Type != rawbson.TypeDocument {
			return mongoerr.New(mongoerr.BucketOutputNotObject,
				"The $bucket 'output' field must be an object, but found type: %s.", v.Type)
		}
	default:
		return mongoerr.New(mongoerr.BucketUnknownArgument, "Unrecognized option to $bucket: %s.", name)
	}
	return err
}

// constantOf evaluates spec. If that is not constant, the error is code with format applied to spec.
func constantOf(spec rawbson.Value, scope *expr.Scope, code mongoerr.Code, format string) (rawbson.Value, error) {
	e, err := expr.Compile(spec, scope)
	v, ok := expr.Constant(e)
	if err == nil && !ok {
		err = mongoerr.New(code, format, spec)
	}
	return v, err
}

func compileBoundaries(spec rawbson.Value, scope *expr.Scope) ([]rawbson.Value, error) {
	if spec.Type != rawbson.TypeArray {
		return nil, mongoerr.New(mongoerr.BucketBoundariesNotArray,
			"The $bucket 'boundaries' field must be an array, but found type: %s.", spec.Type)
	}
	all := spec.Doc().Values()
	size := 0
	for i, spec := range all {
		var err error
		all[i], err = constantOf(spec, scope, mongoerr.BucketBoundaryNotConstant,
			"The $bucket 'boundaries' field must be an array of constant values, but found value: %s.")
		size += len(all[i].Data)
		if err := cmp.Or(err, project.CheckSize(size)); err != nil {
			return nil, err
		}
	}
	if len(all) < 2 {
		return nil, mongoerr.New(mongoerr.BucketTooFewBoundaries,
			"The $bucket 'boundaries' field must have at least 2 values, but found %d value(s).", len(all))
	}
	for i, upper := range all[1:] {
		switch lower := all[i]; {
		case sortkey.ClassOf(lower.Type) != sortkey.ClassOf(upper.Type):
			return nil, mongoerr.New(mongoerr.BucketBoundariesMixTypes, "All values in the the 'boundaries' option "+
				"to $bucket must have the same type. Found conflicting types %s and %s.",
				lower.Type, upper.Type)
		case scope.Collation().Compare(lower, upper) >= 0:
			return nil, mongoerr.New(mongoerr.BucketBoundariesUnsorted, "The 'boundaries' option to $bucket must be "+
				"sorted, but elements %d and %d are not in ascending order (%s is not less than %s).",
				i, i+1, expr.Describe(lower), expr.Describe(upper))
		}
	}
	return all, nil
}

// find returns the index of the boundary that starts v's bucket, if v is in one.
func (b *bucketOf) find(v rawbson.Value) (i int, inside bool) {
	i, exact := slices.BinarySearchFunc(b.boundaries, v, b.order.Compare)
	if !exact {
		i--
	}
	return i, i >= 0 && i < len(b.boundaries)-1
}

func (b *bucketOf) Eval(root rawbson.Doc) (rawbson.Value, error) {
	v, err := b.groupBy.Eval(root)
	if err != nil {
		return v, err
	}
	if i, inside := b.find(v); inside {
		return b.boundaries[i], nil
	}
	if b.fallback.Missing() {
		err = mongoerr.New(mongoerr.BucketValueOutOfRange,
			"$switch could not find a matching branch for an input, and no default was specified.")
	}
	return b.fallback, err
}

// A bucketAuto is $bucketAuto.
type bucketAuto struct {
	key     groupKey
	buckets int64
	series  *granularity.Series // or nil
	outputs outputs
	options Options
}

func compileBucketAuto(spec rawbson.Value, o Options) (*bucketAuto, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.BucketAutoNotObject,
			"The argument to $bucketAuto must be an object, but found type: %s", spec.Type)
	}
	b := &bucketAuto{options: o}
	for name, v := range spec.Doc().All() {
		if err := b.setOption(string(name), v); err != nil {
			return nil, err
		}
	}
	if b.key.parts == nil || b.buckets == 0 {
		return nil, mongoerr.New(mongoerr.BucketAutoMissingArgument,
			"$bucketAuto requires 'groupBy' and 'buckets' to be specified")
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
			return mongoerr.New(mongoerr.BucketAutoGroupByNotExpression, "The $bucketAuto 'groupBy' field must be "+
				"defined as a $-prefixed path or an expression object, but found: %s", v)
		}
		groupBy, err := expr.Compile(v, b.options.Scope)
		b.key = keyOf(groupBy, b.options.Scope)
		return err
	case "buckets":
		return b.setBuckets(v)
	case "output":
		if v.Type != rawbson.TypeDocument {
			return mongoerr.New(mongoerr.BucketAutoOutputNotObject,
				"The $bucketAuto 'output' field must be an object, but found type: %s", v.Type)
		}
		return nil
	case "granularity":
		if v.Type != rawbson.TypeString {
			return mongoerr.New(mongoerr.BucketAutoGranularityNotString,
				"The $bucketAuto 'granularity' field must be a string, but found type: %s", v.Type)
		}
		var err error
		b.series, err = granularity.Parse(v.Text())
		return err
	}
	return mongoerr.New(mongoerr.BucketAutoUnknownArgument, "Unrecognized option to $bucketAuto: %s", name)
}

func (b *bucketAuto) setBuckets(v rawbson.Value) error {
	n, exact := v.AsInt64()
	switch {
	case !v.IsNumber():
		return mongoerr.New(mongoerr.BucketAutoCountNotNumber,
			"The $bucketAuto 'buckets' field must be a numeric value, but found type: %s", v.Type)
	case !exact || n != int64(int32(n)):
		return mongoerr.New(mongoerr.BucketAutoCountNotInt32,
			"The $bucketAuto 'buckets' field must be representable as a 32-bit integer, but found %s", expr.Describe(v))
	case n <= 0:
		return mongoerr.New(mongoerr.BucketAutoCountNotPositive,
			"The $bucketAuto 'buckets' field must be greater than 0, but found: %d", n)
	}
	b.buckets = n
	return nil
}

func (b *bucketAuto) open(_ Database, in rawbson.Stream) rawbson.Stream {
	return lazyStream(in, func() (rawbson.Stream, error) {
		docs := b.options.newSortedDocs()
		var total int64
		err := rawbson.ForEach(in, func(doc rawbson.Doc) error {
			total++
			key, err := b.key.eval(doc)
			if err == nil && b.series != nil {
				err = granularity.Check(b.key.id())
			}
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
	rounded := &rounding{series: b.series}
	return funcStream{close: docs.sorter.Close, next: func() (rawbson.Doc, error) {
		if !docs.more {
			return nil, nil
		}
		left--
		if left == 0 {
			share = total
		}
		g, err := b.fill(docs, share, rounded)
		if err != nil {
			return nil, err
		}
		return b.outputs.result(&out, g)
	}}
}

func (b *bucketAuto) fill(docs *sortedDocs, share int64, rounded *rounding) (*group, error) {
	lower := docs.value.Clone()
	var greatest rawbson.Value
	g, err := b.outputs.newGroup(rawbson.Value{})
	if err != nil {
		return nil, err
	}
	var key []byte
	for taken := int64(0); docs.more && (taken < share || bytes.Equal(docs.key, key)); taken++ {
		if taken < share { // Of equal values, mongod rounds the one that fills the share, whose type may differ.
			greatest = rawbson.Value{Type: docs.value.Type, Data: append(greatest.Data[:0], docs.value.Data...)}
			key = append(key[:0], docs.key...)
		}
		if err := docs.addOne(g); err != nil {
			return nil, err
		}
	}
	upper := docs.value // the next bucket's least, or else the greatest of all
	if b.series != nil {
		lower, upper, err = rounded.finish(g, docs, lower, greatest)
	}
	var id rawbson.Builder
	id.Value("min", lower)
	id.Value("max", upper)
	g.id = rawbson.Document(id.Doc())
	return g, err
}
