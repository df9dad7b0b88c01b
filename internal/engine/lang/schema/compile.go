package schema

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

// A compiler is what the nodes of a schema share. It keeps the first error, of compiling or of one match.
type compiler struct {
	patterns   PatternCompiler
	check      *interrupt.Checker
	encryption bool
	err        error
}

func (c *compiler) fail(err error) { c.err = cmp.Or(c.err, err) }

// stopped reports whether a loop should give up.
func (c *compiler) stopped() bool {
	if c.err == nil {
		c.err = c.check.Check()
	}
	return c.err != nil
}

func (c *compiler) badKeyword(code mongoerr.Code, format string, args ...any) {
	c.fail(mongoerr.New(code, "$jsonSchema keyword "+format, args...))
}

// A keyword is a row of the table of keywords.
type keyword struct {
	name    string
	subject subject
	compile func(*node, rawbson.Element) check
}

// keywords returns all keywords, in the order in which mongod reports their failures.
func keywords() [31]keyword {
	return [...]keyword{
		{"title", anything, (*node).annotation},
		{"description", anything, (*node).annotation},
		{"pattern", texts, (*node).patternKeyword},
		{"maxLength", texts, (*node).length},
		{"minLength", texts, (*node).length},
		{"multipleOf", numbers, (*node).multipleOf},
		{"maximum", numbers, (*node).bound},
		{"exclusiveMaximum", numbers, (*node).exclusive},
		{"minimum", numbers, (*node).bound},
		{"exclusiveMinimum", numbers, (*node).exclusive},
		{"minItems", arrays, (*node).itemCount},
		{"maxItems", arrays, (*node).itemCount},
		{"uniqueItems", arrays, (*node).uniqueItems},
		{"items", arrays, (*node).items},
		{"additionalItems", arrays, (*node).additionalItems},
		{"encryptMetadata", anything, (*node).encryptMetadata},
		{"encrypt", anything, (*node).encrypt},
		{"properties", objects, (*node).properties},
		{"additionalProperties", objects, (*node).additionalProperties},
		{"patternProperties", objects, (*node).patternProperties},
		{"required", objects, (*node).required},
		{"minProperties", objects, (*node).propertyCount},
		{"maxProperties", objects, (*node).propertyCount},
		{"dependencies", objects, (*node).dependencies},
		{"allOf", anything, (*node).combination},
		{"anyOf", anything, (*node).combination},
		{"oneOf", anything, (*node).combination},
		{"not", anything, (*node).not},
		{"enum", anything, (*node).enum},
		{"type", anything, (*node).typeKeyword},
		{"bsonType", anything, (*node).typeKeyword},
	}
}

// node compiles the schema that is given under a keyword.
func (c *compiler) node(under string, spec rawbson.Value, whole bool) *node {
	n := &node{compiler: c, spec: c.want(under, spec, rawbson.TypeDocument, "an object").Doc(), whole: whole}
	table := keywords()
	var given [len(table)]rawbson.Element
	for it := n.spec.Iter(); it.Next() && !c.stopped(); {
		switch i := slices.IndexFunc(table[:], func(k keyword) bool { return k.name == string(it.Name) }); {
		case i < 0:
			c.badKeyword(mongoerr.FailedToParse, "'%s' is unknown or not supported", it.Name)
		case !given[i].Missing():
			c.fail(mongoerr.New(mongoerr.FailedToParse, "Duplicate $jsonSchema keyword: %s", it.Name))
		default:
			given[i] = it.Element
		}
	}
	sole := n.soleType()
	for i, k := range table {
		if given[i].Missing() {
			continue
		}
		compiled := k.compile(n, given[i])
		// If one type is asked for, mongod has nothing to say of most keywords for other types.
		relevant := sole == rawbson.TypeMissing || k.subject.includes(sole) || k.name == "dependencies"
		if compiled.passes != nil && relevant {
			n.rules = append(n.rules, rule{k.name, k.subject, compiled})
		}
	}
	return n
}

