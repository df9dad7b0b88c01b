package js

import (
	"slices"

	"github.com/dop251/goja"
)

const (
	maxNesting      = 2000
	maxStringLength = 1<<29 - 24 // Node's
)

// limitBuiltins makes builtins throw where goja would overflow Go's stack or
// ask for more memory than there is, either of which ends the process.
func (r *Realm) limitBuiltins() {
	r.intercept(r.Builtin("JSON"), "stringify", r.limitStringify)
	r.intercept(r.Builtin("JSON"), "parse", func(call goja.FunctionCall, proceed native) goja.Value {
		r.checkNesting(jsonDepth(call.Argument(0).String()))
		return proceed(call)
	})
	r.intercept(r.prototypeOf("Array"), "flat", func(call goja.FunctionCall, proceed native) goja.Value {
		if call.Argument(0).ToInteger() > maxNesting {
			r.checkArrayNesting(call.This, 0)
		}
		return proceed(call)
	})
	joins := 0
	r.intercept(r.prototypeOf("Array"), "join", func(call goja.FunctionCall, proceed native) goja.Value {
		joins++
		defer func() { joins-- }()
		r.checkNesting(joins)
		return proceed(call)
	})
	for _, name := range []string{"repeat", "padStart", "padEnd"} {
		r.intercept(r.prototypeOf("String"), name, func(call goja.FunctionCall, proceed native) goja.Value {
			length := call.Argument(0).ToFloat()
			if name == "repeat" {
				length *= float64(Length(call.This.ToObject(r.Runtime)))
			}
			if length > maxStringLength {
				panic(r.Construct("RangeError", "Invalid string length"))
			}
			return proceed(call)
		})
	}
}

func (r *Realm) checkNesting(depth int) {
	r.Poll()
	if depth > maxNesting {
		panic(r.Construct("RangeError", "Maximum call stack size exceeded"))
	}
}

func (r *Realm) checkArrayNesting(v goja.Value, depth int) {
	if !IsArray(v) {
		return
	}
	r.checkNesting(depth)
	for _, item := range r.Elements(v.(*goja.Object)) {
		r.checkArrayNesting(item, depth+1)
	}
}

// limitStringify follows the depth through a replacer, which is called on each value's holder.
func (r *Realm) limitStringify(call goja.FunctionCall, proceed native) goja.Value {
	replacer := call.Argument(1)
	if IsArray(replacer) {
		return proceed(call)
	}
	var holders []goja.Value
	follow := r.ToValue(func(step goja.FunctionCall) goja.Value {
		if i := slices.Index(holders, step.This); i >= 0 {
			holders = holders[:i]
		}
		holders = append(holders, step.This)
		r.checkNesting(len(holders))
		if IsFunction(replacer) {
			return r.Call(replacer, step.This, step.Argument(0), step.Argument(1))
		}
		return step.Argument(1)
	})
	return proceed(goja.FunctionCall{This: call.This, Arguments: Args{call.Argument(0), follow, call.Argument(2)}})
}

// jsonDepth returns how deep the brackets of JSON text go.
func jsonDepth(text string) int {
	depth, deepest, inString := 0, 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return deepest
}
