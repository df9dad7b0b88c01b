package personal

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

func verdictOnIDs(name string, n int, id func(i int) rawbson.Value) Verdict {
	c := NewColumn(name)
	for i := range n {
		v := id(i)
		c.Add(v, rawbson.Field("_id", v))
	}
	return c.Verdict()
}

// drawn replaces each # of a pattern by a character of an alphabet.
func drawn(r *rand.Rand, pattern, alphabet string) rawbson.Value {
	return rawbson.String(strings.Map(func(c rune) rune {
		if c == '#' {
			return rune(alphabet[r.IntN(len(alphabet))])
		}
		return c
	}, pattern))
}

const (
	decimal = "0123456789"
	upper   = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lower   = "abcdefghijklmnopqrstuvwxyz"
)

// Large columns have rare shapes, and small ones have little evidence; in both, something passes some check by chance.
func TestRandomIDsAreNotPersonal(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(7, 8))
	text := func(pattern, alphabet string) func(int) rawbson.Value {
		return func(int) rawbson.Value { return drawn(r, pattern, alphabet) }
	}
	makers := map[string]func(int) rawbson.Value{
		"int32":        func(int) rawbson.Value { return rawbson.Int32(r.Int32()) },
		"any size":     func(int) rawbson.Value { return rawbson.Int64(r.Int64() >> r.IntN(60)) },
		"counter":      func(i int) rawbson.Value { return rawbson.Int(int64(i)) },
		"nine digits":  text("#########", decimal),
		"ten digits":   text("##########", decimal),
		"eleven":       text("###########", decimal),
		"short hex":    text("##########", decimal+"abcdef"),
		"base36":       text("#########", decimal+upper),
		"letters":      text("########", lower),
		"nanoid":       text("#####################", decimal+upper+lower+"-_"),
		"short nanoid": text("###########", decimal+upper+lower+"-_"),
		"base64":       text("######################==", decimal+upper+lower+"+/"),
		"groups":       text("####-####-####", decimal+upper),
		"prefixed":     text("k_############", decimal+lower),
		"ObjectId": func(int) rawbson.Value {
			return rawbson.ObjectID([12]byte(fmt.Appendf(nil, "e%c%c%010x", 1+r.IntN(127), 1+r.IntN(127), r.Uint64())))
		},
	}
	for name, id := range makers {
		for _, size := range []int{3, 25, 5000} {
			r = rand.New(rand.NewPCG(uint64(size), uint64(len(name))))
			if v := verdictOnIDs("users", size, id); v.Kinds != 0 {
				t.Errorf("%d ids, %s: got %v in %v: %q", size, name, v.Kinds.Names(), v.Examples, v.Evidence)
			}
		}
	}
}

func TestFewAmongMany(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for kind, id := range map[string]string{
		"email": base64.StdEncoding.EncodeToString([]byte("maria.lopez@example.org")),
		"phone": "+442079460958",
		"ssn":   "457-55-5462",
		"iban":  "GB82 WEST 1234 5698 7654 32",
		"card":  "4111 1111 1111 1111",
		"ip":    "81.2.69.142",
	} {
		v := verdictOnIDs("entries", 10_000, func(i int) rawbson.Value {
			if i == 8765 {
				return rawbson.String(id)
			}
			return drawn(r, "########################", decimal+upper+lower)
		})
		if !slices.Equal(v.Kinds.Names(), []string{kind}) || v.Count != 1 || v.Estimated {
			t.Errorf("%s: got %+v, want exactly one %s", id, v, kind)
		}
	}
}

func TestCountScalesUp(t *testing.T) {
	v := verdictOnIDs("users", 5000, func(i int) rawbson.Value {
		if i%5 == 0 {
			return rawbson.String(fmt.Sprintf("user%d@example.com", i))
		}
		return rawbson.Int(int64(i))
	})
	if v.Count != 1000 || !v.Estimated {
		t.Errorf("got %d, estimated %v; want 1000, estimated", v.Count, v.Estimated)
	}
}

func TestDisguises(t *testing.T) {
	t.Parallel()
	address := func(i int) string { return fmt.Sprintf("reader%d@example.org", i) }
	var padding strings.Builder
	for i := range 2 * maxLeaves {
		fmt.Fprintf(&padding, `"f%d": %d, `, i, i)
	}
	for name, c := range map[string]struct {
		want Kinds
		doc  func(i int) string
	}{
		"hash of a late field": {Email, func(i int) string {
			return fmt.Sprintf(`{"_id": "%x", %s"contact": {"email": %q}}`, sha256.Sum256([]byte(address(i))), &padding,
				address(i))
		}},
		"hash with its salt": {Email, func(i int) string {
			return fmt.Sprintf(`{"_id": "%x", "salt": "s%d", "email": %q}`,
				sha256.Sum256(fmt.Appendf(nil, "s%d%s", i, address(i))), i, address(i))
		}},
		"JWT": {Email, func(i int) string {
			return `{"_id": "eyJhbGciOiJIUzI1NiJ9.` +
				base64.RawURLEncoding.EncodeToString([]byte(`{"sub":"`+address(i)+`"}`)) + `.c2lnbmF0dXJl"}`
		}},
		"no at sign": {Email, func(i int) string { return fmt.Sprintf(`{"_id": "reader%d_yahoo_co_uk"}`, i) }},
		"copied number": {Phone, func(i int) string {
			return fmt.Sprintf(`{"_id": "\u202a+1\u00a0415\u2011555\u2011%d\u202c"}`, 2000+i)
		}},
		"Persian digits": {Phone, func(i int) string { return fmt.Sprintf(`{"_id": "+۹۸۹۱۲۳۴۵۶۷۸%c"}`, '۰'+rune(i)) }},
		"full width": {Phone, func(i int) string {
			return fmt.Sprintf(`{"_id": "０９０－１２３４－５６７%c"}`, '０'+rune(i*i%4*3))
		}},
	} {
		var lines []string
		for i := range 10 {
			lines = append(lines, c.doc(i))
		}
		if v := verdictOn(t, "entries", lines...); v.Kinds != c.want || v.Count != 10 {
			t.Errorf("%s: got %d of %v %q, want 10 of %v", name, v.Count, v.Kinds.Names(), v.Evidence, c.want.Names())
		}
	}
}