// nodes compiles an array of schemas.
func (c *compiler) nodes(e rawbson.Element, whole bool) (nodes []*node) {
	for _, spec := range c.array(e).All() {
		nodes = append(nodes, c.node(string(e.Name), spec, whole))
	}
	return nodes
}

// want returns a keyword's value if it has the type, where TypeDouble stands for any number.
// After any error it returns a missing value.
func (c *compiler) want(keyword string, v rawbson.Value, t rawbson.Type, described string) rawbson.Value {
	if v.Type != t && (t != rawbson.TypeDouble || !v.IsNumber()) {
		c.badKeyword(mongoerr.TypeMismatch, "'%s' must be %s", keyword, described)
	}
	if c.err != nil {
		return rawbson.Value{}
	}
	return v
}

func (c *compiler) object(e rawbson.Element) rawbson.Doc {
	return c.want(string(e.Name), e.Value, rawbson.TypeDocument, "an object").Doc()
}

func (c *compiler) array(e rawbson.Element) rawbson.Doc {
	return c.want(string(e.Name), e.Value, rawbson.TypeArray, "an array").Doc()
}

func (c *compiler) boolean(e rawbson.Element) bool {
	return c.want(string(e.Name), e.Value, rawbson.TypeBool, "a boolean").Truthy()
}

func (c *compiler) text(e rawbson.Element) string {
	return c.want(string(e.Name), e.Value, rawbson.TypeString, "a string").TextOrEmpty()
}

func (c *compiler) number(e rawbson.Element) rawbson.Value {
	return c.want(string(e.Name), e.Value, rawbson.TypeDouble, "a number")
}

// names returns the strings that a keyword lists.
func (c *compiler) names(e rawbson.Element) (names []string) {
	for _, v := range c.array(e).All() {
		names = append(names, c.want(string(e.Name), v, rawbson.TypeString, "an array of strings").TextOrEmpty())
	}
	c.distinct(e)
	return names
}

// distinct returns the set of the values that a keyword lists, each as its [unorderedKey].
func (c *compiler) distinct(e rawbson.Element) map[string]bool {
	list := c.array(e)
	keys := map[string]bool{}
	for _, v := range list.All() {
		keys[unorderedKey(v)] = true
	}
	if list.IsEmpty() || len(keys) < list.Len() {
		c.badKeyword(mongoerr.FailedToParse, "'%s' must list at least one value, and none twice", e.Name)
	}
	return keys
}

// sizeLimit compiles minLength, maxItems and their like to a test of a size.
func (c *compiler) sizeLimit(e rawbson.Element) func(size int) bool {
	limit, whole := e.AsInt64()
	if !whole || limit < 0 {
		c.badKeyword(mongoerr.FailedToParse, "'%s' must be a whole number that is not negative", e.Name)
	}
	if strings.HasPrefix(string(e.Name), "max") {
		return func(size int) bool { return int64(size) <= limit }
	}
	return func(size int) bool { return int64(size) >= limit }
}

// pattern returns the test of strings for a regular expression.
func (c *compiler) pattern(pattern string) func(rawbson.Value) bool {
	if strings.Contains(pattern, "\x00") {
		c.fail(mongoerr.New(mongoerr.BadValue, "Regular expression cannot contain an embedded null byte"))
	}
	if c.err != nil {
		return nil
	}
	test, err := c.patterns(pattern)
	c.fail(err)
	return func(v rawbson.Value) bool {
		if c.stopped() {
			return false
		}
		matched, err := test(v)
		c.fail(err)
		return matched
	}
}

// unorderedKey is the same for values that JSON takes as equal: the order of fields does not count.
func unorderedKey(v rawbson.Value) string {
	if !v.IsContainer() {
		return string(sortkey.Append(nil, v))
	}
	var fields []string
	for name, field := range v.Doc().All() {
		fields = append(fields, "\x01"+string(name)+"\x00"+unorderedKey(field))
	}
	slices.Sort(fields)
	return string([]byte{byte(sortkey.ClassOf(v.Type))}) + strings.Join(fields, "") + "\x00"
}
