package geo

import (
	"math"

	"github.com/golang/geo/r2"
	"github.com/golang/geo/r3"
	"github.com/golang/geo/s2"
)

// mongod takes its sines and arc tangents from the C library, which almost always gives the nearest
// float64. Package math is often off by one in the last bit. That shows in the last digits of a distance,
// and decides on which side of an edge a point lies. So this file computes them with twice the precision.

const radiansPerDegree = math.Pi / 180

// onSphere returns the unit vector of a longitude and a latitude in degrees.
func onSphere(p r2.Point) s2.Point {
	sinLng, cosLng := sincos(float64(p.X * radiansPerDegree))
	sinLat, cosLat := sincos(float64(p.Y * radiansPerDegree))
	return s2.Point{Vector: r3.Vector{X: cosLng.hi * cosLat.hi, Y: sinLng.hi * cosLat.hi, Z: sinLat.hi}}
}

// angle returns the angle between two unit vectors, in radians.
func angle(a, b s2.Point) float64 {
	y, x := a.Cross(b.Vector).Norm(), a.Dot(b.Vector)
	guess := math.Atan2(y, x)
	sin, cos := sincos(guess)
	return guess + cos.mul(wide{hi: y}).add(sin.mul(wide{hi: -x})).hi // One step of Newton's method.
}

// A wide is the number hi + lo, where hi is that sum rounded.
// The conversions below keep the compiler from fusing a product with a sum.
type wide struct{ hi, lo float64 }

func rounded(large, small float64) wide {
	hi := large + small
	return wide{hi, small - (hi - large)}
}

func (a wide) add(b wide) wide {
	sum := a.hi + b.hi
	part := sum - a.hi
	return rounded(sum, (a.hi-(sum-part))+(b.hi-part)+a.lo+b.lo)
}

func (a wide) mul(b wide) wide {
	product := float64(a.hi * b.hi)
	return rounded(product, math.FMA(a.hi, b.hi, -product)+float64(a.hi*b.lo)+float64(a.lo*b.hi))
}

func (a wide) negated() wide { return wide{-a.hi, -a.lo} }

// sincos returns the sine and cosine of an x between -π and π.
func sincos(x float64) (sin, cos wide) {
	const halfPiHi, halfPiLo = 1.5707963267948966, 6.123233995736766e-17
	quarters := math.Round(x / halfPiHi)
	rest := wide{hi: x - float64(quarters*halfPiHi)}.add(wide{hi: -quarters * halfPiLo})
	sin, cos = taylor(rest)
	switch int(quarters) & 3 {
	case 1:
		return cos, sin.negated()
	case 2:
		return sin.negated(), cos.negated()
	case 3:
		return cos.negated(), sin
	}
	return sin, cos
}

// taylor returns the sine and cosine of an x between -π/4 and π/4. Only the first terms need to be wide.
func taylor(x wide) (sin, cos wide) {
	square := x.mul(x)
	z := square.hi
	sinTail := -1/5040.0 + z*(1/362880.0+z*(-1/39916800.0+z*(1/6227020800.0+
		z*(-1/1307674368000.0+z*(1/355687428096000.0-z*(1/121645100408832000.0))))))
	cosTail := -1/720.0 + z*(1/40320.0+z*(-1/3628800.0+z*(1/479001600.0+
		z*(-1/87178291200.0+z*(1/20922789888000.0-z*(1/6402373705728000.0))))))
	sin = rounded(1/120.0, math.FMA(z, sinTail, 1.1564823173178714e-19))
	sin = wide{-1 / 6.0, -9.25185853854297e-18}.add(sin.mul(square))
	cos = wide{1 / 24.0, 2.3129646346357427e-18}.add(wide{hi: float64(z * cosTail)})
	cos = wide{hi: -0.5}.add(cos.mul(square))
	return x.add(sin.mul(square).mul(x)), wide{hi: 1}.add(cos.mul(square))
}
