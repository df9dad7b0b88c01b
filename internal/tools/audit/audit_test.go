package audit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/tools/audit/report"
)

// data holds the content of files by their names.
type data map[string]string

func (d data) write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range d {
		if !strings.Contains(name, ".") {
			name += ".jsonl"
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func (d data) audit(t testing.TB, o Options) *report.Report {
	t.Helper()
	o.Now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	r, err := Files(t.Context(), Input{Paths: []string{d.write(t)}}, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func lines(n int, line func(i int) string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(line(i) + "\n")
	}
	return all.String()
}

// ids returns a document for each id, given as shell text.
func ids(texts ...string) string {
	return lines(len(texts), func(i int) string { return "{_id: " + texts[i] + "}" })
}

func hexID(i int) string { return fmt.Sprintf("%08xa1b2c3d4e5%06x", 1_700_000_000+i*600, i) }
func oid(i int) string   { return `ObjectId("` + hexID(i) + `")` }

func madeIDs(n int, id func(i int) string) string {
	return lines(n, func(i int) string { return "{_id: " + id(i) + "}" })
}

func draw(r *rand.Rand, alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

const (
	hexDigits = "0123456789abcdef"
	base62    = hexDigits + "ghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// brief lists the findings above low severity as collection/rule=count.
func brief(r *report.Report) string {
	var found []string
	for _, c := range r.Collections {
		for _, f := range c.Findings {
			if f.Severity > report.Low {
				found = append(found, fmt.Sprintf("%s/%s=%d", c.Name, f.Rule, f.Count))
			}
		}
	}
	return strings.Join(found, " ")
}

func finding(t *testing.T, r *report.Report, rule string) report.Finding {
	t.Helper()
	for _, c := range r.Collections {
		if i := slices.IndexFunc(c.Findings, func(f report.Finding) bool { return f.Rule == rule }); i >= 0 {
			return c.Findings[i]
		}
	}
	t.Fatalf("no %s among %q", rule, brief(r))
	return report.Finding{}
}

func TestRules(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	random := func(n int, alphabet string, length func(i int) int) string {
		return madeIDs(n, func(i int) string { return `"` + draw(r, alphabet, length(i)) + `"` })
	}
	numbered := func(n int, format string, number func(i int) int) string {
		return madeIDs(n, func(i int) string { return fmt.Sprintf(format, number(i)) })
	}
	from := func(first int) func(int) int { return func(i int) int { return first + i } }
	shuffled := func(i int) int { return 1 + i*1237%3000 }
	date := func(i int) string { return time.Unix(int64(i)*day*9+1.5e9, 0).UTC().Format(`"2006-01-02"`) }
	withToken := func(i int) string { return fmt.Sprintf(`{_id: %s, token: "%s"}`, oid(i), draw(r, base62, 32)) }
	fixed := func(n int) func(int) int { return func(int) int { return n } }
	for name, c := range map[string]struct {
		data data
		want string
	}{
		"ObjectIds": {data{"c": madeIDs(50, oid)}, ""},
		"no ids":    {data{"c": "{a: 1}\n{a: 1}\n"}, ""},
		"equal numbers": {data{"c": ids("1", "1.0", `Long("1")`, `Decimal128("1.00")`, "2")},
			"c/duplicate-id=3"},
		"numbers are one type": {data{"c": ids("1", "2.5", `Long("9007199254740993")`, "9007199254740992.0")}, ""},
		"key order counts":     {data{"c": ids("{a: 1, b: 2}", "{b: 2, a: 1}")}, ""},
		"case, spaces and form": {data{"c": ids(`"ab"`, `"AB"`, `"cd"`, `"cd "`, `"caf\u00e9"`, `"cafe\u0301"`,
			`"cafe"`, `"x"`, `"x\u200b"`)}, "c/near-duplicate=4"},
		"text and ObjectId": {data{"c": ids(oid(1), oid(2), `"`+strings.ToUpper(hexID(1))+`"`)},
			"c/near-duplicate=1 c/mixed-types=1 c/stringified-id=1"},
		"wrapped text":           {data{"c": ids(`'` + oid(1) + `'`)}, "c/stringified-id=1"},
		"random 24-digit tokens": {data{"c": random(50, hexDigits, fixed(24))}, ""},
		"refused": {data{"c": ids("[1]", "[2]") + ids("{$a: 1}", "/x/", "undefined")},
			"c/invalid-id=5 c/mixed-types=3"},
		"placeholder texts": {data{"c": ids(`""`, `"undefined"`, `"null"`, `"[object Object]"`, `"real"`)},
			"c/placeholder-id=4"},
		"null and zero": {data{"c": ids("null", `ObjectId("000000000000000000000000")`, oid(1))},
			"c/placeholder-id=2 c/mixed-types=1"},
		"text and impossible": {data{"c": ids(oid(1), `ObjectId("68656c6c6f20776f726c6421")`,
			`ObjectId("616263646566676869303132")`, `ObjectId("000000010000000000000001")`,
			`ObjectId("ffffffff0000000000000001")`)}, "c/suspect-objectid=4"},
		"resets by ObjectId": {data{"password_resets": madeIDs(5, oid)}, "password_resets/guessable-id=5"},
		"invitations by counter": {data{"invitations": numbered(30, `"inv-%d"`, from(90))},
			"invitations/guessable-id=30"},
		"random tokens":         {data{"tokens": random(30, base62, fixed(32))}, ""},
		"the secret is a field": {data{"sessions": lines(5, withToken)}, ""},
		"encrypted subtype":     {data{"c": ids(`BinData(6, "AQIDBAUGBwgJCgsMDQ4PEBES")`)}, "c/encrypted-id=1"},
		"blocks of ciphertext": {data{"c": random(40, hexDigits, func(i int) int { return 64 + 32*(i%2) })},
			"c/encrypted-id=40"},
		"digests":                {data{"c": random(40, hexDigits, fixed(64))}, ""},
		"short random ids":       {data{"c": random(300, base62, fixed(6))}, "c/collision-risk=300"},
		"a counter with gaps":    {data{"c": numbered(300, "%d", func(i int) int { return i*7 + r.IntN(7) })}, ""},
		"a counter in thousands": {data{"c": numbered(3000, "%d007", shuffled)}, ""},
		"Laravel's envelope": {data{"c": ids(`"eyJpdiI6IkhtV1liIiwidmFsdWUiOiJrbUFSNSIsIm1hYyI6IjFjIn0="`)},
			"c/encrypted-id=1"},
		"a padded counter": {data{"c": numbered(3000, `"ORD-%06d"`, shuffled)}, ""},
		"a counter in hex": {data{"c": numbered(3000, `"%08x"`, from(60_000))}, ""},
		"times":            {data{"c": numbered(300, "%d", func(int) int { return 1.7e9 + r.IntN(3e7) })}, ""},
		"dates":            {data{"c": madeIDs(300, date)}, ""},
		"uneven letters":   {data{"c": random(300, "eeeeeeeetttttaaaaooooiiinnnssshhrrdlcumwfgypbvk", fixed(7))}, ""},
	} {
		if got := brief(c.data.audit(t, Options{})); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestNearDuplicateCompoundIDs(t *testing.T) {
	r := data{
		"keys": ids(`{n: 1, k: {v: "Ab"}}`, `{n: 1, k: {v: "ab"}}`, `{n: 1.0, k: {v: "Ab"}}`, `{n: 2, k: {v: "ab"}}`,
			`{n: 1, K: {v: "ab"}}`),
		"uses": lines(3, func(i int) string {
			return fmt.Sprintf(`{by: {$ref: "keys", $id: {n: 1, k: {v: %q}}}}`, []string{"Ab", "ab", "AB"}[i])
		}),
	}.audit(t, Options{})
	if got := brief(r); got != "keys/duplicate-id=1 keys/near-duplicate=1 uses/broken-reference=1" {
		t.Errorf("got %q", got)
	}
	if got := finding(t, r, "near-duplicate").Evidence[0]; !strings.Contains(got, "of case") {
		t.Errorf("got %q", got)
	}
}

func TestDuplicatesSayWhetherDocumentsDiffer(t *testing.T) {
	const docs = "{_id: 1, a: 1}\n{_id: 2, a: 1}\n{_id: 1.0, a: 1}\n{_id: 2, a: 1}\n{_id: 2, a: 2}\n{_id: 3}\n"
	r := data{"c": docs}.audit(t, Options{})
	if f := finding(t, r, "duplicate-id"); f.Count != 3 || *f.Copies != (report.Copies{Identical: 1, Differing: 1}) {
		t.Errorf("got %d, %+v", f.Count, f.Copies)
	}
}

// The join's plain twin compares every pair.
func TestDuplicatesAreMongoDBsEquality(t *testing.T) {
	values, r := awkward.Values(), rand.New(rand.NewPCG(3, 4))
	var dump []byte
	var seen []rawbson.Value
	var want int64
	for range 2 * len(values) {
		v := values[r.IntN(len(values))]
		if slices.ContainsFunc(seen, func(w rawbson.Value) bool { return sortkey.Equal(v, w) }) {
			want++
		}
		seen, dump = append(seen, v), append(dump, rawbson.Field("_id", v)...)
	}
	for _, reveal := range []bool{false, true} {
		r := data{"c.bson": string(dump)}.audit(t, Options{Reveal: reveal})
		if got := finding(t, r, "duplicate-id").Count; got != want {
			t.Errorf("got %d duplicates, want %d", got, want)
		}
	}
}

func TestCollisionFigures(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, c := range []struct {
		id   func(int) string
		bits float64
	}{
		{func(int) string { return `"u_` + draw(r, hexDigits, 8) + `"` }, 32},
		{func(int) string { return `"` + draw(r, base62, 7) + `"` }, 7 * math.Log2(62)},
		{func(int) string { return fmt.Sprint(r.Int32()) }, 31},
	} {
		d := data{"c": madeIDs(5000, c.id)}
		risk := finding(t, d.audit(t, Options{}), "collision-risk").Risk
		near := func(got, want float64) bool { return math.Abs(got/want-1) < 0.1 }
		pairs := 5000 * 5000 / 2 / math.Exp2(c.bits)
		if math.Abs(risk.Bits-c.bits) > 0.15 || !near(risk.Now, 1-math.Exp(-pairs)) ||
			!near(risk.At100x, 1-math.Exp(-1e4*pairs)) ||
			!near(risk.SafeSize, math.Sqrt(2*math.Exp2(c.bits)*DefaultMaxRisk)) {
			t.Errorf("%.1f bits: got %+v", c.bits, risk)
		}
	}
	d := data{"c": madeIDs(500, func(int) string { return `"` + draw(r, base62, 7) + `"` })}
	if got := brief(d.audit(t, Options{MaxRisk: 0.01})); got != "" {
		t.Errorf("with a higher limit, got %q", got)
	}
}

func TestReferences(t *testing.T) {
	// Of 20 orders, one holds its user as text and two refer to nobody.
	user := func(i int) string {
		switch i {
		case 0:
			return `"` + hexID(i) + `"`
		case 1, 2:
			return oid(900 + i)
		}
		return oid(i)
	}
	d := data{
		"users":    madeIDs(30, oid),
		"products": madeIDs(10, func(i int) string { return fmt.Sprint(i) }),
		"photos":   madeIDs(10, func(i int) string { return oid(500 + i) }),
		"orders": lines(20, func(i int) string {
			return fmt.Sprintf(`{_id: %s, userId: %s, seenBy: [%[2]s, %[3]s], by: {$ref: "users", $id: %[2]s},`+
				` handler: %[2]s, lines: [{productId: %[4]d, qty: %[4]d}], subject: %[5]s, copy: %[1]s}`,
				oid(100+i), user(i), oid(3), i%11, oid(i%10+i%3/2*500))
		}),
	}
	want := []report.Reference{
		{Field: "userId", Target: "users", Good: 17, WrongType: 1, Dangling: 2},
		{Field: "seenBy", Target: "users", Good: 37, WrongType: 1, Dangling: 2},
		{Field: "by", Target: "users", Good: 17, WrongType: 1, Dangling: 2},
		{Field: "handler", Target: "users", Good: 17, WrongType: 1, Dangling: 2},
		{Field: "lines.productId", Target: "products", Good: 19, Dangling: 1},
	}
	for _, o := range []Options{{}, {Collection: "orders"}} {
		if got := d.audit(t, o).Collections[0].References; !slices.Equal(got, want) {
			t.Errorf("%+v:\n got %+v\nwant %+v", o, got, want)
		}
	}
	if got := brief(d.audit(t, Options{Sample: 25})); got != "orders/broken-reference=1" {
		t.Errorf("references into a sample cannot be judged, but got %q", got)
	}
}

func TestTargetThatSharesItsIDs(t *testing.T) {
	d := data{"users": madeIDs(30, oid), "profiles": madeIDs(10, oid), "posts": lines(32, func(i int) string {
		return fmt.Sprintf("{_id: %d, likes: [%s]}", i, oid(i))
	})}
	if got := referencesOf(d.audit(t, Options{}), "posts"); got != "likes>users=30/2" {
		t.Errorf("got %s", got)
	}
}

func TestAReferenceInAnotherCaseIsExplained(t *testing.T) {
	d := data{"users": ids(`"ann@x.org"`), "notes": `{userId: ["ann@x.org", "Ann@x.org", "bob@x.org"]}`}
	f := finding(t, d.audit(t, Options{}), "broken-reference")
	if f.Count != 2 || !strings.Contains(f.Evidence[1], "1 value") {
		t.Errorf("got %+v", f)
	}
}

func TestMailToAStrangerIsNoBrokenReference(t *testing.T) {
	d := data{"users": madeIDs(20, email), "outbox": lines(21, func(i int) string {
		return fmt.Sprintf("{to: %s, handler: %[1]s}", email(i))
	})}
	if got := referencesOf(d.audit(t, Options{}), "outbox"); got != "handler>users=20/1" {
		t.Errorf("got %s", got)
	}
}

func TestRareReferenceInLargeCollection(t *testing.T) {
	d := data{"users": madeIDs(3, oid), "events": lines(5000, func(i int) string {
		if i >= 4990 && i < 4993 {
			return fmt.Sprintf("{_id: %d, userId: %s}", i, oid(i-4989))
		}
		return fmt.Sprintf("{_id: %d}", i)
	})}
	if got := brief(d.audit(t, Options{})); got != "events/broken-reference=1" {
		t.Errorf("got %q", got)
	}
}

func TestSample(t *testing.T) {
	d := data{"c": madeIDs(1000, func(i int) string { return []string{oid(i), fmt.Sprint(i)}[i/750] })}
	c := d.audit(t, Options{Sample: 200}).Collections[0]
	if c.Documents != 1000 || c.Sampled != 200 || c.Types["int"] < 30 || c.Types["int"] > 70 ||
		!c.Findings[0].Estimated {
		t.Errorf("got %+v", c)
	}
}

func TestTimeline(t *testing.T) {
	for _, c := range []struct {
		step    int // times ten minutes
		unit    report.Unit
		buckets int
		start   string
	}{
		{1, "hour", 2, "2023-11-14T22:00:00Z"}, {144, "day", 10, "2023-11-14T00:00:00Z"},
		{144 * 30, "month", 10, "2023-11-01T00:00:00Z"}, {144 * 400, "year", 11, "2023-01-01T00:00:00Z"},
	} {
		var line timeline
		for i := range 10 {
			line.add(int64(1_700_000_000 + i*c.step*600))
		}
		chart := line.chart()
		var total int64
		for _, b := range chart.Buckets {
			total += b.Count
		}
		if chart.Unit != c.unit || len(chart.Buckets) != c.buckets || total != 10 ||
			chart.Buckets[0].Start.Format(time.RFC3339) != c.start {
			t.Errorf("step %d: got %+v", c.step, chart)
		}
	}
}

func TestInterrupt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	in := Input{Paths: []string{data{"c": madeIDs(5000, oid)}.write(t)}}
	if _, err := Files(ctx, in, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestReferencesThatEqualTheirOwnID(t *testing.T) {
	// Order 1 can well be for product 1, but a product's productId is a copy.
	d := data{
		"products": lines(20, func(i int) string { return fmt.Sprintf("{_id: %d, productId: %[1]d}", i) }),
		"orders":   lines(21, func(i int) string { return fmt.Sprintf("{_id: %d, productId: %[1]d}", i) }),
	}
	r := d.audit(t, Options{})
	if got := brief(r); got != "orders/broken-reference=1" || r.Collections[1].References != nil {
		t.Errorf("got %q, %+v", got, r.Collections[1].References)
	}
}

func TestNumbersThatOnlyLookLikeReferences(t *testing.T) {
	// The target has the ids 1 to 10, and the field the values 1 to 4 and one more.
	for _, c := range []struct {
		target, doc    string
		last, dangling int
	}{
		{"comments", `comments: %d`, 99, 0},
		{"comments", `comments: [%d]`, 99, 1},
		{"discounts", `discount: %d`, 99, 0},
		{"discounts", `discountId: %d`, 99, 1},
		{"orders", `order: %d`, 99, 0},
		{"levels", `batteryLevel: %d`, 99, 0},
		{"rooms", `livingRoom: %d`, 99, 0},
		{"rooms", `room: %d`, 99, 1},
		{"products", `products: {"7": %d}`, 99, 0},
		{"users", `userId: %d`, 0, 0},
		{"users", `userId: %d`, -1, 0},
		{"users", `by: {$ref: "users", $id: %d}`, 0, 1},
		{"users", `ownerId: %d, ownerType: "a"`, 99, 0},
		{"users", `ownerId: %d`, 99, 1},
		{"users", `ownerId: %d, type: "a"`, 99, 1},
		{"users", `owner: {id: %d, kind: 2}`, 99, 0},
		{"invoices", `invoiceNumber: %d`, 99, 0},
		{"invoices", `invoiceCode: %d`, 99, 1},
	} {
		d := data{
			c.target: lines(10, func(i int) string {
				return fmt.Sprintf("{_id: %d, code: %[1]d, number: %d}", i+1, i*11)
			}),
			"things": lines(5, func(i int) string { return fmt.Sprintf("{"+c.doc+"}", []int{1, 2, 3, 4, c.last}[i]) }),
		}
		want := strings.Repeat("things/broken-reference=1", c.dangling)
		if got := brief(d.audit(t, Options{})); got != want {
			t.Errorf("%s, last %d: got %q, want %q", c.doc, c.last, got, want)
		}
	}
}

func TestEverySpellingOfAnObjectIDIsOfTheWrongType(t *testing.T) {
	order := fmt.Sprintf("{userId: [%s, '%[1]s', 'new %[1]s', '%s']}", oid(1), hexID(1))
	d := data{"users": madeIDs(3, oid), "orders": order}
	if got := finding(t, d.audit(t, Options{}), "broken-reference").Reference; got.Good != 1 || got.WrongType != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestOneCollectionInEachDatabaseOfADump(t *testing.T) {
	dump := t.TempDir()
	for _, database := range []string{"a", "b"} {
		d := data{
			"accounts.bson": string(rawbson.Field("_id", rawbson.Int32(1))), "accounts.metadata.json": "{}",
			"orders.bson":          string(awkward.Doc(`{"_id": 7, "by": {"$ref": "accounts", "$id": 1}}`)),
			"orders.metadata.json": "{}",
		}
		if err := os.Rename(d.write(t), filepath.Join(dump, database)); err != nil {
			t.Fatal(err)
		}
	}
	r, err := Files(t.Context(), Input{Paths: []string{dump}}, Options{Collection: "orders"})
	if err != nil {
		t.Fatal(err)
	}
	if got := brief(r); got != "" || len(r.Collections) != 2 || len(r.Collections[1].References) != 1 {
		t.Errorf("got %q in %+v", got, r.Collections)
	}
}

func TestCollationOfADump(t *testing.T) {
	dump := func(format string, texts ...string) (docs string) {
		for _, text := range texts {
			docs += string(awkward.Doc(fmt.Sprintf(format, text)))
		}
		return docs
	}
	for _, c := range []struct {
		collation string
		ids, refs []string
		want      string
	}{
		{`"simple"`, []string{"user1", "b"}, []string{"User1", "b"}, "orders/broken-reference=1"},
		{`"en", "strength": 2`, []string{"user1", "b"}, []string{"User1", "b"}, ""},
		{`"en", "strength": 2`, []string{"user1", "b"}, []string{"usér1", "b"}, "orders/broken-reference=1"},
		{`"en", "strength": 1`, []string{"user1"}, []string{"USÉR1"}, ""},
		{`"tr", "strength": 2`, []string{"ılık", "b"}, []string{"ILIK", "b"}, ""},
		{`"en", "numericOrdering": true`, []string{"7", "a1"}, []string{"007", "a01"}, ""},
		{`"en", "strength": 2`, []string{"ab", "AB", "a b"}, nil, "users/duplicate-id=1 users/near-duplicate=1"},
	} {
		r := data{
			"users.bson":          dump(`{"_id": %q}`, c.ids...),
			"users.metadata.json": `{"options": {"collation": {"locale": ` + c.collation + `}}}`,
			"orders.bson":         dump(`{"userId": %q}`, c.refs...), "orders.metadata.json": "{}",
		}.audit(t, Options{})
		if got := brief(r); got != c.want || c.refs != nil && len(r.Collections[0].References) != 1 {
			t.Errorf("%+v: got %q, %v", c, got, r.Collections[0].References)
		}
	}
}

func TestViewInADumpIsSkipped(t *testing.T) {
	r := data{
		"orders.bson":          string(awkward.Doc(`{"_id": 7, "in": {"$ref": "recent", "$id": 7}}`)),
		"orders.metadata.json": "{}",
		"recent.metadata.json": `{"options": {"viewOn": "orders", "pipeline": []}}`,
	}.audit(t, Options{})
	if len(r.Collections) != 1 || brief(r) != "" ||
		!slices.Equal(r.Notes, []string{"recent was not audited: a view has no ids of its own."}) {
		t.Errorf("got %+v", r)
	}
}

func TestSuggestedCommands(t *testing.T) {
	const uuid = `"3b241101-e2bb-4255-8caf-4136c566a962"`
	users := func(fields string) data { return data{"users": `{_id: "ann@example.org", ` + fields + "}"} }
	for _, c := range []struct {
		data       data
		rule, want string
	}{
		{users(`a: 1`), "personal-id", "-c users --keep-as email"},
		{users(`email: "ann@example.org"`), "personal-id", "-c users --keep-as email"},
		{users(`email: true`), "personal-id", "-c users --keep-as legacyId"},
		{users(`email: true, legacyId: 1`), "personal-id", "-c users --keep-as legacyId2"},
		{data{"sessions": ids(`"` + hexID(1) + `"`)}, "stringified-id", "-c sessions --to uuid"},
		{data{"sessions": `{_id: "` + hexID(1) + `", token: ` + uuid + "}"}, "stringified-id", "-c sessions"},
		{data{"users": ids(oid(1)), "orders": `{userId: "` + hexID(1) + `"}`}, "broken-reference", "-c users"},
		{data{"users": ids("UUID(" + uuid + ")"), "orders": "{userId: " + uuid + "}"}, "broken-reference",
			"-c users --to uuid"},
		{data{"users": ids(`"7"`), "orders": "{userId: 7}"}, "broken-reference", "-c users --to string"},
	} {
		advice := finding(t, c.data.audit(t, Options{}), c.rule).Advice
		if _, got, _ := strings.Cut(advice, "\n"); !strings.HasPrefix(got, "dozen rekey plan "+c.want+" -o ") {
			t.Errorf("%v: got %q, want %q", c.data, got, c.want)
		}
	}
}

func TestAFieldsNameIsNoCommand(t *testing.T) {
	d := data{"c": fmt.Sprintf(`{_id: %s, "at\nrm": new Date(1700000000000)}`, oid(0))}
	if advice := finding(t, d.audit(t, Options{}), "id-cost").Advice; strings.Contains(advice, "\n") {
		t.Errorf("got %q", advice)
	}
}
