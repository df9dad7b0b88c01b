package js

import (
	"strings"

	"github.com/dop251/goja"
)

// mendRegExp makes a RegExp write a slash as Node does. Goja writes \u002f,
// which MongoDB's patterns do not have.
func (r *Realm) mendRegExp() {
	prototype := r.prototypeOf("RegExp")
	source := Property(r.Invoke(r.Builtin("Object"), "getOwnPropertyDescriptor", prototype, "source"), "get")
	Check(prototype.DefineAccessorProperty("source", r.function("source", func(call goja.FunctionCall) any {
		return plainSlashes(r.Call(source, call.This).String())
	}), nil, goja.FLAG_TRUE, goja.FLAG_FALSE))
	Hide(prototype, "toString", r.function("toString", func(call goja.FunctionCall) any {
		return "/" + Property(call.This, "source").String() + "/" + Property(call.This, "flags").String()
	}))
}

func plainSlashes(pattern string) string {
	const slash = `\u002f`
	var b strings.Builder
	for inClass := false; pattern != ""; {
		n := 1
		switch c := pattern[0]; {
		case strings.HasPrefix(pattern, slash):
			if !inClass {
				b.WriteByte('\\')
			}
			pattern = "/" + pattern[len(slash):]
		case c == '\\':
			n = min(2, len(pattern))
		case c == '[' || c == ']':
			inClass = c == '['
		}
		b.WriteString(pattern[:n])
		pattern = pattern[n:]
	}
	return b.String()
}

// mendDate makes text such as "1500000000000", which is also what a Long turns
// into, an Invalid Date. Goja would cut it in two, and read a year and a month.
func (r *Realm) mendDate() {
	date := r.Builtin("Date")
	r.intercept(date, "parse", func(call goja.FunctionCall, proceed native) goja.Value {
		if r.isLongNumberText(call.Argument(0)) {
			return goja.NaN()
		}
		return proceed(call)
	})
	mended := r.ToValue(r.NewProxy(date, &goja.ProxyTrapConfig{
		Construct: func(_ *goja.Object, args []goja.Value, class *goja.Object) *goja.Object {
			if len(args) == 1 && r.isLongNumberText(args[0]) {
				args = Args{goja.NaN()}
			}
			construct, _ := goja.AssertConstructor(date)
			o, err := construct(class, args...)
			Check(err)
			return o
		},
	}))
	// Goja's own instanceof refuses a proxy.
	Check(date.DefineDataPropertySymbol(goja.SymHasInstance, r.function("hasInstance", func(call goja.FunctionCall) any {
		return r.Invoke(Property(call.This, "prototype").ToObject(r.Runtime), "isPrototypeOf", call.Argument(0))
	}), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
	Hide(r.GlobalObject(), "Date", mended)
	Hide(r.prototypeOf("Date"), "constructor", mended)
}

// isLongNumberText reports whether a Date would take v as text that starts with ten digits or more.
func (r *Realm) isLongNumberText(v goja.Value) bool {
	if o, ok := v.(*goja.Object); ok && o.ClassName() != "Date" && IsFunction(o.Get("valueOf")) {
		if v = r.Primitive(o); v == o {
			v = r.ToValue(o.String())
		}
	}
	if !goja.IsString(v) {
		return false
	}
	text := strings.TrimLeft(v.String(), " +-")
	return len(text)-len(strings.TrimLeft(text, "0123456789")) >= 10
}
