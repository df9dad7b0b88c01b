package schema

import (
	"iter"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/errinfo"
)

// These are the keywords for objects. To mongod the name of a property is a dotted path.

// valuesAt returns the values at a path, none of them missing.
func valuesAt(doc rawbson.Value, path string) (values []rawbson.Value) {
	for v := range doc.Doc().AtPath(path) {
		if !v.Missing() {
			values = append(values, v)
		}
	}
	return values
}

func has(doc rawbson.Value, path string) bool {
	if !strings.Contains(path, ".") {
		return !doc.Doc().Get(path).Missing()
	}
	return valuesAt(doc, path) != nil
}

// absent returns those of the paths that doc lacks.
func (c *compiler) absent(doc rawbson.Value, paths []string) (missing []string) {
	for _, path := range paths {
		if !c.stopped() && !has(doc, path) {
			missing = append(missing, path)
		}
	}
	return missing
}

// allOf joins checks of one object. Each that fails explains itself in a document of the named array.
func allOf(name string, checks []check) check {
	passes := func(doc rawbson.Value) bool {
		return !slices.ContainsFunc(checks, func(c check) bool { return !c.passes(doc) })
	}
	return check{passes, func(r *errinfo.Report, doc rawbson.Value) {
		r.StartArray(name)
		for _, c := range checks {
			if !r.Full() && !c.passes(doc) {
				r.StartDoc("")
				c.explain(r, doc)
				r.End()
			}
		}
		r.End()
	}}
}

func (n *node) properties(e rawbson.Element) check {
	var checks []check
	required := map[string]bool{}
	if list := n.spec.Get("required"); list.Type == rawbson.TypeArray {
		for _, name := range list.Doc().All() {
			required[name.TextOrEmpty()] = true
		}
	}
	for name, spec := range n.object(e).All() {
		checks = append(checks, n.node("properties", spec, false).property(string(name), required[string(name)]))
	}
	return allOf("propertiesNotSatisfied", checks)
}

// property returns the check that the value at a path, if there is one, passes n. If one that is
// required is missing, mongod's explanation also has the keywords, such as anyOf, that fail for its lack.
func (n *node) property(path string, required bool) check {
	complains := func(r rule) bool { return r.explains(rawbson.Value{}) && r.rejects(rawbson.Value{}) }
	passes := func(doc rawbson.Value) bool {
		if v := doc.Doc().Get(path); !v.Missing() {
			return n.passes(v)
		}
		return !n.stopped() && (!required || !slices.ContainsFunc(n.rules, complains))
	}
	if strings.Contains(path, ".") {
		passes = func(doc rawbson.Value) bool { return n.passesSome(valuesAt(doc, path)) }
	}
	return check{passes, func(r *errinfo.Report, doc rawbson.Value) {
		r.String("propertyName", path)
		n.annotate(r)
		values := valuesAt(doc, path)
		if values == nil {
			values = []rawbson.Value{{}}
		}
		n.explain(r, "details", values...)
	}}
}

func (n *node) patternProperties(e rawbson.Element) check {
	var checks []check
	for pattern, spec := range n.object(e).All() {
		matches, inner := n.pattern(string(pattern)), n.node("patternProperties", spec, false)
		named := func(name []byte) bool { return matches(rawbson.String(name)) }
		checks = append(checks, inner.eachField(named, func(r *errinfo.Report, name string) {
			r.String("propertyName", name)
			inner.annotate(r)
			r.String("regexMatched", string(pattern))
		}))
	}
	return allOf("details", checks)
}

func (n *node) additionalProperties(e rawbson.Element) check {
	if e.Type == rawbson.TypeBool && e.Bool() {
		return check{}
	}
	additional := n.isAdditional()
	if e.Type != rawbson.TypeBool {
		inner := n.node("additionalProperties", e.Value, false)
		return inner.eachField(additional, func(r *errinfo.Report, name string) {
			inner.annotate(r)
			r.Reason("at least one additional property did not match the subschema")
			r.String("failingProperty", name)
		})
	}
	names := func(doc rawbson.Value) (names []string) {
		for field := range fieldsNamed(doc, additional) {
			names = append(names, string(field.Name))
		}
		return names
	}
	passes := func(doc rawbson.Value) bool { return names(doc) == nil }
	return check{passes, func(r *errinfo.Report, doc rawbson.Value) {
		specify(r, e)
		r.Strings("additionalProperties", names(doc))
	}}
}

