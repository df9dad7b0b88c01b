package audit

import (
	"bytes"
	"encoding/hex"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/audit/personal"
)

// A pattern is how a collection's custom ids seem to be made, judged from a sample.
type pattern struct {
	tally             // of the ids that it describes
	bits      float64 // of randomness; 0 unless they are random
	counter   bool
	unordered bool   // new ids land anywhere among the old
	cipher    string // why they seem to be ciphertext, if they do
}

// fewestToJudge is the smallest sample in which randomness can be told.
const fewestToJudge = 16

func (c *collection) findPattern() pattern {
	values := c.sample.values
	if len(values) == 0 {
		return pattern{}
	}
	examples := slices.Clone(values[:min(len(values), maxExamples)]) // The sample is not to be kept.
	p := pattern{tally: tally{int64(c.sample.offered), examples}, cipher: c.cipherEvidence()}
	size := c.scaled(p.count)
	texts := idTexts(values)
	if numbers, ok := numbersIn(texts); ok {
		// A clustered collection is read in the order of its ids, however they were made, unless it is capped.
		ascending := (c.file != "" || !c.clustered || c.isCapped()) && c.outOfOrder*20 < p.count
		p.counter, p.bits = judgeNumbers(numbers, size, ascending)
		p.unordered = p.bits > 0
	} else if len(texts) >= fewestToJudge {
		p.bits, p.unordered = judgeTexts(texts)
		if size > math.Exp2(p.bits)/3 { // Random draws never fill their space so well.
			p.counter, p.bits = p.bits > 0, 0
		}
	}
	if p.cipher != "" || c.hasNaturalKeys(texts) {
		p.bits = 0
	}
	return p
}

// hasNaturalKeys reports whether the ids were given by the world, however random
// they look: by their name, or as bar codes, or as part numbers such as UBM-26808-XL.
func (c *collection) hasNaturalKeys(texts [][]byte) bool {
	var barCodes, partNumbers int
	for _, text := range texts {
		if digits := digitsOf(text); len(digits) >= 8 && personal.HasBarCodeCheck(string(digits)) {
			barCodes++
		}
		groups := bytes.Split(text, []byte("-"))
		isNumber := func(group []byte) bool { return len(digitsOf(group)) == len(group) }
		if len(groups) >= 3 && len(text) < 24 && slices.ContainsFunc(groups, isNumber) {
			partNumbers++
		}
	}
	natural := func(name string) bool {
		return mentions(name, "zip", "postal", "postcode", "isbn", "sku", "serial", "tracking", "imei", "barcode",
			"partn")
	}
	return barCodes == len(texts) || partNumbers == len(texts) || natural(c.name) ||
		slices.ContainsFunc(c.topLevel.where(func(f *topLevelField) int64 { return f.sameValue }), natural)
}

// idTexts spells the values that could have been drawn at random.
func idTexts(values []rawbson.Value) (texts [][]byte) {
	for _, v := range values {
		switch n, isInteger := v.AsInt64(); {
		case v.Type == rawbson.TypeString:
			texts = append(texts, v.TextBytes())
		case v.Type == rawbson.TypeBinary:
			_, data := v.Binary()
			texts = append(texts, hex.AppendEncode(nil, data))
		case isInteger:
			texts = append(texts, strconv.AppendInt(nil, n, 10))
		}
	}
	return texts
}

func digitsOf(text []byte) []byte {
	return slices.DeleteFunc(slices.Clone(text), func(c byte) bool { return c < '0' || c > '9' })
}

// numbersIn returns, in order, the numbers of texts that are nearly all one number behind one prefix.
func numbersIn(texts [][]byte) (numbers []float64, ok bool) {
	const longest = 19
	byPrefix := map[string][]float64{}
	for _, text := range texts {
		prefix := bytes.TrimRight(text, "0123456789")
		if string(prefix) == "-" {
			prefix = nil
		}
		digits := text[len(prefix):]
		n, err := strconv.ParseFloat(string(digits), 64)
		if err == nil && len(bytes.TrimLeft(digits, "-0")) <= longest {
			byPrefix[string(prefix)] = append(byPrefix[string(prefix)], n)
		}
	}
	for _, numbers := range byPrefix {
		if len(numbers)*10 >= len(texts)*9 {
			slices.Sort(numbers)
			return numbers, true
		}
	}
	return nil, false
}

