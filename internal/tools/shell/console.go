package shell

import (
	"fmt"
	"strings"
	"time"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/tools/shell/dbapi"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

func (s *Shell) installConsole() {
	console := s.namespace("console")
	log, warn := s.printTo(s.out, s.printer.Compact), s.printTo(s.diag, s.printer.Compact)
	for name, f := range map[string]js.Func{"log": log, "info": log, "debug": log, "warn": warn, "error": warn} {
		s.realm.Define(console, name, f)
	}
	// What follows the value in console.dir is its options.
	s.realm.Define(console, "dir", func(args js.Args) any { return log(js.Args{args.At(0)}) })
	s.realm.Define(console, "assert", func(args js.Args) any {
		switch {
		case args.At(0).ToBoolean():
			return goja.Undefined()
		case len(args) < 2:
			return warn(js.Args{s.realm.ToValue("Assertion failed")})
		}
		return warn(append(js.Args{s.realm.ToValue("Assertion failed:")}, args[1:]...))
	})
	s.realm.Define(console, "table", func(args js.Args) any {
		data, ok := args.At(0).(*goja.Object)
		if !ok || dbapi.IsCursor(data) {
			return log(js.Args{args.At(0)})
		}
		s.println(s.out, s.printer.Table(data, args.At(1)))
		return goja.Undefined()
	})
	s.installTimers(console)
}

func (s *Shell) installTimers(console *goja.Object) {
	started := map[string]time.Time{}
	s.realm.Define(console, "time", func(args js.Args) any {
		started[args.TextOr(0, "default")] = time.Now()
		return goja.Undefined()
	})
	s.realm.Define(console, "timeEnd", func(args js.Args) any {
		label := args.TextOr(0, "default")
		if start, ok := started[label]; ok {
			s.println(s.out, fmt.Sprintf("%s: %.3fms", label, time.Since(start).Seconds()*1000))
		} else {
			s.println(s.diag, fmt.Sprintf("Warning: No such label '%s' for console.timeEnd()", label))
		}
		delete(started, label)
		return goja.Undefined()
	})
}

func (s *Shell) printTo(w *output, style func(goja.Value) string) js.Func {
	return func(args js.Args) any {
		texts := make([]string, len(args))
		for i, v := range args {
			texts[i] = s.format(v, style)
		}
		s.println(w, strings.Join(texts, " "))
		return goja.Undefined()
	}
}