// isAdditional returns the test for the names that neither properties nor patternProperties has.
func (n *node) isAdditional() func(name []byte) bool {
	listed := map[string]bool{}
	var patterns []func(rawbson.Value) bool
	if v := n.spec.Get("properties"); v.Type == rawbson.TypeDocument {
		for name := range v.Doc().All() {
			listed[string(name)] = true
		}
	}
	if v := n.spec.Get("patternProperties"); v.Type == rawbson.TypeDocument {
		for pattern := range v.Doc().All() {
			patterns = append(patterns, n.pattern(string(pattern)))
		}
	}
	return func(name []byte) bool {
		matches := func(pattern func(rawbson.Value) bool) bool { return pattern(rawbson.String(name)) }
		return !listed[string(name)] && !slices.ContainsFunc(patterns, matches)
	}
}

func fieldsNamed(doc rawbson.Value, named func(name []byte) bool) iter.Seq[rawbson.Element] {
	return func(yield func(rawbson.Element) bool) {
		for it := doc.Doc().Iter(); it.Next(); {
			if named(it.Name) && !yield(it.Element) {
				return
			}
		}
	}
}

// eachField returns the check that the fields with certain names pass n. Its
// explanation has what introduce writes of the first that fails, and then the details.
func (n *node) eachField(named func(name []byte) bool, introduce func(r *errinfo.Report, name string)) check {
	firstFailing := func(doc rawbson.Value) rawbson.Element {
		for field := range fieldsNamed(doc, named) {
			if !n.passes(field.Value) {
				return field
			}
		}
		return rawbson.Element{}
	}
	passes := func(doc rawbson.Value) bool { return firstFailing(doc).Missing() }
	return check{passes, func(r *errinfo.Report, doc rawbson.Value) {
		field := firstFailing(doc)
		introduce(r, string(field.Name))
		n.explain(r, "details", field.Value)
	}}
}

func (n *node) required(e rawbson.Element) check {
	paths := n.names(e)
	slices.Sort(paths)
	passes := func(doc rawbson.Value) bool { return n.absent(doc, paths) == nil }
	return check{passes, func(r *errinfo.Report, doc rawbson.Value) {
		specify(r, e)
		r.Strings("missingProperties", n.absent(doc, paths))
	}}
}

func (n *node) propertyCount(e rawbson.Element) check {
	fits := n.sizeLimit(e)
	passes := func(doc rawbson.Value) bool { return fits(doc.Doc().Len()) }
	return check{passes, func(r *errinfo.Report, doc rawbson.Value) {
		specify(r, e)
		r.Reason("specified number of properties was not satisfied")
		r.Int("numberOfProperties", int64(doc.Doc().Len()))
	}}
}

func (n *node) dependencies(e rawbson.Element) check {
	var checks []check
	for name, spec := range n.object(e).All() {
		path, consequence := string(name), n.consequence(rawbson.Element{Name: e.Name, Value: spec})
		passes := func(doc rawbson.Value) bool { return n.stopped() || !has(doc, path) || consequence.passes(doc) }
		checks = append(checks, check{passes, func(r *errinfo.Report, doc rawbson.Value) {
			r.String("conditionalProperty", path)
			consequence.explain(r, doc)
		}})
	}
	return allOf("failingDependencies", checks)
}

// consequence compiles what a dependency asks of an object: more properties, or a schema.
func (n *node) consequence(e rawbson.Element) check {
	if e.Type != rawbson.TypeArray {
		inner := n.node("dependencies", e.Value, n.whole)
		return check{inner.passes, func(r *errinfo.Report, doc rawbson.Value) { inner.explain(r, "details", doc) }}
	}
	paths := n.names(e)
	passes := func(doc rawbson.Value) bool { return n.absent(doc, paths) == nil }
	return check{passes, func(r *errinfo.Report, doc rawbson.Value) {
		r.Strings("missingProperties", n.absent(doc, paths))
	}}
}
