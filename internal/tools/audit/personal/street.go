package personal

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// streetList holds the words that end the names of streets in English.
//
//go:embed data/streets.txt
var streetList string

// streetTypeList holds those that begin them in other languages.
//
//go:embed data/street-types.txt
var streetTypeList string

// postalAbbreviations are the US Postal Service's, for words in streetList.
const postalAbbreviations = "aly anx bnd brg byp cres crk cswy ctr cv est expy ext fwy gdns gln grv hbr hl hls " +
	"holw hts jct knl lndg mdw mdws mnr mt mtn pk plz pt rdg riv rnch spg spgs sta tpke trce trl vis vlg vly vw wy xing"

var (
	streetWords = sync.OnceValue(func() wordSet { return newWordSet(streetList, postalAbbreviations) })
	streetTypes = sync.OnceValue(func() wordSet {
		return newWordSet(streetTypeList,
			"place passage cours route square al os plac bulw droga rondo skwer wybrzeze ogrod park wyspa rynek szosa")
	})
)

const (
	// plainStreets mean a street and little else.
	plainStreets lexicon.List = " street st avenue ave av road rd boulevard blvd lane ln drive dr court ct terrace " +
		"ter parkway pkwy highway hwy crescent pl cir sq apt suite box rue allee impasse chemin quai bd calle " +
		"avenida avda carrera paseo camino carretera plaza rua travessa alameda praca rodovia viale corso piazza " +
		"vicolo strada str strasse platz weg gasse vag gata alle ul ulica aleja utca cad caddesi sokak jalan jl marg " +
		"nagar ул улица проспект вул вулиця пров пер переулок пр наб ал аллея пл площадь шоссе бульвар маидан οδοσ " +
		"λεωφ λεωφοροσ namesti trida cesta trg ut korut setany iela gatve bulvaris vei vej mahallesi bulvar kucəsi " +
		"duong pho ถนน ซอย شارع طريق خیابان کوچه پلاک רחוב שדרות "
)

type streetPatterns struct {
	house, spacedHouse, titled, compound, postcode, eastAsian, waymark *regexp.Regexp
}

var streetForms = sync.OnceValue(func() streetPatterns {
	return streetPatterns{
		house:       regexp.MustCompile(`(^|[ ,_#-])(\d{1,5}[A-Za-z]?|s/n\.?)($|[ ,_/|-])`),
		spacedHouse: regexp.MustCompile(`^\d{1,5}[\pL\d/-]*,? \pL|\pL[.,]* (#|No\.?)?\d{1,6}\pL?($|[ ,/-])`),
		titled:      regexp.MustCompile(`^\d{2,5}( \p{Lu}[\pL'-]+){2,3}($|,)`),
		compound: regexp.MustCompile(`..(strasse|str|weg|gasse|platz|allee|damm|straat|laan|gracht|plein|ring|dreef|` +
			`singel|kade|gatan|vagen|vag|grand|granden|allen|backen|gardet|stigen|gaten|bakken|stien|svingen|plassen|` +
			`ringen|tunet|vegen|vei|gata|veien|vej|gade|katu|tie|kuja|polku|rinne|raitti|kaari|linja|dijk|hof|` +
			`steeg|park|weide|hagen|jordet|stranda|skogen)$`),
		postcode: regexp.MustCompile(`, .*(\b[A-Z]{2},? \d{5}\b|\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b|` +
			`\b[A-Z]\d[A-Z] ?\d[A-Z]\d\b)|, \d{4,5}(-\d{3})? \p{Lu}\pL`),
		eastAsian: regexp.MustCompile(`[路街道巷].*\d+[号號]|\d+丁目|[市区町].*\d+-\d+|` +
			`[로길] ?\d+|\d \p{Hangul}[\p{Hangul}\d]+[로길]|\p{Han}\d+[号號]`),
		waymark: regexp.MustCompile(`(?i)\b(highway|hwy|motorway|freeway|interstate|route|exit|junction|` +
			`jct|mile|milepost)[ _-]\d+`),
	}
})

// streetScore is 2 for a plain street address, 1 for text that may be one, and otherwise 0.
func streetScore(text string) int {
	forms := streetForms()
	if forms.eastAsian.MatchString(text) {
		return 2
	}
	w := lexicon.Words(text)
	if len(w) == 0 || !forms.house.MatchString(text) {
		return 0
	}
	// The number of a road, or of a point along it, is no house number.
	if rest := forms.waymark.ReplaceAllString(text, ""); rest != text && !forms.house.MatchString(rest) {
		return 0
	}
	switch {
	case len(w) >= 2 && (slices.ContainsFunc(w, plainStreets.Has) || forms.postcode.MatchString(text)):
		return 2
	case slices.ContainsFunc(w, forms.compound.MatchString), len(w) >= 2 && streetTypes()[w[0]],
		isDigit(text[0]) && slices.ContainsFunc(w[1:], func(word string) bool { return streetWords()[word] }):
		return 1
	}
	return 0
}

func wordsOf(p *part) string { return strings.Join(lexicon.Words(p.text), " ") }

// streets finds street addresses that are only a few ids, or pieces of ids, unless they are of shops and the like.
func (s *subcolumn) streets() []match {
	if s.areOfBodies() {
		return nil
	}
	peers := where(s.parts, func(p *part) bool {
		digits := countDigits(p.compact)
		return (digits > 0 || strings.Contains(p.text, "s/n")) && len(p.compact)-digits >= 4 && !isOpaque(p.text) &&
			!isDate(p.text) &&
			(len(p.text) > len(p.compact) || p.text[len(p.text)-1] >= 0x80 || p.text[0] >= 0x80)
	})
	hits := where(peers, func(p *part) bool { return streetScore(p.text) > 0 })
	needed := 0.6
	if s.things {
		needed = 0.9
	}
	if share(hits, peers) < needed || len(hits) < 5 {
		// Among other text, only a whole address in its usual spelling counts.
		peers = where(peers, func(p *part) bool { return strings.Contains(p.text, " ") })
		hits = where(peers, func(p *part) bool {
			score := streetScore(p.text)
			return score == 2 || score == 1 && len(peers) > 1 && streetForms().titled.MatchString(p.text)
		})
		if share(hits, peers) < 0.5 {
			return nil
		}
	}
	// Codes such as al-lower-12 and DR-dp18-165 differ in little but their numbers.
	isCode := func(p *part) bool { return !strings.Contains(p.text, " ") && p.text[0] < utf8.RuneSelf }
	areCodes := len(hits) >= 5 && isCode(hits[0]) && distinct(hits, wordsOf) < max(3, len(hits)/10)
	if areCodes || calledThings(hits) {
		return nil
	}
	return matchIf(Address, hits, certain-float64(s.depth), "they have a house number and a street")
}

func isStreetWord(word string) bool {
	return plainStreets.Has(word) || streetTypes()[word] || streetWords()[word] ||
		streetForms().compound.MatchString(word)
}
