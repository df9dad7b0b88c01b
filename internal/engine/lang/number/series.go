package number

import (
	"math"
	"math/big"
	"sync"
)

// A bigMath does arithmetic with so many bits. Its elementary functions are right
// to at least half of them, which is more than the type they are rounded to has.
// Operands are finite and in the function's domain; results are new values.
type bigMath uint

func (b bigMath) new() *big.Float                { return new(big.Float).SetPrec(uint(b)) }
func (b bigMath) of(f float64) *big.Float        { return b.new().SetFloat64(f) }
func (b bigMath) add(x, y *big.Float) *big.Float { return b.new().Add(x, y) }
func (b bigMath) sub(x, y *big.Float) *big.Float { return b.new().Sub(x, y) }
func (b bigMath) mul(x, y *big.Float) *big.Float { return b.new().Mul(x, y) }
func (b bigMath) quo(x, y *big.Float) *big.Float { return b.new().Quo(x, y) }
func (b bigMath) abs(x *big.Float) *big.Float    { return b.new().Abs(x) }
func (b bigMath) sqrt(x *big.Float) *big.Float   { return b.new().Sqrt(x) }

// shift returns x × 2^n.
func (b bigMath) shift(x *big.Float, n int) *big.Float { return b.new().SetMantExp(x, n) }

// magnitude returns the n for which 2^(n-1) ≤ |x| < 2^n.
func magnitude(x *big.Float) int { return x.MantExp(nil) }

func withSignOf(sign, x *big.Float) *big.Float {
	if sign.Signbit() {
		x.Neg(x)
	}
	return x
}

// taylor adds up first, first × ratio / divisor(1), that × ratio / divisor(2), and so on.
func (b bigMath) taylor(first, ratio *big.Float, divisor func(i int64) int64) *big.Float {
	sum, term := b.new().Set(first), b.new().Set(first)
	next, product, d := b.new(), b.new(), b.new()
	for i := int64(1); term.Sign() != 0 && magnitude(term) > magnitude(sum)-int(b); i++ {
		term.Quo(product.Mul(term, ratio), d.SetInt64(divisor(i)))
		sum, next = next.Add(sum, term), sum
	}
	return sum
}

// expm1 returns e^x - 1 for x ≥ 0, which keeps its precision for a small x.
func (b bigMath) expm1(x *big.Float) *big.Float {
	const beyondAnyDecimal = 1 << 15
	if magnitude(x) > 15 {
		x = b.of(beyondAnyDecimal)
	}
	halvings := max(0, magnitude(x)+8)
	small := b.shift(x, -halvings)
	e := b.taylor(small, small, func(i int64) int64 { return i + 1 })
	two, factor, next := b.of(2), b.new(), b.new()
	for range halvings {
		e, next = next.Mul(e, factor.Add(e, two)), e
	}
	return e
}

func (b bigMath) exp(x *big.Float) *big.Float {
	e := b.add(b.expm1(b.abs(x)), b.of(1))
	if x.Signbit() {
		return b.quo(b.of(1), e)
	}
	return e
}

// ln improves a float64's answer by one step of Halley's method, which triples its bits.
func (b bigMath) ln(x *big.Float) *big.Float {
	var mantissa big.Float
	n := x.MantExp(&mantissa)
	m, _ := mantissa.Float64()
	if n == 1 { // Keep the two terms below from cancelling near 1.
		m, n = 2*m, 0
	}
	guess := b.of(math.Log(m) + float64(n)*math.Ln2)
	e := b.exp(guess)
	return b.add(guess, b.shift(b.quo(b.sub(x, e), b.add(x, e)), 1))
}

func (b bigMath) log10(x *big.Float) *big.Float { return b.quo(b.ln(x), b.ln(b.of(10))) }

// cachedPiBits is enough bits of π for any double.
const cachedPiBits bigMath = 1536

var cachedPi = sync.OnceValue(cachedPiBits.computePi)

func (b bigMath) pi() *big.Float {
	if b <= cachedPiBits {
		return b.new().Set(cachedPi())
	}
	return b.computePi()
}

// computePi is the Gauss-Legendre iteration, which doubles its good bits each round.
func (b bigMath) computePi() *big.Float {
	arithmetic, geometric, t := b.of(1), b.sqrt(b.of(0.5)), b.of(0.25)
	for round := 0; 1<<round < b; round++ {
		mean := b.shift(b.add(arithmetic, geometric), -1)
		step := b.sub(arithmetic, mean)
		t = b.sub(t, b.shift(b.mul(step, step), round))
		geometric = b.sqrt(b.mul(arithmetic, geometric))
		arithmetic = mean
	}
	return b.quo(b.mul(arithmetic, arithmetic), t)
}

