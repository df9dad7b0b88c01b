package expr

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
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

// valueSelector compiles $firstN, $lastN, $minN or $maxN.
func (c *compiler) valueSelector(op string, arg value) *selector {
	s := &selector{fromEnd: op == "$lastN" || op == "$maxN", reversed: op == "$maxN", meter: c.meter}
	notObject := mongoerr.FirstNNotObject
	if op == "$minN" || op == "$maxN" {
		notObject = mongoerr.MinNNotObject
		order := c.scope.collation
		s.key = func(dst []byte, _ rawbson.Doc, v value) ([]byte, error) { return order.AppendKey(dst, v), nil }
		s.skipNulls = true
	}
	operands := c.named(op, arg, signature{
		notObject: template{notObject, mustBeObject},
		unknown:   template{mongoerr.SelectNUnknownArgument, "Unknown argument for 'n' operator: {name}"},
		missing:   missingValue,
		params:    []param{{"n", mongoerr.SelectNMissingN}, {"input", mongoerr.SelectNMissingInput}},
	})
	s.n, s.input = operands[0], operands[1]
	return s
}

// parseSelectElements parses the same four as expressions.
func parseSelectElements(c *compiler, op string, arg value) Expr {
	s := c.valueSelector(op, arg)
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
	}, s.n, s.input)
}

// documentSelector compiles $top, $bottom, $topN or $bottomN.
func (c *compiler) documentSelector(op string, arg value, sorts SortCompiler) *selector {
	s := &selector{fromEnd: strings.HasPrefix(op, "$bottom"), single: !strings.HasSuffix(op, "N"), meter: c.meter}
	params := []param{{"output", mongoerr.TopMissingOutput}, {"sortBy", mongoerr.TopMissingSortBy}}
	if !s.single {
		params = append(params, param{"n", mongoerr.TopMissingN})
	}
	specs := c.arguments(op, arg, signature{
		notObject: template{mongoerr.TopNotObject, mustBeObject},
		unknown:   template{mongoerr.TopUnknownArgument, "Unknown argument to {op} '{name}'"},
		missing:   missingValue,
		params:    params,
	})
	specs = append(specs, rawbson.Int32(1)) // This is n if the operator takes none.
	if !isDocument(specs[1]) {
		c.fail(wantObject("sortBy"))
		return s
	}
	if specs[1].Doc().IsEmpty() {
		c.failf(mongoerr.TopSortByEmpty, "Value for 'sortBy' must be a non-empty object")
	}
	key, err := sorts(specs[1].Doc(), c.scope)
	if err != nil {
		c.fail(err)
	}
	s.key = func(dst []byte, root rawbson.Doc, _ value) ([]byte, error) { return key(dst, root) }
	s.input = c.compile(specs[0])
	s.n = c.compile(specs[2])
	return s
}

func (s *selector) newSelection() Accumulator { return &selection{selector: s} }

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
		s.scratch, err = s.key(s.scratch[:0], root, v)
		if err != nil {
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
	s.bytes += c.size()
	if s.bytes > maxHeld {
		return errHoldsTooMuch()
	}
	s.kept = append(s.kept, candidate{bytes.Clone(c.key), c.arrival, v.Clone().OrNull()})
	return s.meter.check.Check()
}

func (s *selection) trim() {
	slices.SortFunc(s.kept, s.rank)
	s.cut = len(s.kept) >= s.limit
	if s.cut {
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
