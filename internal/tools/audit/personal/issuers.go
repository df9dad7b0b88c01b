package personal

import (
	"regexp"
	"sync"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// A format is one issuer's way of making identifiers.
type format struct {
	kinds Kinds
	name  string
	shape string            // a pattern for the letters and digits
	valid func(string) bool // the issuing rules that a pattern cannot say; may be nil
	// written is a pattern for the whole text, punctuated as little else is.
	written string
	// hints are words in the name of a collection that make the format likely.
	hints lexicon.List
	// loose rules are met by too many other values to be believed without a hint,
	// or without people as the collection's subject.
	loose bool
	// hintOnly marks a format with no rules to speak of.
	hintOnly bool
	// beside accepts other values that share a column with the format's; may be nil.
	beside func(string) bool
	// lookalike reports whether a column is something else with the same check; may be nil.
	lookalike func(setting, []*part) bool

	shapeRE, writtenRE *regexp.Regexp
}

// Pieces of patterns.
const (
	mmdd = `(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])`
	ddmm = `(0[1-9]|[12]\d|3[01])(0[1-9]|1[0-2])`

	ibanCountries = `A[DELTZ]|B[AEGHRY]|C[HRYZ]|D[EKO]|E[EGS]|F[IOR]|G[BEILRT]|H[RU]|I[ELQRST]|JO|K[WZ]|L[BCITUVY]|` +
		`M[CDEKRTU]|N[LO]|P[KLST]|QA|R[OSU]|S[ACEIKMTV]|T[LNR]|UA|V[AG]|XK`
	// Cards of 15 digits begin 34 or 37, which keeps out IMEIs (35, 86, 01, 99).
	cardNumbers = `4\d{12}|(3[68]\d|30[0-5])\d{11}|3[47]\d{13}|(2[2-7]|35|4\d|5\d|6\d|8[12])\d{14}|(4\d|5[06-8]|6\d)\d{17}`
	vatNumbers  = `ATU\d{8}|BE[01]\d{9}|(DE|EE|EL|GB|PT)\d{9}|(DK|FI|HU|LU|MT|SI)\d{8}|ES[A-Z\d]\d{7}[A-Z\d]|FR[A-Z\d]{2}\d{9}|` +
		`(HR|IT|LV)\d{11}|NL\d{9}B\d\d|(PL|SK)\d{10}|SE\d{10}01|IE\d{7}[A-W][A-I]?|(BG|CZ|RO)\d{8,10}|CHE\d{9}(MWST|TVA|IVA)?`
	mbiLetter = `[AC-HJKMNP-RT-Y]`
	mbiEither = `[AC-HJKMNP-RT-Y\d]`

	taxHints    lexicon.List = " vendor supplier employer payee contractor merchant company business filer payer nonprofit charity org organization organisation "
	healthHints lexicon.List = " provider prescriber physician doctor clinician practitioner beneficiary "
	cardHints   lexicon.List = " payment wallet billing cardholder "
)

var knownFormats = sync.OnceValue(func() []format {
	formats := []format{
		{kinds: IBAN, name: "IBANs", shape: `(` + ibanCountries + `)\d\d[A-Z\d]{11,30}`, valid: validIBAN, written: `[A-Za-z]{2}\d\d.*`},
		{kinds: Card, name: "payment card numbers", shape: cardNumbers, valid: luhn, written: `\d{4}([- ]\d{4,6}){2}([- ]\d{1,4})*`, hints: cardHints, lookalike: areStoreCards},

		{kinds: SSN, name: "US Social Security numbers", shape: `\d{9}`, valid: validSSN, beside: validITIN, written: `\d{3}[- .]\d\d[- .]\d{4}`, loose: true},
		{kinds: TaxID, name: "US ITINs", shape: `9\d{8}`, valid: validITIN, written: `\d{3}[- .]\d\d[- .]\d{4}`, loose: true},
		{kinds: TaxID, name: "US EINs", shape: `\d{9}`, valid: validEIN, written: `\d\d-\d{7}`, loose: true, hints: taxHints},
		{kinds: TaxID, name: "European VAT numbers", shape: vatNumbers, hints: taxHints, loose: true, written: `ATU.*|NL.*B\d\d|CHE.*`},
		{kinds: TaxID, name: "German VAT numbers", shape: `DE\d{9}`, valid: func(s string) bool { return mod1110(s[2:]) }},
		{kinds: TaxID, name: "French VAT numbers", shape: `FR\d{11}`, valid: func(s string) bool { return (12+3*mod97(s[4:]))%97 == number(s[2:4]) }},
		{kinds: GovernmentID, name: "Ecuadorian identity numbers", shape: `(0[1-9]|1\d|2[0-4])[0-6]\d{7}`, valid: luhn},
		{kinds: TaxID, name: "Brazilian CNPJs", shape: `\d{14}`, valid: validCNPJ, written: `\d\d\.\d{3}\.\d{3}/\d{4}-\d\d`},
		{kinds: TaxID, name: "Argentine CUITs", shape: `(2[0347]|3[034])\d{9}`, valid: weighted(11, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1), written: `\d\d-\d{8}-\d`},
		{kinds: TaxID, name: "Australian tax file numbers", shape: `\d{9}`, valid: weighted(11, 1, 4, 3, 7, 5, 8, 6, 9, 10)},
		{kinds: TaxID, name: "Australian ABNs", shape: `\d{11}`, valid: validABN},
		{kinds: TaxID, name: "Polish NIPs", shape: `\d{10}`, valid: weighted(11, 6, 5, 7, 2, 3, 4, 5, 6, 7, 10)},
		{kinds: TaxID, name: "Russian INNs", shape: `\d{12}`, valid: func(s string) bool { return weigh(s, 3, 7, 2, 4, 10, 3, 5, 9, 4, 6, 8)%11%10 == digit(s, 11) }},
		{kinds: TaxID, name: "Greek AFMs", shape: `\d{9}`, valid: func(s string) bool { return weigh(s, 256, 128, 64, 32, 16, 8, 4, 2)%11%10 == digit(s, 8) }},
		{kinds: TaxID, name: "Ukrainian tax numbers", shape: `[1-4]\d{9}`, valid: func(s string) bool { return weigh(s, 10, 5, 7, 9, 4, 6, 10, 5, 7)%11%10 == digit(s, 9) }},
		{kinds: TaxID, name: "UK taxpayer references", shape: `\d{10}`, valid: func(s string) bool { return "21987654321"[weigh(s[1:], 6, 7, 8, 9, 10, 5, 4, 3, 2)%11] == s[0] }},
		{kinds: TaxID, name: "Portuguese NIFs", shape: `[1235689]\d{8}`, valid: validNIFPT},
		{kinds: TaxID, name: "Italian VAT numbers", shape: `(IT)?\d{7}(0\d\d|100|12[01])\d`, valid: func(s string) bool { return luhn(digitsOf(s)) }},
		{kinds: TaxID, name: "Mexican RFCs", shape: `[A-Z]{3,4}\d\d` + mmdd + `[A-Z\d]{3}`, loose: true, hints: taxHints},
		{kinds: TaxID, name: "Indian GSTINs", shape: `[0-3]\d[A-Z]{5}\d{4}[A-Z][A-Z\d]Z[A-Z\d]`, written: `.*`},
		{kinds: TaxID | GovernmentID, name: "Indian PANs", shape: `[A-Z]{3}[ABCFGHJLPT][A-Z]\d{4}[A-Z]`},
		{kinds: TaxID | GovernmentID, name: "Brazilian CPFs", shape: `\d{11}`, valid: validCPF, written: `\d{3}\.\d{3}\.\d{3}-\d\d`},
		{kinds: TaxID | GovernmentID, name: "Italian fiscal codes", shape: `[A-Z]{6}\d\d[A-EHLMPRST][0-7]\d[A-Z]\d{3}[A-Z]`, written: `.*`},
		{kinds: TaxID | GovernmentID, name: "German or Croatian personal numbers", shape: `\d{11}`, valid: mod1110},

		{kinds: GovernmentID, name: "UK National Insurance numbers", shape: `[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z]\d{6}[A-D]`, written: `\w\w( \d\d){3} \w`},
		{kinds: GovernmentID, name: "UK driving licences", shape: `[A-Z][A-Z9]{4}\d[0156]\d[0-3]\d\d[A-Z][A-Z9]\d[A-Z]{2}`, written: `.*`},
		{kinds: GovernmentID, name: "Canadian or Israeli personal numbers", shape: `\d{9}`, valid: luhn},
		{kinds: GovernmentID, name: "Spanish DNIs or NIEs", shape: `[\dXYZ]\d{7}[A-Z]`, valid: validDNI, written: `.*`},
		{kinds: GovernmentID, name: "French social security numbers", shape: `[12]\d{14}`, valid: validNIR},
		{kinds: GovernmentID, name: "Dutch BSNs", shape: `\d{9}`, valid: weighted(11, 9, 8, 7, 6, 5, 4, 3, 2, 10)},
		{kinds: GovernmentID, name: "Belgian national numbers", shape: `\d{11}`, valid: validBelgian, written: `\d\d\.\d\d\.\d\d-\d{3}\.\d\d`},
		{kinds: GovernmentID, name: "Polish PESELs", shape: `\d{4}[0-3]\d{6}`, valid: weighted(10, 1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1)},
		{kinds: GovernmentID, name: "Swedish personal numbers", shape: `(19|20)?\d\d` + mmdd + `\d{4}`, written: `\d{6,8}[-+]\d{4}`, valid: func(s string) bool { return luhn(s[len(s)-10:]) }},
		{kinds: GovernmentID, name: "Norwegian birth numbers", shape: `[0-7]\d[01]\d{8}`, valid: weighted(11, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1)},
		{kinds: GovernmentID, name: "Danish CPR numbers", shape: ddmm + `\d{6}`, written: `\d{6}-\d{4}`, loose: true},
		{kinds: GovernmentID, name: "Finnish identity codes", shape: ddmm + `\d\d[A-FU-Y]?\d{3}[A-Z\d]`, valid: validHETU},
		{kinds: GovernmentID, name: "Czech or Slovak birth numbers", shape: `\d\d[0156]\d[0-3]\d{5}`, valid: func(s string) bool { return weigh(s, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1)%11 == 0 }},
		{kinds: GovernmentID, name: "Swiss AHV numbers", shape: `756\d{10}`, valid: HasBarCodeCheck, written: `756\.\d{4}\.\d{4}\.\d\d`, loose: true},
		{kinds: GovernmentID, name: "Irish PPS numbers", shape: `\d{7}[A-W][A-IW]?`, valid: validPPS},
		{kinds: GovernmentID, name: "Romanian CNPs", shape: `[1-8]\d\d` + mmdd + `\d{6}`, valid: validCNP},
		{kinds: GovernmentID, name: "Estonian or Lithuanian personal codes", shape: `[1-6]\d\d` + mmdd + `\d{4}`, valid: validBaltic},
		{kinds: GovernmentID, name: "Bulgarian EGNs", shape: `\d\d[0-5]\d[0-3]\d{5}`, valid: validEGN},
		{kinds: GovernmentID, name: "Yugoslav master citizen numbers", shape: ddmm + `[09]\d{8}`, valid: weighted(11, 7, 6, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1)},
		{kinds: GovernmentID, name: "Greek AMKAs", shape: ddmm + `\d{7}`, valid: luhn},
		{kinds: GovernmentID, name: "Austrian social insurance numbers", shape: `\d{4}` + ddmm + `\d\d`, valid: weighted(11, 3, 7, 9, 10, 5, 8, 4, 2, 1, 6)},
		{kinds: GovernmentID, name: "German pension numbers", shape: `\d\d` + ddmm + `\d\d[A-Z]\d{3}`},
		{kinds: GovernmentID, name: "Japanese individual numbers", shape: `\d{12}`, valid: func(s string) bool { return checkMod11(s, 6, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2) }},
		{kinds: GovernmentID, name: "Indonesian NIKs", shape: `[1-9]\d{5}[0-7]\d(0[1-9]|1[0-2])\d\d0\d{3}`},
		{kinds: GovernmentID, name: "Egyptian national numbers", shape: `[23]\d\d` + mmdd + `[0-3]\d{6}`, loose: true},
		{kinds: GovernmentID, name: "Turkish identity numbers", shape: `[1-9]\d{10}`, valid: validTCKN},
		{kinds: GovernmentID, name: "Russian SNILS numbers", shape: `\d{11}`, valid: validSNILS, written: `(\d{3}-){2}\d{3}[- ]\d\d`},
		{kinds: GovernmentID, name: "South African identity numbers", shape: `\d\d` + mmdd + `\d{4}[01]\d\d`, valid: luhn},
		{kinds: GovernmentID, name: "Indian Aadhaar numbers", shape: `[2-9]\d{11}`, valid: verhoeff},
		{kinds: GovernmentID, name: "Pakistani CNICs", shape: `[1-7]\d{12}`, written: `\d{5}-\d{7}-\d`, loose: true},
		{kinds: GovernmentID, name: "Emirates IDs", shape: `784(19|20)\d{10}`, written: `784-.*`, loose: true},
		{kinds: GovernmentID, name: "Chinese resident numbers", shape: `[1-8]\d{5}(19|20)\d\d` + mmdd + `\d{3}[\dX]`, valid: validChinese, written: `.*`},
		{kinds: GovernmentID, name: "Korean resident numbers", shape: `\d\d` + mmdd + `[1-8]\d{6}`, written: `\d{6}-[1-4]\d{6}`, loose: true},
		{kinds: GovernmentID, name: "Malaysian identity numbers", shape: `\d\d` + mmdd + `\d{6}`, written: `\d{6}-\d\d-\d{4}`, loose: true},
		{kinds: GovernmentID, name: "Singaporean NRICs", shape: `[STFG]\d{7}[A-Z]`, valid: validNRIC, written: `.*`},
		{kinds: GovernmentID, name: "Hong Kong identity numbers", shape: `[A-Z]{1,2}\d{6}[\dA]`, written: `\w+\([\dA]\)`, hintOnly: true},
		{kinds: GovernmentID, name: "Thai identity numbers", shape: `[1-8]\d{12}`, valid: validThai},
		{kinds: GovernmentID, name: "Mexican CURPs", shape: `[A-Z]{4}\d\d` + mmdd + `[HMX][A-Z]{5}[A-Z\d]\d`, written: `.*`},
		{kinds: GovernmentID, name: "Chilean RUTs", shape: `\d{7,8}[\dK]`, valid: validRUT, written: `\d\d?\.\d{3}\.\d{3}-\w`},
		{kinds: GovernmentID, name: "Taiwanese identity numbers", shape: `[A-Z][1289]\d{8}`, valid: validTaiwanese},
		{kinds: GovernmentID, name: "Dominican identity numbers", shape: `([01]\d\d|22\d|402)\d{8}`, valid: luhn, written: `\d{3}-\d{7}-\d`, loose: true},
		{kinds: GovernmentID, name: "Guatemalan CUIs", shape: `\d{9}(0[1-9]|1\d|2[0-2])[0-3]\d`, valid: weighted(11, 2, 3, 4, 5, 6, 7, 8, 9, 10)},
		{kinds: GovernmentID, name: "Icelandic identity numbers", shape: ddmm + `\d{5}[09]`, valid: weighted(11, 3, 2, 7, 6, 5, 4, 3, 2, 1), written: `\d{6}-\d{4}`},
		{kinds: GovernmentID, name: "Latvian personal codes", shape: ddmm + `\d\d[0-2]\d{4}`, valid: validLatvian},
		{
			kinds: GovernmentID, name: "passport or licence numbers", shape: `[A-Z]{0,2}\d{6,14}[A-Z]?|\d\d[A-Z]{2}\d{5}|[CFGHJK][CFGHJ-NPRTV-Z\d]{8}`,
			hintOnly: true, hints: " traveler traveller visa bordercrossing immigration motorist driver licence license ",
		},

		{kinds: MedicalID, name: "US NPIs", shape: `[12]\d{9}`, valid: validNPI, hints: healthHints},
		{kinds: MedicalID, name: "NHS numbers", shape: `\d{10}`, valid: weighted(11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1), lookalike: areISBNs},
		{kinds: MedicalID, name: "US Medicare identifiers", shape: `[1-9]` + mbiLetter + mbiEither + `\d` + mbiLetter + mbiEither + `\d` + mbiLetter + mbiLetter + `\d\d`, written: `.*`},
		{kinds: MedicalID, name: "US DEA numbers", shape: `[A-HJ-MPRSTUX][A-Z9]\d{7}`, valid: validDEA, hints: healthHints},
		{kinds: MedicalID, name: "Australian Medicare numbers", shape: `[2-6]\d{9,10}`, valid: validMedicareAU},
		{kinds: MedicalID, name: "German health insurance numbers", shape: `[A-Z]\d{9}`, valid: validKVNR},
		{kinds: MedicalID, name: "medical record numbers", shape: `[A-Z]{0,3}\d{6,12}`, hintOnly: true},
	}
	for i := range formats {
		f := &formats[i]
		f.shapeRE = regexp.MustCompile(`^(?:` + f.shape + `)$`)
		if f.written != "" {
			f.writtenRE = regexp.MustCompile(`^(?:` + f.written + `)$`)
		}
	}
	return formats
})

func (f *format) accepts(compact string) bool {
	return f.shapeRE.MatchString(compact) && (f.valid == nil || f.valid(compact))
}
