package links

import (
	"bytes"
	"encoding/hex"
	"hash/maphash"
	"math/bits"
	"regexp"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// This file finds ids inside longer text. A text is cut into words, and the pieces that start
// and end with a word, as some id does, are looked up. So "ann" is never found in "anna".

const (
	maxWords       = 63 // an id with more is found only as a whole value
	maxPunctuation = 4  // bytes before an id's first word, or after its last
)

// A textIndex knows enough of the ids' texts to rule out nearly every piece of a text unseen.
type textIndex struct {
	seed        maphash.Seed
	firstWords  extsort.BloomFilter
	wordCounts  uint64 // bit n is set if an id has n words
	lead, trail int    // the most punctuation before and after the words of an id
	marks       uint64 // the marksOf that every id has

	text, folded []byte
	words        []span
}

// A span is the bytes of a text from start up to end.
type span struct{ start, end int }

func newTextIndex(ids int) textIndex {
	return textIndex{seed: maphash.MakeSeed(), firstWords: extsort.NewBloomFilter(ids), marks: ^uint64(0)}
}

// appendIndexedText appends the text by which an id is found in other texts.
func appendIndexedText(dst []byte, id rawbson.Value) []byte {
	if id.IsText() {
		if oid, _, ok := idtext.MatchBytes(id.TextBytes()); ok {
			id = rawbson.ObjectID(oid)
		}
	}
	return AppendText(dst, id)
}

func (x *textIndex) add(id rawbson.Value) {
	x.text = appendIndexedText(x.text[:0], id)
	if len(x.text) == 0 {
		return
	}
	x.folded = AppendFolded(x.folded[:0], x.text)
	x.marks &= marksOf(x.folded)
	text := bytes.TrimSpace(x.text)
	x.words = appendWords(x.words[:0], text)
	if count := len(x.words); 0 < count && count <= maxWords {
		x.wordCounts |= 1 << count
		x.lead = max(x.lead, min(x.words[0].start, maxPunctuation))
		x.trail = max(x.trail, min(len(text)-x.words[count-1].end, maxPunctuation))
		x.firstWords.Add(x.hash(text[x.words[0].start:x.words[0].end]))
	}
}

func (x *textIndex) hash(word []byte) uint64 {
	x.folded = AppendFolded(x.folded[:0], word)
	return maphash.Bytes(x.seed, x.folded)
}

// marksOf returns a bit for each ASCII character from ! to @ in a text, and one for all digits.
func marksOf(text []byte) (marks uint64) {
	for _, c := range text {
		switch {
		case isDigit(c):
			marks |= 1 << ('0' - '!')
		case '!' <= c && c <= '@':
			marks |= 1 << (c - '!')
		}
	}
	return marks
}

// mayHold reports whether a text may be an id, or hold one. Its no is certain: for
// example, no e-mail address is in a text without an @.
func (x *textIndex) mayHold(text []byte) bool {
	const atSign = 1 << ('@' - '!')
	lacksAtSign := x.marks&atSign != 0 && bytes.IndexByte(text, '@') < 0 // the usual case, and a quick one
	return !lacksAtSign && x.marks&^marksOf(text) == 0 || !isASCII(text)
}

func isASCII(text []byte) bool {
	var all byte
	for _, c := range text {
		all |= c
	}
	return all < utf8.RuneSelf
}

// appendWords appends the runs of letters and digits in a text. In scripts that are
// written without spaces, each letter is a word.
func appendWords(words []span, text []byte) []span {
	inWord := false
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		isLetter := unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && unicode.IsMark(r)
		isAlone := r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
		switch {
		case isLetter && inWord && !isAlone:
			words[len(words)-1].end = i + size
		case isLetter:
			words = append(words, span{i, i + size})
		}
		inWord = isLetter && !isAlone
		i += size
	}
	return words
}