// sine returns sin(x + quarters × π/2).
func (b bigMath) sine(x *big.Float, quarters uint) *big.Float {
	if magnitude(x) > 0 {
		wider := b + 64 + bigMath(magnitude(x))
		quarter := wider.shift(wider.pi(), -1)
		nearest := wider.add(wider.quo(x, quarter), withSignOf(x, wider.of(0.5)))
		n, _ := nearest.Int(nil)
		x = b.sub(x, wider.mul(nearest.SetInt(n), quarter))
		quarters += n.Bit(0) + 2*n.Bit(1)
	}
	first, power := x, int64(1)
	if quarters%2 == 1 {
		first, power = b.of(1), 0
	}
	sum := b.taylor(first, b.mul(x, x), func(i int64) int64 { return -(2*i + power) * (2*i + power - 1) })
	if quarters%4 >= 2 {
		sum.Neg(sum)
	}
	return sum
}

func (b bigMath) sin(x *big.Float) *big.Float { return b.sine(x, 0) }
func (b bigMath) cos(x *big.Float) *big.Float { return b.sine(x, 1) }
func (b bigMath) tan(x *big.Float) *big.Float { return b.quo(b.sin(x), b.cos(x)) }

// atan2 turns the point back by a float64's answer. The angle that is left is
// so small that it equals its tangent.
func (b bigMath) atan2(y, x *big.Float) *big.Float {
	scale := magnitude(b.add(b.abs(x), b.abs(y)))
	fy, _ := b.shift(y, -scale).Float64()
	fx, _ := b.shift(x, -scale).Float64()
	guess := b.of(math.Atan2(fy, fx))
	sin, cos := b.sin(guess), b.cos(guess)
	return b.add(guess, b.quo(b.sub(b.mul(y, cos), b.mul(x, sin)), b.add(b.mul(x, cos), b.mul(y, sin))))
}

// sqrtOneMinusSquare returns √(1 - x²).
func (b bigMath) sqrtOneMinusSquare(x *big.Float) *big.Float {
	return b.sqrt(b.mul(b.sub(b.of(1), x), b.add(b.of(1), x)))
}

func (b bigMath) asin(x *big.Float) *big.Float { return b.atan2(x, b.sqrtOneMinusSquare(x)) }
func (b bigMath) acos(x *big.Float) *big.Float { return b.atan2(b.sqrtOneMinusSquare(x), x) }
func (b bigMath) atan(x *big.Float) *big.Float { return b.atan2(x, b.of(1)) }

func (b bigMath) sinh(x *big.Float) *big.Float {
	e := b.expm1(b.abs(x))
	return withSignOf(x, b.shift(b.add(e, b.quo(e, b.add(e, b.of(1)))), -1))
}

func (b bigMath) cosh(x *big.Float) *big.Float {
	e := b.exp(x)
	return b.shift(b.add(e, b.quo(b.of(1), e)), -1)
}

func (b bigMath) tanh(x *big.Float) *big.Float { return b.quo(b.sinh(x), b.cosh(x)) }

// negligible reports whether x is lost in a sum with 1.
func (b bigMath) negligible(x *big.Float) bool { return magnitude(x) < -int(b)/3 }

func (b bigMath) asinh(x *big.Float) *big.Float {
	if b.negligible(x) {
		return b.new().Set(x)
	}
	return withSignOf(x, b.ln(b.add(b.abs(x), b.sqrt(b.add(b.mul(x, x), b.of(1))))))
}

func (b bigMath) acosh(x *big.Float) *big.Float {
	return b.ln(b.add(x, b.sqrt(b.sub(b.mul(x, x), b.of(1)))))
}

// atanh is infinite at 1 and -1.
func (b bigMath) atanh(x *big.Float) *big.Float {
	if b.negligible(x) {
		return b.new().Set(x)
	}
	ratio := b.quo(b.add(b.of(1), b.abs(x)), b.sub(b.of(1), b.abs(x)))
	if ratio.IsInf() {
		return withSignOf(x, ratio)
	}
	return withSignOf(x, b.shift(b.ln(ratio), -1))
}
