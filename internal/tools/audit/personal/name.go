package personal

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// The lists come from Faker (see NOTICE), but for the "more" ones, which add
// common names that it lacks, above all romanised ones.
var (
	//go:embed data/given.txt
	givenList string
	//go:embed data/more-given.txt
	moreGivenList string
	//go:embed data/family.txt
	familyList string
	//go:embed data/more-family.txt
	moreFamilyList string
)

type wordSet map[string]bool

func newWordSet(lists ...string) wordSet {
	set := wordSet{}
	umlauts := strings.NewReplacer("ä", "ae", "ö", "oe", "ü", "ue")
	for _, list := range lists {
		for word := range strings.FieldsSeq(list) {
			set[lexicon.Fold(word)] = true
			if spelled := umlauts.Replace(word); spelled != word {
				set[lexicon.Fold(spelled)] = true
			}
		}
	}
	return set
}

var (
	givenNames  = sync.OnceValue(func() wordSet { return newWordSet(givenList, moreGivenList) })
	familyNames = sync.OnceValue(func() wordSet { return newWordSet(familyList, moreFamilyList) })
)

const (
	titles lexicon.List = " mr mrs ms miss mx dr prof sir hon rev master herr frau sr sra srta mme mlle dott ing lic " +
		"capt sgt dra shri smt jr ii iii iv md mp phd dds dvm श्री डा "
	particles lexicon.List = " van von der den de del della di da das dos do du la le bin binti al el ter ten mc mac "

	// legalForms end the names of firms, in capitals. Some are people's names in lower case.
	legalForms lexicon.List = " sa sl sas sarl snc scs sca scop sem gie eurl ei spa srl lda ltda eireli scr bv nv " +
		"vof ab as asa aps oy ug ohg "

	// notNames are words that make a person's name into a place's or a body's.
	notNames lexicon.List = " and sons und inc llc ltd llp plc gmbh ag kg co corp corporation company group holdings " +
		"partners hermanos hijos asociados filhos figli freres gruppe groupe grupo gruppo associates industries " +
		"systems solutions services technologies labs foods logistics motors bank capital consulting media studio " +
		"studios brothers bros foundation institute university college school academy hospital clinic center centre " +
		"museum library airport station stadium hotel cafe bar restaurant north south east west new old upper port " +
		"fort lake mount saint st san santa sao los las city town county beach springs falls heights valley river " +
		"creek bay island harbor bridge tunnel street avenue road drive award prize memorial the of for with "
)

// A personName is a text read as a name.
type personName struct {
	*part
	words    []string // without titles and particles
	style    string   // its case and separators
	hasTitle bool
}

// newPersonName reads text, which is what may be a name in the part.
func newPersonName(p *part, text string) personName {
	n := personName{part: p, words: lexicon.Words(text)}
	if len(n.words) > 2 {
		n.hasTitle = slices.ContainsFunc(n.words, titles.Has)
		n.words = slices.DeleteFunc(n.words, func(word string) bool { return titles.Has(word) || particles.Has(word) })
	}
	return n
}

func readName(p *part) (personName, bool) {
	pieces := strings.Split(p.text, " ")
	for i, piece := range pieces {
		word := strings.TrimRight(piece, "0123456789")
		if len(piece)-len(word) <= 4 && (word != "" || i == len(pieces)-1) {
			pieces[i] = word // jane.doe42
		}
	}
	text := strings.Join(pieces, " ")
	if len(text) > 64 || strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M) && !strings.ContainsRune(" .,_-'’+^|:/#·　&", r)
	}) {
		return personName{}, false
	}
	n := newPersonName(p, text)
	if i := strings.IndexAny(text, " ._-+^|:/#"); i >= 0 {
		n.style = text[i : i+1]
	}
	if strings.Contains(text, " ") {
		n.style = " "
	}
	if text == strings.ToLower(text) {
		n.style += "lower"
	}
	return n, len(n.words) >= 1 && len(n.words) <= 6
}

// score says how well the words fit a name with the given name first or last: 1
// if both names are known, less if one is, and 0 if none is.
func (n personName) score(givenFirst bool) float64 {
	if len(n.words) == 1 {
		return joinedScore(n.words[0])
	}
	if n.namesBody() {
		return 0
	}
	given, rest := n.words[0], n.words[1:]
	if last := len(n.words) - 1; !givenFirst {
		if last > 1 && !givenNames()[n.words[last]] { // An initial or a patronymic: Doe, Jane Q
			last--
		}
		given, rest = n.words[last], n.words[:last]
	}
	knownGiven := givenNames()[given]
	knownFamily := slices.ContainsFunc(rest, func(w string) bool {
		return len(w) > 1 && familyNames()[w] || hasFamilyEnding(w)
	})
	switch {
	case knownGiven && knownFamily:
		return 1
	case knownFamily && len(given) == 1:
		return 0.8
	case knownGiven:
		return 0.55
	case knownFamily:
		return 0.3
	}
	return 0
}

// namesBody reports whether the name is that of a place, a firm or the like.
func (n personName) namesBody() bool {
	return namesFirm(n.text) || slices.ContainsFunc(n.words, notNames.Has)
}