// The numbers are random ones that stdnum accepts.
func TestNationalNumbers(t *testing.T) {
	for country, ids := range map[string][]string{
		"Taiwanese": {"A133205392", "I293853658", "O168727546", "W253928370", "Z168878475", "X168546073"},
		"Dominican": {"001-8388332-1", "402-1850370-0", "031-6028465-3", "001-6878403-1", "402-4069072-3",
			"031-7828409-1"},
		"Guatemalan": {"2087 05929 0101", "1833 38782 0901", "3436 16777 1301", "2316 97287 0101", "1227 90219 0901",
			"3055 31883 1301"},
		"Icelandic": {"120372-1739", "251187-8869", "010206-2510", "120374-7969", "251181-8029", "010208-1490"},
		"Latvian":   {"120371-16655", "251184-16759", "010207-29275", "120371-16022", "251180-15760", "010204-28026"},
	} {
		v := verdictOnIDs("entries", len(ids), func(i int) rawbson.Value { return rawbson.String(ids[i]) })
		if v.Kinds != GovernmentID || v.Count != int64(len(ids)) || !strings.Contains(v.Evidence[0], country) {
			t.Errorf("%s: got %d of %v %q", country, v.Count, v.Kinds.Names(), v.Evidence)
		}
	}
}

func TestLookalikes(t *testing.T) {
	for _, c := range []struct {
		collection, id, fields string // # is a digit; ID in fields is the id
		want                   Kinds
	}{
		{"gift_cards", "603571##########", "", 0},
		{"giftcard_balances", "6035 71## #### ####", "", 0},
		{"gift_cards", "4###############", "", Card},
		{"cards", "453201##########", "", Card},
		{"card_transactions", "453201##########", "", Card},
		{"pool", "8#.1##.1##.1#", `, "hostname": "a.example", "rack": 4`, 0},
		{"lookups", "8#.1##.1##.1#", `, "hostname": "a.example"`, IP},
		{"entries", "Interstate 9# Exit 1##", "", 0},
		{"entries", "1### State Highway 3#", "", Address},
		{"entries", "A0########K", `, "taxPin": "ID"`, TaxID},
		{"entries", "A0########K", `, "pin": "ID"`, 0},
	} {
		r := rand.New(rand.NewPCG(5, 6))
		var lines []string
		for len(lines) < 20 {
			id := string(drawn(r, c.id, decimal).TextBytes())
			if digits := digitsOf(id); len(digits) != 16 || luhn(digits) {
				lines = append(lines, fmt.Sprintf(`{"_id": %q%s}`, id, strings.ReplaceAll(c.fields, "ID", id)))
			}
		}
		if v := verdictOn(t, c.collection, lines...); v.Kinds != c.want {
			t.Errorf("%s %s: got %v %q, want %v", c.collection, lines[0], v.Kinds.Names(), v.Evidence, c.want.Names())
		}
	}
}

func TestResembles(t *testing.T) {
	for text, want := range map[string]bool{
		"ann@example.org": true, "Maria Lopez": true, "+14155552671": true,
		"8117544": false, "blue-widget": false, "pkg@1.2.3": false,
	} {
		if got := Resembles(rawbson.String(text)); got != want {
			t.Errorf("Resembles(%q) = %v", text, got)
		}
	}
}

func TestAwkwardValuesAreNotPersonal(t *testing.T) {
	values := awkward.Values()
	if v := verdictOnIDs("odd", len(values), func(i int) rawbson.Value { return values[i] }); v.Kinds != 0 {
		t.Errorf("got %+v", v)
	}
}

func FuzzVerdict(f *testing.F) {
	for _, seed := range []string{"user:a@b.co", "+1 (415) 555-2671 x3", "1999-03-22|Ann Lee", "王小明", "%41%",
		"12 Main St", "S1234567D", "''", "\xff\xfe1 é"} {
		f.Add("users", "ssn", seed)
	}
	f.Fuzz(func(t *testing.T, collection, key, text string) {
		if strings.Contains(key, "\x00") {
			t.Skip()
		}
		c := NewColumn(collection)
		id := rawbson.String(text)
		c.Add(id, rawbson.Field(key, id))
		c.Add(rawbson.Document(rawbson.Field(key, id)), nil)
		if v := c.Verdict(); v.Count > 2 || (v.Count == 0) != (v.Kinds == 0) {
			t.Errorf("got %+v", v)
		}
	})
}
