package js

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"
)

const maxBufferBytes = 50

// A shape is what the kind of an object decides about how it is written.
type shape struct {
	name             string // stands for the object when it lies too deep
	atom             string // if set, stands for the object when it has no entries
	opening, closing string
	keys             []string

	size  int             // the number of elements, in an array, a Map or a Set
	items func() []string // writes them
	array *goja.Object    // set if the entries may be put in columns
}

func (w *walk) shapeOf(o *goja.Object) shape {
	r, name := w.Realm, constructorName(o)
	switch {
	case IsArray(o):
		return w.arrayShape(o, name, extraKeys(o))
	case r.Is(o, "Buffer"):
		return shape{atom: buffer(o)}
	case Present(o.Get("BYTES_PER_ELEMENT")) && !IsFunction(o) && Present(o.Get("buffer")):
		return w.arrayShape(o, name, nil)
	case r.Is(o, "Map"):
		return w.collectionShape(o, name, func(entry goja.Value) string {
			return w.value(Property(entry, "0")) + " => " + w.value(Property(entry, "1"))
		})
	case r.Is(o, "Set"):
		return w.collectionShape(o, name, w.value)
	}
	if promise, ok := Promise(o); ok {
		items := func() []string { return []string{w.outcome(promise)} }
		return shape{name: name, opening: name + " {", closing: "}", size: 1, items: items}
	}
	s := shape{name: name, atom: w.atom(o, name), opening: "{", closing: "}", keys: o.Keys()}
	if o.ClassName() == "String" {
		s.keys = extraKeys(o)
	}
	switch {
	case s.atom != "":
		s.opening = s.atom + " {"
	case o.Prototype() == nil:
		s.opening = "[" + name + "] {"
	case name != "Object":
		s.opening = name + " {"
	}
	return s
}

func (w *walk) outcome(p *goja.Promise) string {
	switch p.State() {
	case goja.PromiseStatePending:
		return "<pending>"
	case goja.PromiseStateRejected:
		return "<rejected> " + w.value(p.Result())
	}
	return w.value(p.Result())
}

func constructorName(o *goja.Object) string {
	if o.Prototype() == nil {
		return "Object: null prototype"
	}
	if name := Property(Property(o.Prototype(), "constructor"), "name"); name.ToBoolean() {
		return name.String()
	}
	return "Object"
}

// atom writes an object that is more than its properties, and returns "" for any other.
func (w *walk) atom(o *goja.Object, name string) string {
	if IsFunction(o) {
		return function(o, name)
	}
	switch class := o.ClassName(); class {
	case "Date":
		if math.IsNaN(o.ToFloat()) {
			return "Invalid Date"
		}
		return "ISODate('" + w.Realm.Invoke(o, "toISOString").String() + "')"
	case "RegExp", "Error":
		return o.String()
	case "Number", "String", "Boolean":
		return "[" + class + ": " + w.primitive(w.Realm.Primitive(o)) + "]"
	}
	return ""
}

func function(f *goja.Object, kind string) string {
	name := Property(f, "name").String()
	switch {
	case strings.HasPrefix(f.String(), "class"):
		return "[class " + cmp.Or(name, "(anonymous)") + "]"
	case name == "":
		return "[" + kind + " (anonymous)]"
	}
	return "[" + kind + ": " + name + "]"
}

func buffer(o *goja.Object) string {
	b, _ := Bytes(o)
	if more := len(b) - maxBufferBytes; more > 0 {
		return fmt.Sprintf("<Buffer % x ... %s>", b[:maxBufferBytes], plural(more, "more byte"))
	}
	return fmt.Sprintf("<Buffer % x>", b)
}

// extraKeys returns the keys that are not indexes.
func extraKeys(o *goja.Object) []string {
	return slices.DeleteFunc(o.Keys(), func(key string) bool {
		_, err := strconv.ParseUint(key, 10, 32)
		return err == nil
	})
}

func (w *walk) arrayShape(o *goja.Object, name string, keys []string) shape {
	s := shape{name: name, opening: "[", closing: "]", keys: keys, size: Length(o), array: o}
	if name != "Array" {
		s.opening = fmt.Sprintf("%s(%d) [", name, s.size)
	}
	s.items = func() []string {
		var items []string
		i := 0
		for i < s.size && len(items) < w.items {
			if v := o.GetIdx(int64(i)); v != nil {
				items = append(items, w.value(v))
				i++
				continue
			}
			end := endOfHole(o, i, s.size)
			items = append(items, "<"+plural(end-i, "empty item")+">")
			i = end
		}
		return appendMore(items, s.size-i)
	}
	return s
}

// endOfHole returns the first index after start at which the array has an
// element. A long hole is skipped by the keys, since it may be billions wide.
func endOfHole(array *goja.Object, start, size int) int {
	const shortHole = 1 << 16
	for i := start; i < min(size, start+shortHole); i++ {
		if array.GetIdx(int64(i)) != nil {
			return i
		}
	}
	for _, key := range array.Keys() {
		if i, err := strconv.Atoi(key); err == nil && i > start {
			return i
		}
	}
	return size
}

func (w *walk) collectionShape(o *goja.Object, name string, write func(goja.Value) string) shape {
	size := int(Property(o, "size").ToInteger())
	return shape{
		name: name, opening: fmt.Sprintf("%s(%d) {", name, size), closing: "}", keys: o.Keys(), size: size,
		items: func() []string {
			var items []string
			w.Realm.ForOf(o, func(v goja.Value) bool {
				items = append(items, write(v))
				return len(items) < w.items
			})
			return appendMore(items, size-len(items))
		},
	}
}

func appendMore(items []string, more int) []string {
	if more <= 0 {
		return items
	}
	return append(items, "... "+plural(more, "more item"))
}