// unitPattern matches what is one thing, though it has several words: an e-mail address, a UUID,
// an escape in a URL, a date or a time.
var unitPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\p{Latin}\d][\p{Latin}\d._%+-]*@([\p{Latin}\d-]+\.)+\p{Latin}{2,}` +
		`|[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}` +
		`|%[[:xdigit:]]{2}|\d{4}[-/]\d\d[-/]\d\d|\d\d?[./]\d\d?[./]\d{4}|\d\d?:\d\d:\d\d(\.\d+)?([+-]\d\d:?\d\d)?`)
})

// A piece is a part of a text that fits an id.
type piece struct {
	span
	value rawbson.Value
	pair  Pair
	fit   Fit
	kind  string // for a number or a short word, the collection that the word before it names
}

// A textScanner finds the ids of a table in texts.
type textScanner struct {
	ids   *Table
	names Names
	// ownID is the id of the document that holds the text. In a title such as "Project 7" it is no reference.
	ownID rawbson.Value

	text      []byte
	words     []span
	units     [][]int // the matches of unitPattern that do not end before the current piece
	haveUnits bool
	isList    bool // the text has no letters, as in "1, 4, 7"
	value     []byte
}

// scan calls visit for each piece of text that fits an id, from left to right.
// If there is none, it looks again with the escapes of a URL, such as %40, decoded.
func (s *textScanner) scan(text []byte, visit func(*piece)) {
	if s.scanAsWritten(text, visit) || bytes.IndexByte(text, '%') < 0 {
		return
	}
	decoded, offsets := unescapeURL(text)
	s.scanAsWritten(decoded, func(p *piece) {
		written := *p
		written.span = span{offsets[p.start], offsets[p.end]}
		visit(&written)
	})
}

// unescapeURL decodes the escapes in a text. It also returns the offset in text of each decoded byte, and of the end.
func unescapeURL(text []byte) (decoded []byte, offsets []int) {
	for i := 0; i < len(text); i++ {
		decoded, offsets = append(decoded, text[i]), append(offsets, i)
		if text[i] != '%' || i+2 >= len(text) {
			continue
		}
		if n, _ := hex.Decode(decoded[len(decoded)-1:], text[i+1:i+3]); n == 1 {
			i += 2
		}
	}
	return decoded, append(offsets, len(text))
}

func (s *textScanner) scanAsWritten(text []byte, visit func(*piece)) (found bool) {
	index := &s.ids.texts
	if index.wordCounts == 0 || !index.mayHold(text) {
		return false
	}
	s.text, s.words, s.haveUnits = text, appendWords(s.words[:0], text), false
	s.isList = !bytes.ContainsFunc(text, unicode.IsLetter)
	taken := 0
	for i, word := range s.words {
		if word.start < taken || !index.firstWords.MayContain(index.hash(text[word.start:word.end])) {
			continue
		}
		if p := s.longestAt(i, taken); p.fit != NoFit && s.judge(&p) {
			visit(&p)
			taken = p.end
		}
	}
	return taken > 0
}

// longestAt returns the longest piece that begins with a word and fits an id. The text before from is taken.
func (s *textScanner) longestAt(first, from int) piece {
	index := &s.ids.texts
	if first > 0 {
		from = max(from, s.words[first-1].end+1) // The new id must not run into the word before it.
	}
	for count := min(bits.Len64(index.wordCounts)-1, len(s.words)-first); count > 0; count-- {
		if index.wordCounts&(1<<count) == 0 {
			continue
		}
		core := span{s.words[first].start, s.words[first+count-1].end}
		limit := len(s.text)
		if first+count < len(s.words) {
			limit = max(s.words[first+count].start-1, core.end)
		}
		for start := max(core.start-index.lead, min(from, core.start)); start <= core.start; start++ {
			for end := min(core.end+index.trail, limit); end >= core.end; end-- {
				if p := s.lookUp(span{start, end}); p.fit != NoFit {
					return p
				}
			}
		}
	}
	return piece{}
}

func (s *textScanner) lookUp(at span) piece {
	text := s.text[at.start:at.end]
	if len(bytes.TrimSpace(text)) < len(text) {
		return piece{}
	}
	s.value = appendString(s.value[:0], text)
	p := piece{span: at, value: rawbson.Value{Type: rawbson.TypeString, Data: s.value}}
	p.pair, p.fit = s.ids.Find(p.value)
	return p
}

// judge reports whether a piece stands for its id, going by the text around it.
func (s *textScanner) judge(p *piece) bool {
	kind := s.kindBefore(p.start)
	before, after := s.restOfUnit(p.span)
	if Distinctive(p.value) {
		// jo.ann@example.org is someone else's address. user_ann@…, org1-ann@… and ann@example.org.png are keys.
		isKeyPrefix := bytes.ContainsAny(before, "0123456789") && !bytes.HasSuffix(before, []byte("."))
		if len(before) > 0 && kind == "" && !isKeyPrefix || len(after) > 0 && !fileEndings.Has(string(after[1:])) {
			p.pair, p.fit = nil, Ambiguous
		}
		return true
	}
	// Any sentence has numbers and short words. They count only where a program seems to have put them.
	p.kind = kind
	isNamed := kind != "" && !s.ids.sameKey(AppendKey, p.value, s.ownID)
	return len(before)+len(after) == 0 && (isNamed || s.isJoined(p.span) || s.isList)
}

const fileEndings lexicon.List = " png jpg jpeg gif webp svg pdf json csv txt html xml log eml vcf "

// restOfUnit returns the text before and after a piece, within the match of unitPattern that holds it.
func (s *textScanner) restOfUnit(at span) (before, after []byte) {
	if !s.haveUnits {
		s.units, s.haveUnits = unitPattern().FindAllIndex(s.text, -1), true
	}
	for len(s.units) > 0 && s.units[0][1] < at.end {
		s.units = s.units[1:]
	}
	if len(s.units) == 0 || s.units[0][0] > at.start {
		return nil, nil
	}
	return s.text[s.units[0][0]:at.start], s.text[at.end:s.units[0][1]]
}

// kindBefore returns the collection that is named just before an offset, as in /projects/7, project_id=7 and proj:7.
func (s *textScanner) kindBefore(offset int) string {
	const longestGap = 3
	before := s.text[max(offset-maxKindLength, 0):offset]
	label := bytes.TrimRightFunc(before, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(before)-len(label) > longestGap {
		return ""
	}
	rest := bytes.TrimRightFunc(label, func(r rune) bool { return unicode.IsLetter(r) || r == '_' })
	word := string(label[len(rest):])
	if collection := s.names.Find(word); collection != "" || !bytes.HasSuffix(before, []byte(":")) {
		return collection
	}
	return s.names.FindShortened(word)
}

// isJoined reports whether punctuation ties a piece to its surroundings, as in #7, @ann and 7/12.
func (s *textScanner) isJoined(at span) bool {
	isSolid := func(i int) bool { return 0 <= i && i < len(s.text) && s.text[i] > ' ' && s.text[i] < utf8.RuneSelf }
	return isSolid(at.start-1) || isSolid(at.end) && (isSolid(at.end+1) || at.start == 0 && at.end+1 == len(s.text))
}
