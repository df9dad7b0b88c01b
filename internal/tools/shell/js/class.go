package js

import (
	"maps"
	"reflect"
	"slices"

	"github.com/dop251/goja"
)

// A Class is a JavaScript class whose instances each hold a T.
type Class[T any] struct {
	Constructor, Prototype *goja.Object

	// Member, if set, gives the properties that the prototype lacks, or nil.
	Member func(self T, name string) goja.Value

	realm *Realm
	name  string
}

// NewClass returns a class whose constructor works with and without new.
// If construct is nil, only Go can make instances.
func NewClass[T any](r *Realm, name string, construct func(Args) T) *Class[T] {
	c := &Class[T]{realm: r, name: name}
	c.Constructor = r.named(name, func(call goja.ConstructorCall) *goja.Object {
		if construct == nil {
			panic(r.NewTypeError("%s cannot be constructed", name))
		}
		return c.Wrap(construct(call.Arguments))
	})
	c.Prototype = c.Constructor.Get("prototype").(*goja.Object)
	return c
}

// Wrap returns an instance that holds self.
func (c *Class[T]) Wrap(self T) *goja.Object {
	h := &holder{value: self}
	if c.Member != nil {
		h.member = func(name string) goja.Value {
			if c.Prototype.Get(name) != nil {
				return nil
			}
			return c.Member(self, name)
		}
	}
	o := c.realm.NewDynamicObject(h)
	Check(o.SetPrototype(c.Prototype))
	return o
}

// Method adds a method. Its result is like that of a [Func].
func (c *Class[T]) Method(name string, f func(self T, args Args) any) {
	Hide(c.Prototype, name, c.bind(name, f))
}

// Getter adds a property that can only be read. An assignment throws, so that it is not lost unseen.
func (c *Class[T]) Getter(name string, f func(self T) any) {
	c.Accessor(name, f, func(T, goja.Value) {
		panic(c.realm.NewTypeError("%s.%s cannot be changed; make a new %[1]s", c.name, name))
	})
}

// Accessor adds a property that can be read and assigned to.
func (c *Class[T]) Accessor(name string, get func(self T) any, set func(self T, v goja.Value)) {
	getter := c.realm.function(name, func(call goja.FunctionCall) any {
		if self, ok := Unwrap[T](call.This); ok {
			return get(self)
		}
		return goja.Undefined()
	})
	setter := c.bind(name, func(self T, args Args) any {
		set(self, args.At(0))
		return goja.Undefined()
	})
	Check(c.Prototype.DefineAccessorProperty(name, getter, setter, goja.FLAG_TRUE, goja.FLAG_FALSE))
}

// Iterator makes instances iterable. Next returns nil at the end.
func (c *Class[T]) Iterator(next func(self T) goja.Value) {
	Check(c.Prototype.SetSymbol(goja.SymIterator, c.bind("iterator", func(self T, _ Args) any {
		iterator := c.realm.NewObject()
		c.realm.Define(iterator, "next", func(Args) any {
			v, step := next(self), c.realm.NewObject()
			Put(step, "value", orUndefined(v))
			Put(step, "done", c.realm.ToValue(v == nil))
			return step
		})
		return iterator
	})))
}

func (c *Class[T]) bind(name string, f func(T, Args) any) *goja.Object {
	return c.realm.function(name, func(call goja.FunctionCall) any {
		self, ok := Unwrap[T](call.This)
		if !ok {
			panic(c.realm.NewTypeError("%s.%s was called on something else", c.name, name))
		}
		return f(self, call.Arguments)
	})
}

// Unwrap returns the Go value in v, if v is an instance of a [Class] and holds a T.
func Unwrap[T any](v goja.Value) (self T, ok bool) {
	o, ok := v.(*goja.Object)
	if !ok || o.ExportType() != reflect.TypeFor[*holder]() {
		return self, false
	}
	self, ok = o.Export().(*holder).value.(T)
	return self, ok
}

// A holder is an object with a Go value. Its only properties are those that a script assigns.
type holder struct {
	value    any
	member   func(name string) goja.Value
	assigned map[string]goja.Value
}

func (h *holder) Get(name string) goja.Value {
	if v, ok := h.assigned[name]; ok || h.member == nil {
		return v
	}
	return h.member(name)
}

func (h *holder) Set(name string, v goja.Value) bool {
	if h.assigned == nil {
		h.assigned = map[string]goja.Value{}
	}
	h.assigned[name] = v
	return true
}

func (h *holder) Delete(name string) bool {
	delete(h.assigned, name)
	return true
}

func (h *holder) Has(name string) bool { return h.assigned[name] != nil }
func (h *holder) Keys() []string       { return slices.Sorted(maps.Keys(h.assigned)) }
