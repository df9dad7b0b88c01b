package expr

import (
	"bytes"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

func isDocument(v value) bool { return v.Type == rawbson.TypeDocument }

// A fieldList is a document in the making, in which a field that is set again keeps its place.
type fieldList struct {
	fields []rawbson.Element
	index  map[string]int // made only for a long list
}

// slot returns the field of a name, adding it with a missing value if it is new.
func (l *fieldList) slot(name []byte) *rawbson.Element {
	const short = 32
	if l.index == nil && len(l.fields) > short {
		l.index = map[string]int{}
		for i, f := range l.fields {
			l.index[string(f.Name)] = i
		}
	}
	if i := l.find(name); i >= 0 {
		return &l.fields[i]
	}
	if l.index != nil {
		l.index[string(name)] = len(l.fields)
	}
	l.fields = append(l.fields, rawbson.Element{Name: name})
	return &l.fields[len(l.fields)-1]
}

// find returns the index of the field of a name, or -1.
func (l *fieldList) find(name []byte) int {
	if l.index == nil {
		return slices.IndexFunc(l.fields, func(f rawbson.Element) bool { return bytes.Equal(f.Name, name) })
	}
	if i, ok := l.index[string(name)]; ok {
		return i
	}
	return -1
}

func (l *fieldList) document() (value, error) {
	b := newDocument()
	for _, f := range l.fields {
		b.set(f.Name, f.Value)
	}
	return b.finish()
}

func objectToArray(v value) (value, error) {
	if !isDocument(v) {
		return fail(mongoerr.ObjectToArrayNotObject, "$objectToArray requires a document input, found: %s", v.Type)
	}
	b := newArray()
	var entry rawbson.Builder
	for it := v.Doc().Iter(); b.err == nil && it.Next(); {
		entry.Reset()
		entry.Value("k", rawbson.String(it.Name))
		entry.Value("v", it.Value)
		b.push(rawbson.Document(entry.Doc()))
	}
	return b.finish()
}

func arrayToObject(array value) (value, error) {
	if !isArray(array) {
		return fail(mongoerr.ArrayToObjectNotArray, "$arrayToObject requires an array input, found: %s", array.Type)
	}
	read := readEntry
	switch first := array.Doc().First().Value; {
	case isArray(first):
		read = readPair
	case !first.Missing() && !isDocument(first):
		return fail(mongoerr.ArrayToObjectWrongType,
			"Unrecognised input type format for $arrayToObject: %s", first.Type)
	}
	var l fieldList
	for it := array.Doc().Iter(); it.Next(); {
		name, v, err := read(it.Value)
		if err != nil {
			return value{}, err
		}
		l.slot(name).Value = v
	}
	return l.document()
}

// readPair reads [name, v].
func readPair(pair value) (name []byte, v value, err error) {
	if !isArray(pair) {
		return nil, v, mongoerr.New(mongoerr.PairNotArray, "$arrayToObject requires a consistent input format. "+
			"Elements mustall be arrays or all be objects. Array was detected, now found: %s", pair.Type)
	}
	switch parts := pair.Doc().Values(); {
	case len(parts) != 2:
		err = mongoerr.New(mongoerr.PairWrongLength,
			"$arrayToObject requires an array of size 2 arrays,found array of size: %d", len(parts))
	case !isString(parts[0]):
		err = mongoerr.New(mongoerr.PairKeyNotString, "$arrayToObject requires an array of key-value pairs, where "+
			"the key must be of type string. Found key type: %s", parts[0].Type)
	case bytes.IndexByte(parts[0].TextBytes(), 0) >= 0:
		err = mongoerr.New(mongoerr.PairKeyHasNUL, "Key field cannot contain an embedded null byte")
	default:
		name, v = parts[0].TextBytes(), parts[1]
	}
	return name, v, err
}

// readEntry reads {k: name, v: v}.
func readEntry(entry value) (name []byte, v value, err error) {
	if !isDocument(entry) {
		return nil, v, mongoerr.New(mongoerr.EntryNotObject, "$arrayToObject requires a consistent input format. "+
			"Elements mustall be arrays or all be objects. Object was detected, now found: %s", entry.Type)
	}
	d := entry.Doc()
	switch k := d.Get("k"); {
	case d.Len() != 2:
		err = mongoerr.New(mongoerr.EntryWrongLength,
			"$arrayToObject requires an object keys of 'k' and 'v'. Found incorrect number of keys:%d", d.Len())
	case k.Missing() || d.Get("v").Missing():
		err = mongoerr.New(mongoerr.EntryMissingField,
			"$arrayToObject requires an object with keys 'k' and 'v'. Missing either or both keys from: %s",
			Describe(entry))
	case !isString(k):
		err = mongoerr.New(mongoerr.EntryKeyNotString, "$arrayToObject requires an object with keys 'k' and 'v', "+
			"where the value of 'k' must be of type string. Found type: %s", k.Type)
	case bytes.IndexByte(k.TextBytes(), 0) >= 0:
		err = mongoerr.New(mongoerr.EntryKeyHasNUL, "Key field cannot contain an embedded null byte")
	default:
		name, v = k.TextBytes(), d.Get("v")
	}
	return name, v, err
}

func parseGetField(c *compiler, op string, arg value) Expr {
	if !isDocument(arg) || IsOperator(arg) {
		return c.newCall(getField, c.compileEach(arg, rawbson.String("$$CURRENT")))
	}
	return c.newCall(getField, c.named(op, arg, signature{
		unknown: template{mongoerr.GetFieldUnknownArgument, unknownArgument},
		missing: requiresSpecified,
		params:  []param{{"field", mongoerr.GetFieldMissingField}, {"input", mongoerr.GetFieldMissingInput}},
	}))
}

func getField(args []value) (value, error) {
	switch name, input := args[0], args[1]; {
	case !isString(name):
		return fail(mongoerr.GetFieldNameNotString,
			"$getField requires 'field' to evaluate to type String, but got %s", name.Type)
	case isDocument(input):
		return input.Doc().Get(name.Text()), nil
	case input.Nullish() && !input.Missing():
		return null()
	}
	return value{}, nil
}

func parseSetField(c *compiler, op string, arg value) Expr {
	s := signature{
		notObject: template{mongoerr.SetFieldNotObject, onlyObject},
		unknown:   template{mongoerr.SetFieldUnknownArgument, unknownArgument},
		missing:   requiresSpecified,
		params:    []param{{"field", mongoerr.SetFieldMissingField}, {"input", mongoerr.SetFieldMissingInput}},
	}
	if op == "$setField" {
		s.params = append(s.params, param{"value", mongoerr.SetFieldMissingValue})
	}
	specs := c.arguments(op, arg, s)
	operands := append(c.compileEach(specs...), nil) // $unsetField sets a missing value.
	name, err := literalFieldName(op, specs[0])
	if err != nil {
		return c.fail(err)
	}
	n := c.newCall(func(args []value) (value, error) { return setField(args[0], name, args[1]) }, operands[1:])
	n.stopAtNull = 1
	return n
}

// literalFieldName reads a name that is written out, plainly or in $literal.
func literalFieldName(op string, spec value) ([]byte, error) {
	switch {
	case IsPath(spec):
		return nil, mongoerr.New(mongoerr.SetFieldNameIsPath,
			"'%s' is a field path reference which is not allowed in this context. Did you mean {$literal: '%[1]s'}?",
			spec.Text())
	case IsOperator(spec) && slices.Contains([]string{"$literal", "$const"}, string(spec.Doc().First().Name)):
		spec = spec.Doc().First().Value
	case isDocument(spec) || isArray(spec):
		return nil, mongoerr.New(mongoerr.SetFieldNameNotConstant,
			"%s requires 'field' to evaluate to a constant, but got a non-constant argument", op)
	}
	switch {
	case !isString(spec):
		return nil, mongoerr.New(mongoerr.SetFieldNameNotString,
			"%s requires 'field' to evaluate to type String, but got %s", op, spec.Type)
	case bytes.IndexByte(spec.TextBytes(), 0) >= 0:
		return nil, mongoerr.New(mongoerr.SetFieldNameHasNUL, "%s: 'field' cannot contain an embedded null byte", op)
	}
	return bytes.Clone(spec.TextBytes()), nil
}

func setField(input value, name []byte, v value) (value, error) {
	switch {
	case input.Nullish():
		return null()
	case !isDocument(input):
		return fail(mongoerr.SetFieldInputNotObject, "$setField requires 'input' to evaluate to type Object")
	}
	b := newDocument()
	for it := input.Doc().Iter(); it.Next(); {
		if bytes.Equal(it.Name, name) {
			b.set(name, v)
			v = value{}
		} else {
			b.set(it.Name, it.Value)
		}
	}
	b.set(name, v)
	return b.finish()
}
