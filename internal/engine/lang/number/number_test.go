package number

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

func decimal(t testing.TB, text string) rawbson.Value {
	t.Helper()
	v, err := ParseDecimal(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func TestCheckedIntegersAgreeWithBigInt(t *testing.T) {
	edges := []int64{0, 1, -1, 2, -2, 1 << 31, 1 << 32, -1 << 32, 3037000499, 3037000500, math.MaxInt64, math.MinInt64,
		math.MinInt64 + 1}
	for name, op := range map[string]struct {
		checked func(a, b int64) (int64, bool)
		exact   func(z, a, b *big.Int) *big.Int
	}{
		"+": {AddInt64, (*big.Int).Add},
		"-": {SubtractInt64, (*big.Int).Sub},
		"×": {MultiplyInt64, (*big.Int).Mul},
	} {
		for _, a := range edges {
			for _, b := range edges {
				want := op.exact(new(big.Int), big.NewInt(a), big.NewInt(b))
				if got, ok := op.checked(a, b); ok != want.IsInt64() || ok && got != want.Int64() {
					t.Errorf("%d %s %d = %d, %t; want %s", a, name, b, got, ok, want)
				}
			}
		}
	}
}

func TestOverflowWidens(t *testing.T) {
	for _, c := range []struct{ got, want rawbson.Value }{
		{Add(rawbson.Int32(1), rawbson.Int32(2)), rawbson.Int32(3)},
		{Add(rawbson.Int32(1), rawbson.Int64(2)), rawbson.Int64(3)},
		{Add(rawbson.Int32(math.MaxInt32), rawbson.Int32(1)), rawbson.Int64(1 << 31)},
		{Add(rawbson.Int64(math.MaxInt64), rawbson.Int32(1)), rawbson.Double(1 << 63)},
		{Multiply(rawbson.Int64(1<<32), rawbson.Int64(1<<32)), rawbson.Double(1 << 64)},
		{Multiply(decimal(t, "9E+6144"), rawbson.Int32(10)), decimal(t, "Infinity")},
	} {
		if !c.got.Identical(c.want) {
			t.Errorf("got %s %s, want %s %s", c.got.Type, c.got, c.want.Type, c.want)
		}
	}
}

func TestDecimalsSurviveUnpacking(t *testing.T) {
	for _, v := range awkward.Values() {
		if v.Type == rawbson.TypeDecimal && !ToDecimal(v).Identical(v) {
			t.Errorf("%s became %s", v, ToDecimal(v))
		}
	}
}

func TestSumOfLongsIsExactPastOverflow(t *testing.T) {
	var s Sum
	for _, n := range []int64{math.MaxInt64, math.MaxInt64, 3, -math.MaxInt64, -4} {
		s.Add(rawbson.Int64(n))
	}
	if got := s.Total(); !got.Identical(rawbson.Int64(math.MaxInt64 - 1)) {
		t.Errorf("got %s %s", got.Type, got)
	}
}

// The digits are those of bc -l at scale 60. mongod is one or two off in the last place of each.
func TestFunctionsAreCorrectlyRounded(t *testing.T) {
	for _, c := range []struct{ got, want rawbson.Value }{
		{Exp.Of(decimal(t, "-2.5")), decimal(t, "0.08208499862389879516952867446715981")},
		{Sin.Of(decimal(t, "0.1")), decimal(t, "0.09983341664682815230681419841062203")},
		{Atan.Of(decimal(t, "0.1")), decimal(t, "0.09966865249116202737844611987802059")},
		{Ln.Of(decimal(t, "9007199254740993")), decimal(t, "36.73680056967710151013560489979901")},
		{Cosh.Of(rawbson.Int32(7)), rawbson.Double(548.3170351552120768899641207121)},
	} {
		if !c.got.Identical(c.want) {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

func TestFunctionsAgreeWithPackageMath(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, f := range map[string]Function{
		"exp": Exp, "ln": Ln, "sin": Sin, "cos": Cos, "tan": Tan, "asin": Asin, "acos": Acos, "atan": Atan,
		"sinh": Sinh, "cosh": Cosh, "tanh": Tanh, "asinh": Asinh, "acosh": Acosh, "atanh": Atanh,
	} {
		for range 300 {
			x := math.Ldexp(random.NormFloat64(), random.IntN(70)-62)
			want := f.special(x)
			if math.IsNaN(want) {
				continue // outside the domain
			}
			if got := f.Of(rawbson.Double(x)).Double(); math.Abs(got/want-1) > 1e-12 {
				t.Errorf("%s(%g) = %g, want about %g", name, x, got, want)
			}
		}
	}
}

func TestRoundingDoublesAgreesWithTheirDigits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 4000 {
		f, places := float64(random.IntN(2e6)-1e6)/math.Pow10(random.IntN(6)), random.Int32N(5)
		for _, mode := range []Rounding{HalfEven, HalfAway, TowardZero, Ceiling, Floor} {
			got, want := roundFloat(f, places, mode), roundDigits(f, places, mode)
			if math.Float64bits(got) != math.Float64bits(want) {
				t.Errorf("%g to %d places, %s: got %g, want %g", f, places, mode, got, want)
			}
		}
	}
}

// mongod wraps the least int around to 2147483646.
func TestRoundingTheLeastIntGivesALong(t *testing.T) {
	if got, ok := Round(rawbson.Int32(math.MinInt32), -1, HalfEven); !ok || !got.Identical(rawbson.Int64(-2147483650)) {
		t.Errorf("got %s %s, %t", got.Type, got, ok)
	}
}

func FuzzParseDecimal(f *testing.F) {
	for _, text := range []string{
		"1.50", "-0E+9999", "1e-6176", "9.9999999999999999999999999999999999E+6144", "NaN", "-inf", "1e99999",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := ParseDecimal(text)
		if err == nil && !v.IsNaN() && !decimal(t, v.String()).Identical(v) {
			t.Errorf("%q gives %s, which reads back as %s", text, v, decimal(t, v.String()))
		}
	})
}
