package personal

import (
	"math"
	"strings"
	"time"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// addNumbering adds the features of ids that are numbers, perhaps with a few letters.
func (c *plainColumn) addNumbering(f features) {
	c.addMeans(f, digitFeatures)
	numbers := numbersOf(c.ids)
	var gaps []float64
	low, high := quantile(numbers, 0.1), quantile(numbers, 0.9)
	for i := 1; i < len(numbers); i++ {
		gaps = append(gaps, numbers[i]-numbers[i-1])
	}
	f["digits that vary"] = math.Log10(1 + high - low)
	f["digits that do not vary"] = math.Log10(1+high) - math.Log10(1+high-low)
	f["digits of a gap"] = math.Log10(1 + quantile(gaps, 0.5)/c.weight)
	f["times"] = when(areTimes(c.sample))
	const probes = 16
	some := c.sample[:min(len(c.sample), probes)]
	for _, r := range readings() {
		valid := shareWhere(some, func(p *part) bool { return r.valid(digitsOf(p.text)) })
		f["in one numbering plan"] = max(f["in one numbering plan"], valid)
	}
	const latestDay = 6 // Many countries write the day of birth into a person's number.
	for at := range latestDay + 1 {
		for _, layout := range [...]string{"060102", "020106"} {
			valid := shareWhere(some, func(p *part) bool { return hasDayAt(digitsOf(p.text), at, layout) })
			f["a day in one place"] = max(f["a day in one place"], valid)
		}
	}
}

func hasDayAt(digits string, at int, layout string) bool {
	if len(digits) <= at+len(layout) {
		return false
	}
	_, err := time.Parse(layout, digits[at:at+len(layout)])
	return err == nil
}

func digitFeatures(p *part) features {
	const (
		ofLicences lexicon.List = " lic dl dln md rn med reg crm mci pass "
		ofKeys     lexicon.List = " id uid key no u cus stu std mem acc acct po tr trx "
	)
	digits, letters := digitsOf(p.text), newLabel("", p.text)
	var steps float64
	for i := 1; i < len(digits); i++ {
		steps += when(digits[i] == digits[i-1]+1 || digits[i] == digits[i-1]-1)
	}
	return features{
		"first digit":           float64(digits[0] - '0'),
		"one leading zero":      when(digits[0] == '0' && digits[1] != '0'),
		"three zeros":           when(strings.Contains(digits, "000")),
		"three fives":           when(strings.Contains(digits[:len(digits)-2], "555")),
		"digits in a row":       steps / float64(len(digits)-1),
		"begins with a year":    when("1990" <= digits && digits < "2035"),
		"begins as a card":      when(beginsAsCard(p)),
		"begins as an IBAN":     when(beginsAsIBAN(p)),
		"has a calling code":    when(len(digits) > 10 && isInternational(digits, plan.issues)),
		"passes Luhn":           when(luhn(digits)),
		"a bar code":            when(HasBarCodeCheck(digits)),
		"hexadecimal":           when(!allDigits(p.compact) && strings.Trim(p.compact, "0123456789ABCDEF") == ""),
		"lettered as issued":    when(letters.kinds != 0 || ofLicences.Mentions(letters.words)),
		"lettered as surrogate": when(letters.thing || (people + ofKeys).Mentions(letters.words)),
	}
}

// beginsAsCard reports whether a number is as long as a payment card's, and begins as the large issuers' do.
func beginsAsCard(p *part) bool {
	const fewestDigits, mostDigits = 13, 19
	return allDigits(p.compact) && fewestDigits <= len(p.compact) && len(p.compact) <= mostDigits &&
		"30" <= p.compact && p.compact < "68"
}

// beginsAsIBAN reports whether a number is as long as an IBAN, with two letters and two digits first.
func beginsAsIBAN(p *part) bool {
	const shortest = 16
	return len(p.compact) >= shortest && countDigits(p.compact[:2]) == 0 && allDigits(p.compact[2:4])
}

// addYears adds the features of ids that are dates.
func (c *plainColumn) addYears(f features) {
	var years []float64
	for _, p := range c.sample {
		day, _ := dayOf(p.text)
		years = append(years, yearOf(day))
		f["first of a month"] += when(day.Day() == 1) / float64(len(c.sample))
		// People are hired on weekdays, and born on any.
		isWeekend := day.Weekday() == time.Saturday || day.Weekday() == time.Sunday
		f["at a weekend"] += when(isWeekend) / float64(len(c.sample))
	}
	f["early year"], f["median year"], f["late year"] = quantile(years, 0.1), quantile(years, 0.5), quantile(years, 0.9)
	f["years spanned"] = f["late year"] - f["early year"]
}

func yearOf(t time.Time) float64 { return float64(t.Year()) + float64(t.YearDay())/366 }
