package js

import (
	"iter"
	"reflect"

	"github.com/dop251/goja"
)

// Args are the arguments of a call.
type Args []goja.Value

// At returns an argument, which is undefined if it was left out.
func (a Args) At(i int) goja.Value {
	if i < len(a) {
		return a[i]
	}
	return goja.Undefined()
}

// Has reports whether an argument is neither null nor undefined.
func (a Args) Has(i int) bool { return Present(a.At(i)) }

// Given reports whether an argument is there, if only as null.
func (a Args) Given(i int) bool { return !goja.IsUndefined(a.At(i)) }

// TextOr returns an argument as a string, or fallback if there is none.
func (a Args) TextOr(i int, fallback string) string {
	if !a.Has(i) {
		return fallback
	}
	return a[i].String()
}

// Present reports whether v is there and neither null nor undefined.
func Present(v goja.Value) bool { return v != nil && !goja.IsUndefined(v) && !goja.IsNull(v) }

// IsArray reports whether v is an array, or a proxy for one.
func IsArray(v goja.Value) bool {
	o, ok := v.(*goja.Object)
	if ok && o.ExportType() == reflect.TypeFor[goja.Proxy]() {
		return IsArray(o.Export().(goja.Proxy).Target())
	}
	return ok && o.ClassName() == "Array"
}

// IsFunction reports whether v can be called.
func IsFunction(v goja.Value) bool {
	_, ok := goja.AssertFunction(v)
	return ok
}

// Tag returns the Symbol.toStringTag of v, such as "Map" or "AsyncFunction", or "" if it has none.
func Tag(v goja.Value) string {
	if o, ok := v.(*goja.Object); ok {
		if tag := o.GetSymbol(goja.SymToStringTag); Present(tag) {
			return tag.String()
		}
	}
	return ""
}

// Promise returns the promise that v is.
func Promise(v goja.Value) (*goja.Promise, bool) {
	if v.ExportType() != reflect.TypeFor[*goja.Promise]() {
		return nil, false
	}
	return v.Export().(*goja.Promise), true
}

// Property returns v[name], which is undefined if v is not an object.
func Property(v goja.Value, name string) goja.Value {
	if o, ok := v.(*goja.Object); ok {
		return orUndefined(o.Get(name))
	}
	return goja.Undefined()
}

func orUndefined(v goja.Value) goja.Value {
	if v == nil {
		return goja.Undefined()
	}
	return v
}

// Primitive returns the value inside a Number, String or Boolean object.
func (r *Realm) Primitive(wrapper *goja.Object) goja.Value { return r.Invoke(wrapper, "valueOf") }

// Length returns the length of an array.
func Length(array goja.Value) int { return int(Property(array, "length").ToInteger()) }

// Elements yields the elements of an array, with undefined for a hole.
func (r *Realm) Elements(array *goja.Object) iter.Seq2[int, goja.Value] {
	return func(yield func(int, goja.Value) bool) {
		for i := range Length(array) {
			r.Poll()
			if !yield(i, orUndefined(array.GetIdx(int64(i)))) {
				return
			}
		}
	}
}

// Array returns an array of values, each a goja.Value or a Go bool, number or string.
func Array[T any](r *Realm, values []T) *goja.Object {
	items := make([]any, len(values))
	for i, v := range values {
		items[i] = v
	}
	return r.NewArray(items...)
}

// Put gives o an ordinary property. Unlike assignment, it treats __proto__ as any other name.
func Put(o *goja.Object, name string, v goja.Value) {
	Check(o.DefineDataProperty(name, v, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE))
}

// PutConstant gives o a property, named by a symbol, that can be neither enumerated nor changed.
func PutConstant(o *goja.Object, name *goja.Symbol, v goja.Value) {
	Check(o.DefineDataPropertySymbol(name, v, goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
}

// Hide gives o a property that is not enumerable.
func Hide(o *goja.Object, name string, v goja.Value) {
	Check(o.DefineDataProperty(name, v, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE))
}
