package js

import (
	"strings"

	"github.com/dop251/goja"
)

// patchRegExp makes a RegExp write a slash as Node does. Goja writes \u002f,
// which MongoDB's patterns do not have.
func (r *Realm) patchRegExp() {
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
