package number

import (
	"math"
	"math/big"
	"sync"
)

// A wide does arithmetic with so many bits. Its elementary functions are right
// to at least half of them, which is more than the type they are rounded to has.
// Operands are finite and in the function's domain; results are new values.
type wide uint

func (w wide) new() *big.Float                { return new(big.Float).SetPrec(uint(w)) }
func (w wide) of(f float64) *big.Float        { return w.new().SetFloat64(f) }
func (w wide) add(x, y *big.Float) *big.Float { return w.new().Add(x, y) }
func (w wide) sub(x, y *big.Float) *big.Float { return w.new().Sub(x, y) }
func (w wide) mul(x, y *big.Float) *big.Float { return w.new().Mul(x, y) }
func (w wide) quo(x, y *big.Float) *big.Float { return w.new().Quo(x, y) }
func (w wide) abs(x *big.Float) *big.Float    { return w.new().Abs(x) }
func (w wide) sqrt(x *big.Float) *big.Float   { return w.new().Sqrt(x) }

// shift returns x × 2^n.
func (w wide) shift(x *big.Float, n int) *big.Float { return w.new().SetMantExp(x, n) }

// magnitude returns the n for which 2^(n-1) ≤ |x| < 2^n.
func magnitude(x *big.Float) int { return x.MantExp(nil) }

func withSignOf(sign, x *big.Float) *big.Float {
	if sign.Signbit() {
		x.Neg(x)
	}
	return x
}

// taylor adds up first, first × ratio / divisor(1), that × ratio / divisor(2), and so on.
func (w wide) taylor(first, ratio *big.Float, divisor func(i int64) int64) *big.Float {
	sum, term := w.new().Set(first), w.new().Set(first)
	next, product, d := w.new(), w.new(), w.new()
	for i := int64(1); term.Sign() != 0 && magnitude(term) > magnitude(sum)-int(w); i++ {
		term.Quo(product.Mul(term, ratio), d.SetInt64(divisor(i)))
		sum, next = next.Add(sum, term), sum
	}
	return sum
}

// expm1 returns e^x - 1 for x ≥ 0, which keeps its precision for a small x.
func (w wide) expm1(x *big.Float) *big.Float {
	const beyondAnyDecimal = 1 << 15
	if magnitude(x) > 15 {
		x = w.of(beyondAnyDecimal)
	}
	halvings := max(0, magnitude(x)+8)
	small := w.shift(x, -halvings)
	e := w.taylor(small, small, func(i int64) int64 { return i + 1 })
	two, factor, next := w.of(2), w.new(), w.new()
	for range halvings {
		e, next = next.Mul(e, factor.Add(e, two)), e
	}
	return e
}

func (w wide) exp(x *big.Float) *big.Float {
	e := w.add(w.expm1(w.abs(x)), w.of(1))
	if x.Signbit() {
		return w.quo(w.of(1), e)
	}
	return e
}

// ln improves a float64's answer by one step of Halley's method, which triples its bits.
func (w wide) ln(x *big.Float) *big.Float {
	var mantissa big.Float
	n := x.MantExp(&mantissa)
	m, _ := mantissa.Float64()
	if n == 1 { // Keep the two terms below from cancelling near 1.
		m, n = 2*m, 0
	}
	guess := w.of(math.Log(m) + float64(n)*math.Ln2)
	e := w.exp(guess)
	return w.add(guess, w.shift(w.quo(w.sub(x, e), w.add(x, e)), 1))
}

func (w wide) log10(x *big.Float) *big.Float { return w.quo(w.ln(x), w.ln(w.of(10))) }

// everyday is enough bits of π for any double.
const everyday wide = 1536

var everydayPi = sync.OnceValue(everyday.computePi)

func (w wide) pi() *big.Float {
	if w <= everyday {
		return w.new().Set(everydayPi())
	}
	return w.computePi()
}

// computePi is the Gauss-Legendre iteration, which doubles its good bits each round.
func (w wide) computePi() *big.Float {
	a, b, t := w.of(1), w.sqrt(w.of(0.5)), w.of(0.25)
	for round := 0; 1<<round < w; round++ {
		mean := w.shift(w.add(a, b), -1)
		step := w.sub(a, mean)
		a, b, t = mean, w.sqrt(w.mul(a, b)), w.sub(t, w.shift(w.mul(step, step), round))
	}
	return w.quo(w.mul(a, a), t)
}

