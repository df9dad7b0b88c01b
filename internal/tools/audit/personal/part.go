package personal

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// A part is a piece of an id that might be personal by itself.
type part struct {
	leaf
	row     int
	compact string
	prefix  string  // the word before it in the id's text
	labels  []label // its key, its prefix, and the fields of its document that equal it
}

// A subcolumn holds the parts that come from the same place in their ids.
type subcolumn struct {
	profile
	place
	parts  []*part
	weight float64 // the most documents that one of its rows stands for
}

// A place is a way to reach a part from an id.
type place struct {
	steps    string // which cuts were made
	encoding string // what was decoded on the way, if anything
	depth    int
}

func (p place) then(step string) place { return place{p.steps + "/" + step, p.encoding, p.depth + 1} }

const (
	maxDepth      = 4
	maxPieces     = 8
	maxSubcolumns = 400
)

// A splitter cuts ids into parts and adds them to subcolumns.
type splitter struct {
	profile
	subcolumns []*subcolumn
	byPlace    map[place]*subcolumn
	row        int
	weight     float64
	seen       map[string]bool // texts already added for this leaf
}

func splitIDs(s profile, rows []row) []*subcolumn {
	c := splitter{profile: s, byPlace: map[place]*subcolumn{}, seen: map[string]bool{}}
	for i, r := range rows {
		c.row, c.weight = i, r.weight
		for _, l := range slices.Concat(r.id, joinedValues(r.id)) {
			clear(c.seen)
			at := place{steps: l.path}
			if l.binary && !isText([]byte(l.text)) {
				l.text = hex.EncodeToString([]byte(l.text))
			}
			c.add(at, l, "")
		}
	}
	return c.subcolumns
}

// joinedValues returns the values that a compound id spreads over neighbouring keys:
// a calling code and its number, or a street and its house.
func joinedValues(id []leaf) (whole []leaf) {
	const callingCodes lexicon.List = " cc country countrycode callingcode dialcode diallingcode dialingcode isd ddi " +
		"prefix "
	for i := 1; i < len(id); i++ {
		a, b := id[i-1], id[i]
		keyA, keyB := lexicon.Words(a.path), lexicon.Words(b.path)
		switch code := strings.TrimPrefix(a.text, "+"); {
		case len(code) <= 3 && allDigits(code) && allDigits(b.text) && callingCodes.Ends(keyA):
			whole = append(whole, leaf{path: a.path + b.path, text: a.text + b.text})
		case plainStreets.Ends(keyA) && countDigits(b.text) > 0:
			whole = append(whole, leaf{path: b.path + a.path, text: a.text + " " + b.text})
		case plainStreets.Ends(keyB) && countDigits(a.text) > 0:
			whole = append(whole, leaf{path: a.path + b.path, text: a.text + " " + b.text})
		}
	}
	return whole
}

func (c *splitter) add(at place, l leaf, prefix string) {
	l.text = strings.TrimSpace(asciiForms(l.text))
	if len(l.text) < 2 || at.depth > maxDepth || c.seen[l.text] {
		return
	}
	c.seen[l.text] = true
	s := c.byPlace[at]
	if s == nil {
		if len(c.subcolumns) >= maxSubcolumns {
			return
		}
		s = &subcolumn{profile: c.profile, place: at}
		c.byPlace[at] = s
		c.subcolumns = append(c.subcolumns, s)
	}
	s.parts = append(s.parts, &part{leaf: l, row: c.row, compact: compact(l.text), prefix: prefix})
	s.weight = max(s.weight, c.weight)
	if l.number {
		return
	}
	if text, encoding := decode(l.text); encoding != "" {
		inner := at.then(encoding)
		inner.encoding = encoding
		c.add(inner, leaf{path: l.path, text: text}, prefix)
	}
	if !isOpaque(l.text) {
		c.split(at, l, prefix)
	}
}