// judgeNumbers tells counters from random numbers, given a sorted sample of size ids.
func judgeNumbers(numbers []float64, size float64, ascending bool) (counter bool, bits float64) {
	n := len(numbers)
	low, high := numbers[0], numbers[n-1]
	step := commonStep(numbers)
	span := high - low + step
	// The middle half leaves out strays, and a counter that was once reset.
	density := size / 2 / ((numbers[n*3/4]-numbers[n/4])/step + 1)
	if n >= 2 && (density > 0.3 || ascending && density > 0.01) {
		return true, 0
	}
	// Times and snowflakes cover a sliver of the numbers below them.
	if n < fewestToJudge || low > high/2 {
		return false, 0
	}
	// Kolmogorov and Smirnov's test, at one in a thousand.
	for i, x := range numbers {
		if math.Abs((x-low)/span-float64(i)/float64(n-1)) > 1.95/math.Sqrt(float64(n)) {
			return false, 0
		}
	}
	return false, math.Log2(span / step * float64(n+1) / float64(n-1))
}

// commonStep returns the greatest number that divides every gap between sorted
// numbers: that of a counter that goes up in tens.
func commonStep(numbers []float64) float64 {
	const exact = 1 << 53 // Beyond it, rounding makes the gaps even.
	if len(numbers) < fewestToJudge || numbers[0] < -exact || numbers[len(numbers)-1] > exact {
		return 1
	}
	var step float64
	for _, x := range numbers {
		for gap := x - numbers[0]; gap > 0; {
			step, gap = gap, math.Mod(step, gap)
		}
	}
	return max(step, 1)
}

// judgeTexts returns the bits of texts that are random, and whether they are so
// from their first character. It adds up each position's collision entropy,
// which is the measure that the birthday problem needs.
func judgeTexts(texts [][]byte) (bits float64, unordered bool) {
	texts = ofUsualLength(texts)
	if len(texts) < fewestToJudge {
		return 0, false
	}
	var ceiling float64 // what the characters seen would give, if all were equally likely
	varying := 0
	for at := range texts[0] {
		var counts [256]float64
		for _, text := range texts {
			counts[text[at]]++
		}
		var equalPairs, seen float64
		for _, count := range counts {
			equalPairs, seen = equalPairs+count*(count-1), seen+min(count, 1)
		}
		if seen == 1 {
			continue
		}
		n := float64(len(texts))
		entropy := math.Log2(n * (n - 1) / max(equalPairs, 1))
		varying++
		if varying == 1 {
			// An id that starts with a time varies little there.
			unordered = entropy > 3 && (at == 0 || bytes.ContainsAny(texts[0][at-1:at], "_-:"))
		}
		bits, ceiling = bits+entropy, ceiling+math.Log2(seen)
	}
	// Words favour some letters, and codes such as dates have little to choose from.
	const evenness, fewestPositions, fewestBitsEach = 0.95, 4, 2.8
	if bits < evenness*ceiling || varying < fewestPositions || bits < fewestBitsEach*float64(varying) {
		return 0, false
	}
	return bits, unordered
}

// ofUsualLength returns the texts of the commonest length, if nearly all are within one of it.
func ofUsualLength(texts [][]byte) [][]byte {
	byLength := map[int][][]byte{}
	for _, text := range texts {
		byLength[len(text)] = append(byLength[len(text)], text)
	}
	lengths := slices.Sorted(maps.Keys(byLength))
	usual := slices.MaxFunc(lengths, func(a, b int) int { return len(byLength[a]) - len(byLength[b]) })
	near := len(byLength[usual-1]) + len(byLength[usual]) + len(byLength[usual+1])
	if 2*len(byLength[usual]) < len(texts) || near*10 < len(texts)*9 {
		return nil
	}
	return byLength[usual]
}