// sine returns sin(x + quarters × π/2).
func (w wide) sine(x *big.Float, quarters uint) *big.Float {
	if magnitude(x) > 0 {
		wider := w + 64 + wide(magnitude(x))
		quarter := wider.shift(wider.pi(), -1)
		nearest := wider.add(wider.quo(x, quarter), withSignOf(x, wider.of(0.5)))
		n, _ := nearest.Int(nil)
		x = w.sub(x, wider.mul(nearest.SetInt(n), quarter))
		quarters += n.Bit(0) + 2*n.Bit(1)
	}
	first, power := x, int64(1)
	if quarters%2 == 1 {
		first, power = w.of(1), 0
	}
	sum := w.taylor(first, w.mul(x, x), func(i int64) int64 { return -(2*i + power) * (2*i + power - 1) })
	if quarters%4 >= 2 {
		sum.Neg(sum)
	}
	return sum
}

func (w wide) sin(x *big.Float) *big.Float { return w.sine(x, 0) }
func (w wide) cos(x *big.Float) *big.Float { return w.sine(x, 1) }
func (w wide) tan(x *big.Float) *big.Float { return w.quo(w.sin(x), w.cos(x)) }

// atan2 turns the point back by a float64's answer. The angle that is left is
// so small that it equals its tangent.
func (w wide) atan2(y, x *big.Float) *big.Float {
	scale := magnitude(w.add(w.abs(x), w.abs(y)))
	fy, _ := w.shift(y, -scale).Float64()
	fx, _ := w.shift(x, -scale).Float64()
	guess := w.of(math.Atan2(fy, fx))
	sin, cos := w.sin(guess), w.cos(guess)
	return w.add(guess, w.quo(w.sub(w.mul(y, cos), w.mul(x, sin)), w.add(w.mul(x, cos), w.mul(y, sin))))
}

// leg returns √(1 - x²).
func (w wide) leg(x *big.Float) *big.Float {
	return w.sqrt(w.mul(w.sub(w.of(1), x), w.add(w.of(1), x)))
}

func (w wide) asin(x *big.Float) *big.Float { return w.atan2(x, w.leg(x)) }
func (w wide) acos(x *big.Float) *big.Float { return w.atan2(w.leg(x), x) }
func (w wide) atan(x *big.Float) *big.Float { return w.atan2(x, w.of(1)) }

func (w wide) sinh(x *big.Float) *big.Float {
	e := w.expm1(w.abs(x))
	return withSignOf(x, w.shift(w.add(e, w.quo(e, w.add(e, w.of(1)))), -1))
}

func (w wide) cosh(x *big.Float) *big.Float {
	e := w.exp(x)
	return w.shift(w.add(e, w.quo(w.of(1), e)), -1)
}

func (w wide) tanh(x *big.Float) *big.Float { return w.quo(w.sinh(x), w.cosh(x)) }

// negligible reports whether x is lost in a sum with 1.
func (w wide) negligible(x *big.Float) bool { return magnitude(x) < -int(w)/3 }

func (w wide) asinh(x *big.Float) *big.Float {
	if w.negligible(x) {
		return w.new().Set(x)
	}
	return withSignOf(x, w.ln(w.add(w.abs(x), w.sqrt(w.add(w.mul(x, x), w.of(1))))))
}

func (w wide) acosh(x *big.Float) *big.Float {
	return w.ln(w.add(x, w.sqrt(w.sub(w.mul(x, x), w.of(1)))))
}

// atanh is infinite at 1 and -1.
func (w wide) atanh(x *big.Float) *big.Float {
	if w.negligible(x) {
		return w.new().Set(x)
	}
	ratio := w.quo(w.add(w.of(1), w.abs(x)), w.sub(w.of(1), w.abs(x)))
	if ratio.IsInf() {
		return withSignOf(x, ratio)
	}
	return withSignOf(x, w.shift(w.ln(ratio), -1))
}