// split adds the pieces of a text, cut at the strongest separators that it has.
func (c *splitter) split(at place, l leaf, prefix string) {
	piece := func(step, text, prefix string) { c.add(at.then(step), leaf{path: l.path, text: text}, prefix) }
	pieces := func(step, separators string) bool {
		list := strings.FieldsFunc(l.text, func(r rune) bool { return strings.ContainsRune(separators, r) })
		if !strings.ContainsAny(l.text, separators) || len(list) > 2*maxPieces {
			return false
		}
		before := prefix
		for i, text := range list {
			piece(step+strconv.Itoa(i), text, before)
			before = text
		}
		return true
	}
	const joints = " -_.,:|/#"
	p := patterns()
	if m := p.timestamp.FindStringSubmatch(l.text); m != nil { // Its digits are nobody's number.
		piece("date", m[1], prefix)
		return
	}
	if p.spelledTime.MatchString(l.text) || isNetwork(l.text) || isDate(l.text) {
		return // Sun and Jan are nobody's names here.
	}
	if isISBN(l.text) { // Its groups are nobody's numbers.
		return
	}
	if m := p.uuid.FindStringIndex(l.text); m != nil { // Its groups are nobody's numbers.
		piece("before", strings.Trim(l.text[:m[0]], joints), prefix)
		piece("after", strings.Trim(l.text[m[1]:], joints), "")
		return
	}
	if m := p.prefixed.FindStringSubmatch(l.text); m != nil {
		piece("rest", m[2], m[1])
	}
	if m := p.captioned.FindStringSubmatch(l.text); m != nil {
		piece("captioned", m[2], m[1])
	}
	if m := p.date.FindStringSubmatchIndex(l.text); m != nil && m[3]-m[2] < len(l.text) {
		before := strings.Trim(l.text[:m[2]], joints)
		piece("date", l.text[m[2]:m[3]], before)
		piece("before", before, prefix)
		piece("after", strings.Trim(l.text[m[3]:], joints), "")
	}
	separators := `:|/#;=&?~^"{}[]<>\`
	if strings.Contains(l.text, "=") { // CN=Jane Doe,OU=Staff
		separators += ","
	}
	if !strings.Contains(l.text, " & ") && pieces("field", separators) {
		return
	}
	if m := p.lettered.FindStringSubmatch(l.text); m != nil {
		piece("number", m[2], m[1])
	}
	if m := p.suffixed.FindStringSubmatch(l.text); m != nil {
		piece("stem", m[1], prefix)
	}
	if strings.ContainsFunc(l.text, unicode.IsDigit) && !pieces("word", "_,@") {
		pieces("group", "-")
	}
}

type splitPatterns struct {
	prefixed, captioned, lettered, suffixed, date, timestamp, spelledTime, uuid, opaque, formEncoded *regexp.Regexp
}

var patterns = sync.OnceValue(func() splitPatterns {
	return splitPatterns{
		prefixed:  regexp.MustCompile(`^(\pL[\pL\d]{0,23})[-_:#|/=]+(.+)$`),
		captioned: regexp.MustCompile(`^(\pL{2,24})[.:]? (\pL+ ?\d.*)$`),
		lettered:  regexp.MustCompile(`^(\pL[\pL_ .-]{0,24}?)[-_ .]?([+(]?\d.*)$`),
		suffixed:  regexp.MustCompile(`^(.{7,}?)(?:_+[\pL\d]+|-\pL[\pL\d]*|-(?:19|20)?\d\d)$`),
		date: regexp.MustCompile(`(?:^|\D)((?:19|20)\d\d[-/.]?[01]\d[-/.]?[0-3]\d|` +
			`[0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d)(?:\D|$)`),
		timestamp: regexp.MustCompile(`^(\d{1,4}[-/.]\d\d?[-/.]\d{1,4})[ T]\d\d?:\d\d[\d:.+ APMZ-]*$`),
		spelledTime: regexp.MustCompile(`^(\pL+,? )?(\d\d? \pL+|\pL+ \d\d?),? (\d{4},? )?\d\d?:\d\d|` +
			`^(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[- ]\d{2,4}$`),
		uuid:   regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`),
		opaque: regexp.MustCompile(`^(?i:[0-9a-f]{24,}|\{?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?)$`),
		// Words and numbers between plus signs, unlike the jumble of base64.
		formEncoded: regexp.MustCompile(`^((\d+\pL{0,2}|\pL\p{Ll}*|\p{Lu}+)[.,'-]*\+){2,}[\pL\d+.,'-]+$`),
	}
})

func isISBN(text string) bool {
	digits := strings.ReplaceAll(text, "-", "")
	return len(digits) == len("9780306406157") && allDigits(digits) && "978" <= digits && digits < "980" &&
		HasBarCodeCheck(digits)
}

// isOpaque reports whether text is an ObjectId, a UUID or a digest.
func isOpaque(text string) bool { return len(text) >= 24 && patterns().opaque.MatchString(text) }

// decode returns the text that s encodes, and the encoding's name; or no name.
func decode(s string) (text, encoding string) {
	if strings.Contains(s, "%") || strings.Contains(s, "+") && patterns().formEncoded.MatchString(s) {
		if text, err := url.QueryUnescape(s); err == nil && isText([]byte(text)) {
			return text, "URL"
		}
	}
	const shortest = 10 // characters; shorter ones decode to text by chance
	if len(s) < shortest {
		return "", ""
	}
	if b, err := hex.DecodeString(strings.TrimPrefix(s, "0x")); err == nil && isText(b) {
		return string(b), "hex"
	}
	if token := strings.Split(s, "."); len(token) == 3 && strings.HasPrefix(s, "eyJ") {
		s = token[1] // The payload of a JWT is signed, but not hidden.
	}
	if b := fromBase64(s); isText(b) {
		return string(b), "base64"
	}
	unpadded := strings.ToUpper(strings.TrimRight(s, "="))
	b, err := base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(unpadded)
	if err == nil && len(b) >= shortest && isText(b) {
		return string(b), "base32"
	}
	return "", ""
}

// fromBase64 decodes either alphabet, padded or not. It returns nil for anything else.
func fromBase64(s string) []byte {
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(s, "-_") {
		encoding = base64.RawURLEncoding
	}
	b, err := encoding.DecodeString(strings.TrimRight(s, "="))
	if err != nil {
		return nil
	}
	return b
}

// where returns the parts for which wanted is true.
func where(parts []*part, wanted func(*part) bool) (chosen []*part) {
	for _, p := range parts {
		if wanted(p) {
			chosen = append(chosen, p)
		}
	}
	return chosen
}

// share returns how large some is beside all.
func share(some, all []*part) float64 { return float64(len(some)) / float64(max(len(all), 1)) }

// shareWhere returns the share of the parts for which wanted is true.
func shareWhere(parts []*part, wanted func(*part) bool) float64 {
	return share(where(parts, wanted), parts)
}

// distinct counts the different keys of the parts.
func distinct(parts []*part, key func(*part) string) int {
	keys := map[string]bool{}
	for _, p := range parts {
		keys[key(p)] = true
	}
	return len(keys)
}
