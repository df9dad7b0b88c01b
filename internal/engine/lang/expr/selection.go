package expr

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

// A selector says how $firstN, $maxN, $bottom and their kin choose. Each keeps
// the n values at one end of an order, and of those that tie the earliest.
type selector struct {
	n, input  Expr
	key       func(dst []byte, root rawbson.Doc, v value) ([]byte, error) // nil for the order of arrival
	fromEnd   bool                                                        // keep the last in the order
	reversed  bool                                                        // give them last first
	skipNulls bool
	single    bool // the result is the one value, not an array
	meter     *meter
}

func (s *selector) fresh() Accumulator { return &selection{selector: s} }

func selectorSignature(op string) signature {
	notObject := refusal{mongoerr.FirstNNotObject, mustBeObject}
	if op == "$minN" || op == "$maxN" {
		notObject.code = mongoerr.MinNNotObject
	}
	return signature{
		notObject, refusal{mongoerr.SelectNUnknownArgument, "Unknown argument for 'n' operator: {name}"}, missingValue,
		[]param{{"n", mongoerr.SelectNMissingN}, {"input", mongoerr.SelectNMissingInput}},
	}
}

func (c *compiler) valueSelector(op string, arg value) (*selector, error) {
	operands, err := c.named(op, arg, selectorSignature(op))
	if err != nil {
		return nil, err
	}
	s := &selector{n: operands[0], input: operands[1], fromEnd: op == "$lastN" || op == "$maxN", reversed: op == "$maxN", meter: c.meter}
	if op == "$minN" || op == "$maxN" {
		s.key = func(dst []byte, _ rawbson.Doc, v value) ([]byte, error) { return sortkey.Append(dst, v), nil }
		s.skipNulls = true
	}
	return s, nil
}

// selectValues compiles the accumulators $firstN, $lastN, $minN and $maxN.
func (c *compiler) selectValues(op string, arg value) (func() Accumulator, error) {
	s, err := c.valueSelector(op, arg)
	if err != nil {
		return nil, err
	}
	return s.fresh, nil
}

// parseSelectElements parses the same four as expressions.
func parseSelectElements(c *compiler, op string, arg value) (Expr, error) {
	s, err := c.valueSelector(op, arg)
	if err != nil {
		return nil, err
	}
	return c.call(func(args []value) (value, error) {
		chosen := selection{selector: s}
		err := chosen.setLimit(args[0])
		if err == nil && !isArray(args[1]) {
			err = mongoerr.New(mongoerr.SelectNInputNotArray, "Input must be an array")
		}
		for it := args[1].Doc().Iter(); err == nil && it.Next(); {
			err = chosen.offer(nil, it.Value)
		}
		if err != nil {
			return value{}, err
		}
		return chosen.Result()
	}, s.n, s.input), nil
}

// selectDocuments compiles $top, $bottom, $topN and $bottomN.
func (c *compiler) selectDocuments(op string, arg value, sorts SortCompiler) (func() Accumulator, error) {
	s := &selector{fromEnd: op == "$bottom" || op == "$bottomN", single: op == "$top" || op == "$bottom", meter: c.meter}
	params := []param{{"output", mongoerr.TopMissingOutput}, {"sortBy", mongoerr.TopMissingSortBy}}
	if !s.single {
		params = append(params, param{"n", mongoerr.TopMissingN})
	}
	specs, err := signature{refusal{mongoerr.TopNotObject, mustBeObject}, refusal{mongoerr.TopUnknownArgument, "Unknown argument to {op} '{name}'"}, missingValue, params}.read(op, arg)
	if err != nil {
		return nil, err
	}
	output, sortBy, n := specs[0], specs[1], rawbson.Int32(1)
	switch {
	case !isDocument(sortBy):
		return nil, wantObject("sortBy")
	case sortBy.Doc().IsEmpty():
		return nil, mongoerr.New(mongoerr.TopSortByEmpty, "Value for 'sortBy' must be a non-empty object")
	case !s.single:
		n = specs[2]
	}
	key, err := sorts(sortBy.Doc())
	if err != nil {
		return nil, err
	}
	operands, err := c.compileEach(output, n)
	if err != nil {
		return nil, err
	}
	s.input, s.n = operands[0], operands[1]
	s.key = func(dst []byte, root rawbson.Doc, _ value) ([]byte, error) { return key(dst, root) }
	return s.fresh, nil
}

