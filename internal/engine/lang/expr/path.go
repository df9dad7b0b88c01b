package expr

import (
	"cmp"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A path is "$a.b" or "$$variable.a.b".
type path struct {
	from  Expr // nil for the document itself
	names []string
}

func (c *compiler) path(text string) Expr {
	if text == "$" {
		return c.failf(mongoerr.PathIsOnlyDollar, "'$' by itself is not a valid FieldPath")
	}
	name, rest, dotted := "CURRENT", text[1:], true
	if text[1] == '$' {
		name, rest, dotted = strings.Cut(text[2:], ".")
	}
	from, err := c.scope.resolve(name)
	if err := cmp.Or(checkVariable(name, isLetter), err); err != nil {
		return c.fail(err)
	}
	_, isRoot := from.(wholeDocument)
	c.readsRoot = c.readsRoot || isRoot
	if _, ok := from.(*variable); ok {
		c.reads = append(c.reads, from)
	}
	if !dotted {
		return from
	}
	names, err := SplitPath("CURRENT." + rest) // The variable counts as a name.
	switch {
	case err != nil:
		return c.fail(err)
	case isRoot:
		return &path{names: names[1:]}
	}
	return c.fold(&path{from, names[1:]}, from)
}

// ReadsOnly reports whether the value of a valid expression surely depends on
// nothing but its variables and the top-level fields that allowed accepts.
func ReadsOnly(spec rawbson.Value, allowed func(field string) bool) bool {
	return ReadsPaths(spec, func(path string) bool {
		first, _, _ := strings.Cut(path, ".")
		return allowed(first)
	})
}

// ReadsPaths is like [ReadsOnly], and asks about whole paths. It also takes an accumulator.
func ReadsPaths(spec rawbson.Value, allowed func(path string) bool) bool {
	if IsPath(spec) {
		path := spec.Text()[1:]
		first, _, _ := strings.Cut(path, ".")
		return first != "$ROOT" && first != "$CURRENT" && (rawbson.HasDollar(first) || allowed(path))
	}
	if !spec.IsContainer() {
		return true
	}
	for name, v := range spec.Doc().All() {
		switch string(name) {
		case "$rand", "$getField", "$top", "$topN", "$bottom", "$bottomN": // These need no "$path" to read a field.
			return false
		}
		if !ReadsPaths(v, allowed) {
			return false
		}
	}
	return true
}

// CheckPath returns an error unless text, such as "a.b", is a valid field path.
func CheckPath(text string) error {
	_, err := SplitPath(text)
	return err
}

// SplitPath checks a field path and returns its names.
func SplitPath(text string) ([]string, error) {
	if text == "" {
		return nil, mongoerr.New(mongoerr.PathEmpty, "FieldPath cannot be constructed with empty string")
	}
	if strings.HasSuffix(text, ".") {
		return nil, mongoerr.New(mongoerr.PathEndsWithDot, "FieldPath must not end with a '.'.")
	}
	if strings.Count(text, ".") >= MaxDepth {
		return nil, mongoerr.New(mongoerr.Overflow, "FieldPath is too long")
	}
	names := strings.Split(text, ".")
	for _, name := range names {
		if err := CheckFieldName(name); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// CheckFieldName returns an error unless name can be one part of a field path.
func CheckFieldName(name string) error {
	const advice = "Consider using $getField or $setField for a field path with '.' or '$'. :: caused by :: "
	switch {
	case name == "":
		return mongoerr.New(mongoerr.PathFieldEmpty, advice+"FieldPath field names may not be empty strings.")
	case name[0] == '$' && name != "$ref" && name != "$id" && name != "$db":
		return mongoerr.New(mongoerr.PathFieldHasDollar, advice+
			"FieldPath field names may not start with '$', given '%s'.", name)
	case strings.Contains(name, "\x00"):
		return mongoerr.New(mongoerr.PathFieldHasNUL, advice+"FieldPath field names may not contain '%s'.", name)
	case strings.Contains(name, "."):
		return mongoerr.New(mongoerr.PathFieldHasDot, advice+
			"FieldPath field names may not contain '.', given '%s'.", name)
	}
	return nil
}

func (p *path) Eval(root rawbson.Doc) (value, error) {
	if p.from == nil {
		return follow(root.Get(p.names[0]), p.names[1:]), nil
	}
	v, err := p.from.Eval(root)
	return follow(v, p.names), err
}

// follow returns what lies under v by names. From an array it collects what
// lies under each document in it; a number is a name like any other.
func follow(v value, names []string) value {
	for i, name := range names {
		switch v.Type {
		case rawbson.TypeDocument:
			v = v.Doc().Get(name)
		case rawbson.TypeArray:
			return followEach(v.Doc(), names[i:])
		default:
			return value{}
		}
	}
	return v
}

func followEach(array rawbson.Doc, names []string) value {
	var b rawbson.Builder
	b.ResetArray()
	for it := array.Iter(); it.Next(); {
		if it.Type != rawbson.TypeDocument {
			continue
		}
		if v := follow(it.Value, names); !v.Missing() {
			b.Value("", v)
		}
	}
	return rawbson.Array(b.Doc())
}
