package collation

import (
	"cmp"
	"slices"
	"sync"
)

// unicodeData is what collation needs of Unicode 8, the version that MongoDB has. The tables of
// Go and of x/text would not do: they grow with each release, and stored keys must not change.
type unicodeData struct {
	characters map[rune]character
	// sharedLeads are the lead bytes that a key writes once for a run of primaries.
	sharedLeads [256]bool
}

type character struct {
	class         uint8 // the canonical combining class
	digit         uint8 // 1 more than the value of a decimal digit, or else 0
	decomposition []rune
}

// unicodeTables reads the file "unicode": a list of characters (code point, class, digit, and the list that
// is the decomposition), and the list of shared leads. See [table.tailored] for the form of a list.
var unicodeTables = sync.OnceValue(func() *unicodeData {
	u, d := &unicodeData{characters: map[rune]character{}}, decoder{rest: readFile(unicodeFile)}
	for range d.number() {
		r := rune(d.number())
		u.characters[r] = character{uint8(d.number()), uint8(d.number()), d.text()}
	}
	for range d.number() {
		u.sharedLeads[d.number()] = true
	}
	return u
})

// firstDecomposable is À. Nothing before it has a decomposition or a combining class.
const firstDecomposable = 0xC0

// digit returns the value of a decimal digit of any script.
func (u *unicodeData) digit(r rune) (value byte, ok bool) {
	if r < firstDecomposable {
		return byte(r - '0'), '0' <= r && r <= '9'
	}
	digit := u.characters[r].digit
	return digit - 1, digit > 0
}

func (u *unicodeData) class(r rune) uint8 { return u.characters[r].class }

// outerClasses returns the combining classes at the start and at the end of the decomposition of r.
func (u *unicodeData) outerClasses(r rune) (lead, trail uint8) {
	if r < firstDecomposable {
		return 0, 0
	}
	c := u.characters[r]
	if n := len(c.decomposition); n > 0 {
		return u.class(c.decomposition[0]), u.class(c.decomposition[n-1])
	}
	return c.class, c.class
}

// appendDecomposed appends text in Unicode's normalization form D.
func (u *unicodeData) appendDecomposed(dst, text []rune) []rune {
	start := len(dst)
	for _, r := range text {
		switch parts := u.characters[r].decomposition; {
		case isHangulSyllable(r):
			dst = appendJamo(dst, r)
		case len(parts) > 0:
			dst = append(dst, parts...)
		default:
			dst = append(dst, r)
		}
	}
	for end := start; end <= len(dst); end++ {
		if end == len(dst) || u.class(dst[end]) == 0 {
			slices.SortStableFunc(dst[start:end], func(a, b rune) int { return cmp.Compare(u.class(a), u.class(b)) })
			start = end + 1
		}
	}
	return dst
}

// appendOrdered appends text, and decomposes just those letters whose marks are out of canonical order.
// The tables give all others the weights of their decompositions.
func (u *unicodeData) appendOrdered(dst, text []rune) []rune {
	for len(text) > 0 {
		length, ordered := u.firstLetter(text)
		if ordered {
			dst = append(dst, text[:length]...)
		} else {
			dst = u.appendDecomposed(dst, text[:length])
		}
		text = text[length:]
	}
	return dst
}

// firstLetter returns how many characters at the start of text can change places
// in normalization, and whether they can stay as they are.
func (u *unicodeData) firstLetter(text []rune) (length int, ordered bool) {
	ordered = true
	var previous uint8
	for i, r := range text {
		lead, trail := u.outerClasses(r)
		if i > 0 && (lead == 0 || previous == 0) {
			return i, ordered
		}
		isTibetanVowelPair := lead != 0 && lead != trail // Its halves belong to different contexts.
		if lead < previous || isTibetanVowelPair {
			ordered = false
		}
		previous = trail
	}
	return len(text), ordered
}

func isHangulSyllable(r rune) bool { return '가' <= r && r <= '힣' }

// appendJamo appends the two or three letters of a Hangul syllable.
func appendJamo(dst []rune, syllable rune) []rune {
	const firstInitial, firstVowel, beforeFinals, vowels, finals = 0x1100, 0x1161, 0x11A7, 21, 28
	n := syllable - '가'
	dst = append(dst, firstInitial+n/finals/vowels, firstVowel+n/finals%vowels)
	if n%finals > 0 {
		dst = append(dst, beforeFinals+n%finals)
	}
	return dst
}