// A selection lets up to twice its limit gather before it sorts and cuts.
type selection struct {
	*selector
	limit   int
	kept    []candidate
	cut     bool // kept begins with limit candidates in order, of which the last is the one to beat
	arrived int
	bytes   int
	scratch []byte
}

type candidate struct {
	key     []byte
	arrival int
	value   value
}

func (c candidate) size() int { return len(c.key) + len(c.value.Data) + 2*keptValueSize }

func (s *selection) Size() int { return accumulatorSize + s.bytes }

func (s *selection) Start(id value) error {
	var root rawbson.Doc
	if isDocument(id) {
		root = id.Doc()
	}
	n, err := s.n.Eval(root)
	if err != nil {
		return err
	}
	if s.setLimit(n) == nil {
		return nil
	}
	code := mongoerr.GroupNInvalid
	if _, ok := Constant(s.n); ok {
		code = mongoerr.GroupConstantNInvalid
	}
	return mongoerr.New(code, "parameter 'n' must be coercible to a positive 64-bit integer")
}

func (s *selection) setLimit(v value) error {
	if !v.IsNumber() {
		return mongoerr.New(mongoerr.NNotNumber, "Value for 'n' must be of integral type, but found %s", Describe(v))
	}
	switch n, err := coerceToLong(v); {
	case err != nil:
		return err
	case float64(n) != number.Float(v):
		return mongoerr.New(mongoerr.NNotInteger, "Value for 'n' must be of integral type, but found %s", Describe(v))
	case n <= 0:
		return mongoerr.New(mongoerr.NNotPositive, "'n' must be greater than 0, found %d", n)
	default:
		s.limit = int(min(n, math.MaxInt32/2))
		return nil
	}
}

func (s *selection) Add(root rawbson.Doc) error {
	if s.key == nil && !s.fromEnd && len(s.kept) == s.limit {
		return nil // $firstN has all that it wants.
	}
	v, err := s.input.Eval(root)
	if err != nil {
		return err
	}
	return s.offer(root, v)
}

func inOrder(a, b candidate) int { return cmp.Or(bytes.Compare(a.key, b.key), a.arrival-b.arrival) }

// rank puts the candidates to keep first.
func (s *selection) rank(a, b candidate) int {
	switch {
	case !s.fromEnd:
		return inOrder(a, b)
	case s.key == nil:
		return inOrder(b, a)
	}
	return cmp.Or(bytes.Compare(b.key, a.key), a.arrival-b.arrival)
}

func (s *selection) offer(root rawbson.Doc, v value) error {
	if s.skipNulls && v.Nullish() {
		return nil
	}
	if s.key != nil {
		var err error
		if s.scratch, err = s.key(s.scratch[:0], root, v); err != nil {
			return err
		}
	}
	s.arrived++
	c := candidate{s.scratch, s.arrived, v}
	if s.cut && s.rank(c, s.kept[s.limit-1]) > 0 {
		return nil
	}
	if len(s.kept) == 2*s.limit || s.bytes+c.size() > maxHeld {
		s.trim()
	}
	if s.bytes += c.size(); s.bytes > maxHeld {
		return errHoldsTooMuch()
	}
	s.kept = append(s.kept, candidate{bytes.Clone(c.key), c.arrival, v.Clone().OrNull()})
	return s.meter.check.Check()
}

func (s *selection) trim() {
	slices.SortFunc(s.kept, s.rank)
	if s.cut = len(s.kept) >= s.limit; s.cut {
		for _, c := range s.kept[s.limit:] {
			s.bytes -= c.size()
		}
		s.kept = slices.Delete(s.kept, s.limit, len(s.kept))
	}
}

func (s *selection) Result() (value, error) {
	s.trim()
	values := make([]value, len(s.kept))
	for i, c := range slices.SortedFunc(slices.Values(s.kept), inOrder) {
		values[i] = c.value
	}
	switch {
	case s.single && len(values) == 0:
		return null()
	case s.single:
		return values[0], nil
	case s.reversed:
		slices.Reverse(values)
	}
	return arrayOf(values)
}
