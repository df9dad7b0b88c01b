package js

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/tools/lib/period"
)

// patchDate makes Date agree with Node's where goja's gives a wrong time without a sign of it.
// Goja makes a date of some texts that are none. It also leaves it to package time to place
// a local time that the clocks skip or show twice, and that does not follow JavaScript's rule.
func (r *Realm) patchDate() {
	date := r.Builtin("Date")
	numericDay := regexp.MustCompile(`^\s*(?:\d{4}[-/.](\d+)[-/.](\d+)|(\d\d?)[-/.](\d\d?)[-/.]\d{4})`)
	r.intercept(date, "parse", func(call goja.FunctionCall, proceed native) goja.Value {
		text := call.Argument(0).String()
		if isLongNumber(text) || !startsWithISODay(text) && !isMonthAndDay(numericDay.FindStringSubmatch(text)) {
			return goja.NaN()
		}
		return r.placeParsed(text, proceed(call))
	})
	parse, utc := date.Get("parse"), date.Get("UTC")
	construct, _ := goja.AssertConstructor(date)
	patched := r.ToValue(r.NewProxy(date, &goja.ProxyTrapConfig{
		Construct: func(_ *goja.Object, args []goja.Value, class *goja.Object) *goja.Object {
			if len(args) > 1 {
				args = Args{r.fromLocal(utc.Export().(native)(goja.FunctionCall{Arguments: args}))}
			} else if text := r.dateArgument(Args(args).At(0)); goja.IsString(text) {
				args = Args{r.Call(parse, date, text)}
			}
			o, err := construct(class, args...)
			Check(err)
			return o
		},
	}))
	// Goja's own instanceof refuses a proxy.
	PutConstant(date, goja.SymHasInstance, r.function("hasInstance", func(call goja.FunctionCall) any {
		return r.Invoke(Property(call.This, "prototype").ToObject(r.Runtime), "isPrototypeOf", call.Argument(0))
	}))
	Hide(r.GlobalObject(), "Date", patched)
	Hide(r.prototypeOf("Date"), "constructor", patched)
	r.patchDateSetters()
}

// patchDateSetters makes each local setter work out the new wall-clock time with its UTC twin.
func (r *Realm) patchDateSetters() {
	prototype := r.prototypeOf("Date")
	for _, part := range []string{"FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"} {
		setUTC := prototype.Get("setUTC" + part).Export().(native)
		r.intercept(prototype, "set"+part, func(call goja.FunctionCall, proceed native) goja.Value {
			t, ok := call.This.Export().(time.Time)
			if start, end := t.ZoneBounds(); !ok || start.IsZero() && end.IsZero() {
				return proceed(call) // It is not a valid Date, or its zone's clocks never change.
			}
			_, offset := t.Local().Zone()
			wall := r.Construct("Date", t.UnixMilli()+int64(offset)*1000)
			changed := setUTC(goja.FunctionCall{This: wall, Arguments: call.Arguments})
			return r.Invoke(call.This.(*goja.Object), "setTime", r.fromLocal(changed))
		})
	}
}

// dateArgument returns the primitive that new Date(v) would take, unless v converts itself, as a Date does.
func (r *Realm) dateArgument(v goja.Value) goja.Value {
	o, ok := v.(*goja.Object)
	if !ok || Present(o.GetSymbol(goja.SymToPrimitive)) || !IsFunction(o.Get("valueOf")) {
		return v
	}
	if primitive := r.Primitive(o); primitive != o {
		return primitive
	}
	return r.ToValue(o.String())
}

// isLongNumber reports whether text starts with ten digits or more, as the text of a Long
// of milliseconds does. Goja would cut it in two, and read a year and a month.
func isLongNumber(text string) bool {
	text = strings.TrimLeft(text, " +-")
	return len(text)-len(strings.TrimLeft(text, "0123456789")) >= 10
}

// startsWithISODay spares the commonest texts the regular expression.
func startsWithISODay(text string) bool {
	_, err := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))])
	return err == nil
}

// isMonthAndDay checks a match of numericDay, if there is one. Goja would read MySQL's 0000-00-00 as 2000-01-01.
func isMonthAndDay(match []string) bool {
	if match == nil {
		return true
	}
	month, _ := strconv.Atoi(match[1] + match[3])
	day, _ := strconv.Atoi(match[2] + match[4])
	return 1 <= month && month <= 12 && 1 <= day && day <= 31
}

// placeParsed corrects the milliseconds that goja read from text, if that is a local time near a change of the clocks.
func (r *Realm) placeParsed(text string, millis goja.Value) goja.Value {
	t := time.UnixMilli(millis.ToInteger())
	if start, end := t.ZoneBounds(); t.Sub(start).Abs() > 24*time.Hour && end.Sub(t).Abs() > 24*time.Hour {
		return millis
	}
	date, err := period.ParseDate(text, period.MonthFirst)
	_, isoErr := period.ParseDate(text, period.ISO)
	if isUTCDay := isoErr == nil && !date.HasClock; err != nil || date.HasOffset || isUTCDay || goja.IsNaN(millis) {
		return millis
	}
	return r.fromLocal(r.ToValue(date.UnixMilli()))
}

// fromLocal turns a wall-clock time, in milliseconds as if in UTC, into an instant.
// A time that the clocks skip or show twice is read with the offset from before the change.
func (r *Realm) fromLocal(wall goja.Value) goja.Value {
	if math.IsNaN(wall.ToFloat()) {
		return wall
	}
	t, times := period.Locate(time.UnixMilli(wall.ToInteger()), time.Local)
	if times == 0 {
		_, offset := t.Add(-time.Second).Zone()
		return r.ToValue(wall.ToInteger() - int64(offset)*1000)
	}
	return r.ToValue(t.UnixMilli())
}
