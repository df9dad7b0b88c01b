package personal

import (
	"strconv"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// The functions here take the compact text of a value that has its format's shape.
//
// They are written by hand because no well-kept Go library covers the national schemes. One for
// the general checks, Luhn's, Verhoeff's and EAN's, would replace only three short loops.

func digit(s string, i int) int { return int(s[i] - '0') }

func number(s string) int {
	n, _ := strconv.Atoi(s) // The shape has made sure of it.
	return n
}

// weightedSum returns the sum of the first digits of s, each times its weight.
func weightedSum(s string, weights ...int) (sum int) {
	for i, w := range weights {
		sum += digit(s, i) * w
	}
	return sum
}

// weighted returns the test that the weighted sum of digits divides by modulus.
func weighted(modulus int, weights ...int) func(string) bool {
	return func(s string) bool { return weightedSum(digitsOf(s), weights...)%modulus == 0 }
}

// checkDigit returns the test that the weighted digits are followed by the character that
// their sum picks from a table. The sum is taken modulo the table's length.
func checkDigit(table string, weights ...int) func(string) bool {
	return func(s string) bool { return table[weightedSum(s, weights...)%len(table)] == s[len(weights)] }
}

// The tables that several issuers use.
const (
	remainder10  = "0123456789"
	remainder11  = "01234567890"
	complement11 = "00987654321"
)

// both returns the test for a number with two check digits.
func both(first, second func(string) bool) func(string) bool {
	return func(s string) bool { return first(s) && second(s) }
}

func luhn(s string) bool {
	sum := 0
	for i := range len(s) {
		d := digit(s, len(s)-1-i)
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}

// HasBarCodeCheck reports whether a string of digits ends in the check digit of
// EAN, UPC and ISBN-13 codes, which Swiss AHV numbers use too.
func HasBarCodeCheck(s string) bool {
	sum := 0
	for i := range len(s) {
		sum += digit(s, len(s)-1-i) * (1 + i%2*2)
	}
	return sum%10 == 0
}

// mod97 reads letters as 10 to 35, as ISO 7064 does.
func mod97(s string) (rest int) {
	for i := range len(s) {
		if isDigit(s[i]) {
			rest = (rest*10 + digit(s, i)) % 97
		} else {
			rest = (rest*100 + int(s[i]-'A') + 10) % 97
		}
	}
	return rest
}

// mod1110 is ISO 7064 MOD 11,10.
func mod1110(s string) bool {
	product := 10
	for i := range len(s) - 1 {
		product = ((digit(s, i)+product+9)%10 + 1) * 2 % 11
	}
	return (product+digit(s, len(s)-1))%10 == 1
}

// verhoeff is the check in the dihedral group of order 10.
func verhoeff(s string) bool {
	const step = "1576283094"
	check := 0
	for i := range len(s) {
		d := digit(s, len(s)-1-i)
		for range i % 8 {
			d = digit(step, d)
		}
		if check < 5 {
			check = (check+d)%5 + d/5*5
		} else {
			check = (check-d+10)%5 + (1-d/5)*5
		}
	}
	return check == 0
}

func validIBAN(s string) bool { return mod97(s[4:]+s[:4]) == 1 }

// validSSN leaves out what the Social Security Administration never issues.
func validSSN(s string) bool {
	return s[:3] != "000" && s[:3] != "666" && s[0] != '9' && s[3:5] != "00" && s[5:] != "0000"
}

func validITIN(s string) bool {
	group := number(s[3:5])
	return s[0] == '9' && (50 <= group && group <= 65 || group >= 70 && group != 89 && group != 93)
}

// validEIN leaves out the prefixes that no IRS campus assigns.
func validEIN(s string) bool {
	return !lexicon.List(" 00 07 08 09 17 18 19 28 29 49 69 70 78 79 89 96 97 ").Has(s[:2])
}

func validNPI(s string) bool { return luhn("80840" + s) }

func validDEA(s string) bool { return weightedSum(s[2:], 1, 2, 1, 2, 1, 2)%10 == digit(s, 8) }

func validKVNR(s string) bool {
	digits := strconv.Itoa(100 + int(s[0]-'A') + 1)[1:] + s[1:9]
	sum := 0
	for i := range len(digits) {
		d := digit(digits, i) * (1 + i%2)
		sum += d%10 + d/10
	}
	return sum%10 == digit(s, 9)
}

func validDNI(s string) bool {
	digits := s[:8]
	if i := strings.IndexByte("XYZ", s[0]); i >= 0 {
		digits = strconv.Itoa(i) + s[1:8]
	}
	return "TRWAGMYFPDXBNJZSQVHLCKE"[number(digits)%23] == s[8]
}

func validNIR(s string) bool { return 97-mod97(s[:13]) == number(s[13:]) }

func validBelgian(s string) bool {
	return 97-mod97(s[:9]) == number(s[9:]) || 97-mod97("2"+s[:9]) == number(s[9:])
}

func validHETU(s string) bool {
	return "0123456789ABCDEFHJKLMNPRSTUVWXY"[number(s[:6]+s[len(s)-4:len(s)-1])%31] == s[len(s)-1]
}

func validRUT(s string) bool {
	s = strings.Repeat("0", 9-len(s)) + s
	return "0K987654321"[weightedSum(s, 3, 2, 7, 6, 5, 4, 3, 2)%11] == s[8]
}

func validNRIC(s string) bool {
	sum, letters := weightedSum(s[1:], 2, 7, 6, 5, 4, 3, 2), "JZIHGFEDCBA"
	if s[0] == 'T' || s[0] == 'G' {
		sum += 4
	}
	if s[0] == 'F' || s[0] == 'G' {
		letters = "XWUTRQPNMLK"
	}
	return letters[sum%11] == s[8]
}

func validPPS(s string) bool {
	sum := weightedSum(s, 8, 7, 6, 5, 4, 3, 2)
	if len(s) == 9 && s[8] != 'W' {
		sum += 9 * int(s[8]-'A'+1)
	}
	return "WABCDEFGHIJKLMNOPQRSTUV"[sum%23] == s[7]
}

func validABN(s string) bool { return weightedSum(s, 10, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19)%89 == 10 }

func validSNILS(s string) bool {
	return weightedSum(s, 9, 8, 7, 6, 5, 4, 3, 2, 1)%101%100 == number(s[9:])
}

func validBaltic(s string) bool {
	check := weightedSum(s, 1, 2, 3, 4, 5, 6, 7, 8, 9, 1) % 11
	if check == 10 {
		check = weightedSum(s, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3) % 11 % 10
	}
	return check == digit(s, 10)
}

func validGermanVAT(s string) bool  { return mod1110(s[2:]) }
func validFrenchVAT(s string) bool  { return (12+3*mod97(s[4:]))%97 == number(s[2:4]) }
func validItalianVAT(s string) bool { return luhn(digitsOf(s)) }
func validSwedish(s string) bool    { return luhn(s[len(s)-10:]) }
func validUTR(s string) bool {
	return "21987654321"[weightedSum(s[1:], 6, 7, 8, 9, 10, 5, 4, 3, 2)%11] == s[0]
}

// validTaiwanese reads the letter as a number from 10, in the order in which the letters were assigned.
func validTaiwanese(s string) bool {
	place := 10 + strings.IndexByte("ABCDEFGHJKLMNPQRSTUVXYWZIO", s[0])
	return (place/10+place%10*9+weightedSum(s[1:], 8, 7, 6, 5, 4, 3, 2, 1, 1))%10 == 0
}