// namesFirm reports whether text joins partners, or ends in a legal form such as SARL or S.A.
func namesFirm(text string) bool {
	joints := [...]string{"&", " - ", " y ", " e ", " et ", " en ", " och ", " og "}
	if slices.ContainsFunc(joints[:], func(joint string) bool { return strings.Contains(text, joint) }) {
		return true
	}
	last := strings.ReplaceAll(text[strings.LastIndexByte(text, ' ')+1:], ".", "")
	return last == strings.ToUpper(last) && text != strings.ToUpper(text) && legalForms.Has(strings.ToLower(last))
}

func hasFamilyEnding(word string) bool {
	endings := [...]string{"sson", "ssen", "ski", "ska", "sky", "wicz", "czyk", "enko", "ov", "ova", "ev", "eva", "vic",
		"escu", "oglu", "poulos", "akis", "shvili", "dze", "yan", "nen", "mann", "stein", "berg", "dottir", "ez", "ini",
		"elli", "etti", "ucci", "ов", "ова", "ев", "ева", "ин", "скии", "ская", "енко", "чук", "вич", "вна"}
	return utf8.RuneCountInString(word) >= 6 &&
		slices.ContainsFunc(endings[:], func(e string) bool { return strings.HasSuffix(word, e) })
}

// isListedName reports whether text is several words that begin with a known given name, or are both known names.
func isListedName(text string) bool {
	n, ok := readName(&part{leaf: leaf{text: text}})
	return ok && len(n.words) > 1 && (n.score(true) > 0.5 || n.score(false) == 1)
}

// isLoneName reports whether a word is a given or a family name by itself.
func isLoneName(word string) bool {
	return len(word) > 2 && (familyNames()[word] || givenNames()[word]) || hasFamilyEnding(word)
}

// joinedScore is score for a name without separators: janedoe, jdoe, janed, 王小明.
func joinedScore(word string) (best float64) {
	runes := []rune(word)
	ideographic := unicode.In(runes[0], unicode.Han, unicode.Hangul)
	if !ideographic && (familyNames()[word] || givenNames()[word]) { // Johnson is one name.
		return 0
	}
	for i := 1; i < len(runes); i++ {
		head, tail := string(runes[:i]), string(runes[i:])
		switch {
		case ideographic && familyNames()[head] && len(runes)-i <= 3 && !strings.ContainsAny(tail, "市省县県区區町村州시군구"):
			return 1
		case i >= 3 && len(runes)-i >= 3 &&
			(givenNames()[head] && familyNames()[tail] || familyNames()[head] && givenNames()[tail]):
			return 1
		case len(runes) >= 5 && (i == 1 && familyNames()[tail] || i == len(runes)-1 && givenNames()[head]):
			best = 0.8
		}
	}
	return best
}

// names finds the names that the lists know, where they are only a few ids, or pieces of ids.
// Texts that are written in one style are judged together.
func (s *subcolumn) names() (matches []match) {
	if s.places && (s.depth > 0 || !s.titled) { // The id is then the name of the place.
		return nil
	}
	var styles []string
	byStyle := map[string][]personName{}
	for _, p := range s.parts {
		if n, ok := readName(p); ok && (!s.machines || n.style == " ") { // Hosts are named after anyone.
			if byStyle[n.style] == nil {
				styles = append(styles, n.style)
			}
			byStyle[n.style] = append(byStyle[n.style], n)
		}
	}
	for _, style := range styles {
		matches = append(matches, s.listedNames(byStyle[style])...)
	}
	return matches
}

func (s *subcolumn) listedNames(group []personName) []match {
	// Many words are also someone's name, so it takes a column of them, in a collection of people.
	takesLoneNames := len(group) >= 5 && 2*len(group) > s.rows && s.people
	var first, last float64
	var hits []*part
	firstWords, lastWords := map[string]bool{}, map[string]bool{}
	for _, n := range group {
		a, b := n.score(true), n.score(false)
		if len(n.words) == 1 && takesLoneNames && isLoneName(n.words[0]) {
			a, b = 1, 1
		}
		if max(a, b) == 1 { // Some columns mix the two orders.
			a, b = max(a, 0.8), max(b, 0.8)
		}
		first, last = first+a, last+b
		// Among many, the names that no list knows are names too.
		if max(a, b) > 0 || 2*len(group) > len(s.parts) {
			hits = append(hits, n.part)
		}
		firstWords[n.words[0]], lastWords[n.words[len(n.words)-1]] = true, true
	}
	isStray := len(group) < s.rows && (len(group) < 2 && !s.people || s.depth > 0 && len(group) < 3)
	varied := min(len(firstWords), len(lastWords)) >= min((len(group)+7)/5, 12)
	if max(first, last)/float64(len(group)) < s.neededForNames(len(group)) || isStray || !varied || calledThings(hits) {
		return nil
	}
	return matchIf(Name, hits, written-float64(s.depth), "they are made of known given and family names")
}

// neededForNames returns the mean score at which a group of a size counts as names.
func (s *subcolumn) neededForNames(size int) float64 {
	switch {
	case size < 10 && size < s.rows, s.places: // A few among many must be plain cases.
		return 0.85
	case s.people:
		return 0.45
	case s.machines, s.things:
		return 0.7
	}
	return 0.5
}
