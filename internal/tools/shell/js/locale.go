package js

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dop251/goja"
	"github.com/dustin/go-humanize"
)

// installLocale makes numbers, strings and dates behave as Node's do for en-US.
// Goja would take a locale for a radix, or ignore it and its options.
func (r *Realm) installLocale() {
	r.intercept(r.prototypeOf("Number"), "toLocaleString", func(call goja.FunctionCall, _ native) goja.Value {
		options := r.localeOptions(call.Arguments, "minimumFractionDigits", "maximumFractionDigits")
		return r.ToValue(r.localeNumber(call.This.ToFloat(), options))
	})
	r.intercept(r.prototypeOf("BigInt"), "toLocaleString", func(call goja.FunctionCall, proceed native) goja.Value {
		r.localeOptions(call.Arguments)
		return r.ToValue(groupDigits(proceed(goja.FunctionCall{This: call.This}).String()))
	})
	r.intercept(r.prototypeOf("String"), "localeCompare", func(call goja.FunctionCall, proceed native) goja.Value {
		r.localeOptions(Args{call.Argument(1), call.Argument(2)})
		return proceed(call)
	})
	const day, clock = "1/2/2006", "3:04:05 PM"
	for name, layout := range map[string]string{"String": day + ", " + clock, "DateString": day, "TimeString": clock} {
		r.intercept(r.prototypeOf("Date"), "toLocale"+name, func(call goja.FunctionCall, proceed native) goja.Value {
			r.localeOptions(call.Arguments)
			if t, ok := call.This.Export().(time.Time); ok {
				return r.ToValue(t.Format(layout))
			}
			return proceed(call) // an Invalid Date, or no Date
		})
	}
}

// localeOptions returns the options that follow a locale. It refuses any other locale than en-US, and unknown options.
func (r *Realm) localeOptions(args Args, known ...string) goja.Value {
	if locale := args.TextOr(0, "en"); locale != "en" && locale != "en-US" {
		panic(r.Unsupported("the locale " + locale))
	}
	if options, ok := args.At(1).(*goja.Object); ok {
		for _, name := range options.Keys() {
			if !slices.Contains(known, name) {
				panic(r.Unsupported("the locale option " + name))
			}
		}
	}
	return args.At(1)
}

func (r *Realm) localeNumber(f float64, options goja.Value) string {
	fewest := r.fractionDigits(options, "minimumFractionDigits", 0, 0)
	most := r.fractionDigits(options, "maximumFractionDigits", fewest, max(fewest, 3))
	sign := ""
	if math.Signbit(f) {
		sign = "-"
	}
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 0):
		return sign + "∞"
	}
	// It is the digits that f prints as which are rounded, and a half goes up.
	printed, _ := new(big.Rat).SetString(strconv.FormatFloat(math.Abs(f), 'f', -1, 64))
	whole, fraction, _ := strings.Cut(printed.FloatString(most), ".")
	fraction = fraction[:fewest] + strings.TrimRight(fraction[fewest:], "0")
	return strings.TrimSuffix(sign+groupDigits(whole)+"."+fraction, ".")
}

func groupDigits(integer string) string {
	n, _ := new(big.Int).SetString(integer, 10)
	return humanize.BigComma(n)
}

func (r *Realm) fractionDigits(options goja.Value, name string, least, fallback int) int {
	const most = 100
	v := Property(options, name)
	if !Present(v) {
		return fallback
	}
	n := v.ToInteger()
	if n < int64(least) || n > most {
		panic(r.Construct("RangeError", name+" value is out of range."))
	}
	return int(n)
}
