// Package js makes goja behave as the Node.js under mongosh does, with its Buffer and its way of printing.
// It also adds classes whose instances hold Go values, named errors, and the running statement's context.
//
// As in goja, a Go function throws into JavaScript by panicking with the value.
package js

import (
	"context"
	"fmt"

	"github.com/dop251/goja"
)

// A Realm is a JavaScript runtime. It is not for concurrent use, except for Interrupt.
type Realm struct {
	*goja.Runtime

	// Context ends when the running statement must stop. Interrupt stops only
	// JavaScript, so Go code that waits or loops has to watch this too.
	Context context.Context

	builtins map[string]*goja.Object
}

// NewRealm returns a runtime with the language's own globals, Buffer, atob and btoa.
func NewRealm() *Realm {
	r := &Realm{Runtime: goja.New(), Context: context.Background(), builtins: map[string]*goja.Object{}}
	for _, name := range []string{
		"Array", "BigInt", "Date", "Error", "JSON", "Map", "Number", "Object", "RangeError", "RegExp", "Set", "String",
		"TypeError", "Uint8Array",
	} {
		r.builtins[name] = r.Get(name).(*goja.Object)
	}
	r.limitBuiltins()
	r.installLocale()
	r.patchRegExp()
	r.patchDate()
	r.installBuffer()
	r.installBase64()
	return r
}

// Builtin returns a global of the language, even if a script has reused its name.
func (r *Realm) Builtin(name string) *goja.Object { return r.builtins[name] }

// Construct is new with a builtin.
func (r *Realm) Construct(builtin string, args ...any) *goja.Object {
	o, err := r.New(r.Builtin(builtin), r.values(args)...)
	Check(err)
	return o
}

// Is is instanceof with a builtin.
func (r *Realm) Is(v goja.Value, builtin string) bool { return r.InstanceOf(v, r.Builtin(builtin)) }

// Call calls a function.
func (r *Realm) Call(f, this goja.Value, args ...any) goja.Value {
	call, ok := goja.AssertFunction(f)
	if !ok {
		panic(r.NewTypeError("%v is not a function", f))
	}
	v, err := call(this, r.values(args)...)
	Check(err)
	return v
}

// Invoke calls a method of o.
func (r *Realm) Invoke(o *goja.Object, method string, args ...any) goja.Value {
	return r.Call(o.Get(method), o, args...)
}

func (r *Realm) values(args []any) []goja.Value {
	values := make([]goja.Value, len(args))
	for i, arg := range args {
		values[i] = r.ToValue(arg)
	}
	return values
}

// Errorf returns an Error with the given name, to be thrown.
func (r *Realm) Errorf(name, format string, args ...any) *goja.Object {
	if r.Builtin(name) != nil {
		return r.Construct(name, fmt.Sprintf(format, args...))
	}
	e := r.Construct("Error", fmt.Sprintf(format, args...))
	Hide(e, "name", r.ToValue(name))
	return e
}

// InvalidInput returns the error that mongosh gives for a bad argument.
func (r *Realm) InvalidInput(format string, args ...any) *goja.Object {
	return r.Errorf("MongoshInvalidInputError", "[COMMON-10001] "+format, args...)
}

// Unsupported returns the error for a feature of mongosh that this shell lacks.
func (r *Realm) Unsupported(feature string) *goja.Object {
	return r.Errorf("MongoshUnimplementedError", "%s is not supported by dozen shell", feature)
}

// Poll aborts the running statement if its context has ended.
func (r *Realm) Poll() {
	if r.Context.Err() != nil {
		r.Abort(context.Cause(r.Context))
	}
}

// Abort ends the running statement with err, which JavaScript cannot catch.
func (r *Realm) Abort(err error) {
	r.Interrupt(err)
	_, interrupted := r.RunString("0")
	panic(interrupted)
}

// A Func is the body of a function. Its result is a goja.Value, or a Go bool, number or string.
type Func func(args Args) any

// Define gives o a method.
func (r *Realm) Define(o *goja.Object, name string, f Func) {
	Hide(o, name, r.function(name, func(call goja.FunctionCall) any { return f(call.Arguments) }))
}

// DefineFactory gives o a function that works with and without new, and returns it.
func (r *Realm) DefineFactory(o *goja.Object, name string, construct func(Args) *goja.Object) *goja.Object {
	f := r.named(name, func(call goja.ConstructorCall) *goja.Object { return construct(call.Arguments) })
	Hide(o, name, f)
	return f
}

func (r *Realm) function(name string, f func(goja.FunctionCall) any) *goja.Object {
	return r.named(name, func(call goja.FunctionCall) goja.Value { return r.ToValue(f(call)) })
}

func (r *Realm) named(name string, native any) *goja.Object {
	f := r.ToValue(native).(*goja.Object)
	Check(f.DefineDataProperty("name", r.ToValue(name), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE))
	return f
}

type native = func(goja.FunctionCall) goja.Value

// intercept replaces a method with f, which is given the original.
func (r *Realm) intercept(o *goja.Object, name string, f func(call goja.FunctionCall, proceed native) goja.Value) {
	original := o.Get(name).Export().(native)
	Hide(o, name, r.named(name, func(call goja.FunctionCall) goja.Value { return f(call, original) }))
}

func (r *Realm) prototypeOf(class string) *goja.Object {
	return r.Builtin(class).Get("prototype").(*goja.Object)
}

// Check rethrows an error that goja returned.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}
