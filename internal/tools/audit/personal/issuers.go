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
	lookalike func(profile, []*part) bool

	shapeRE, writtenRE *regexp.Regexp
}

// Pieces of patterns.
const (
	mmdd = `(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])`
	ddmm = `(0[1-9]|[12]\d|3[01])(0[1-9]|1[0-2])`

	ibanCountries = `A[DELTZ]|B[AEGHRY]|C[HRYZ]|D[EKO]|E[EGS]|F[IOR]|G[BEILRT]|H[RU]|I[ELQRST]|JO|K[WZ]|` +
		`L[BCITUVY]|M[CDEKRTU]|N[LO]|P[KLST]|QA|R[OSU]|S[ACEIKMTV]|T[LNR]|UA|V[AG]|XK`
	// Cards of 15 digits begin 34 or 37, which keeps out IMEIs (35, 86, 01, 99).
	cardNumbers = `4\d{12}|(3[68]\d|30[0-5])\d{11}|3[47]\d{13}|(2[2-7]|35|[456]\d|8[12])\d{14}|([46]\d|5[06-8])\d{17}`
	vatNumbers  = `ATU\d{8}|BE[01]\d{9}|(DE|EE|EL|GB|PT)\d{9}|(DK|FI|HU|LU|MT|SI)\d{8}|ES[A-Z\d]\d{7}[A-Z\d]|` +
		`FR[A-Z\d]{2}\d{9}|(HR|IT|LV)\d{11}|NL\d{9}B\d\d|(PL|SK)\d{10}|SE\d{10}01|` +
		`IE\d{7}[A-W][A-I]?|(BG|CZ|RO)\d{8,10}|CHE\d{9}(MWST|TVA|IVA)?`
	mbiLetter = `[AC-HJKMNP-RT-Y]`
	mbiEither = `[AC-HJKMNP-RT-Y\d]`

	taxHints lexicon.List = " vendor supplier employer payee contractor merchant company business filer payer " +
		"nonprofit charity org organization organisation "
	healthHints lexicon.List = " provider prescriber physician doctor clinician practitioner beneficiary "
	cardHints   lexicon.List = " payment wallet billing cardholder "
)

// knownFormats lists the formats. Of two that fit a column equally well, the earlier is reported.
var knownFormats = sync.OnceValue(func() (all []format) {
	add := func(kinds Kinds, formats ...format) {
		for _, f := range formats {
			f.kinds, f.shapeRE = kinds, regexp.MustCompile(`^(?:`+f.shape+`)$`)
			if f.written != "" {
				f.writtenRE = regexp.MustCompile(`^(?:` + f.written + `)$`)
			}
			all = append(all, f)
		}
	}
	add(IBAN, format{name: "IBANs", shape: `(` + ibanCountries + `)\d\d[A-Z\d]{11,30}`, valid: validIBAN,
		written: `[A-Za-z]{2}\d\d.*`})
	add(Card, format{name: "payment card numbers", shape: cardNumbers, valid: luhn,
		written: `\d{4}([- ]\d{4,6}){2}([- ]\d{1,4})*`, hints: cardHints, lookalike: areStoreCards})
	add(SSN, format{name: "US Social Security numbers", shape: `\d{9}`, valid: validSSN, beside: validITIN,
		written: `\d{3}[- .]\d\d[- .]\d{4}`, loose: true})
	add(TaxID, []format{
		{name: "US ITINs", shape: `9\d{8}`, valid: validITIN, written: `\d{3}[- .]\d\d[- .]\d{4}`, loose: true},
		{name: "US EINs", shape: `\d{9}`, valid: validEIN, written: `\d\d-\d{7}`, loose: true, hints: taxHints},
		{name: "European VAT numbers", shape: vatNumbers, hints: taxHints, loose: true,
			written: `ATU.*|NL.*B\d\d|CHE.*`},
		{name: "German VAT numbers", shape: `DE\d{9}`, valid: validGermanVAT},
		{name: "French VAT numbers", shape: `FR\d{11}`, valid: validFrenchVAT},
	}...)
	add(GovernmentID, format{name: "Ecuadorian identity numbers", shape: `(0[1-9]|1\d|2[0-4])[0-6]\d{7}`, valid: luhn})
	add(TaxID, []format{
		{name: "Argentine CUITs", shape: `(2[0347]|3[034])\d{9}`, valid: weighted(11, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1),
			written: `\d\d-\d{8}-\d`},
		{name: "Australian tax file numbers", shape: `\d{9}`, valid: weighted(11, 1, 4, 3, 7, 5, 8, 6, 9, 10)},
		{name: "Australian ABNs", shape: `\d{11}`, valid: validABN},
		{name: "Polish NIPs", shape: `\d{10}`, valid: weighted(11, 6, 5, 7, 2, 3, 4, 5, 6, 7, 10)},
		{name: "Russian INNs", shape: `\d{12}`, valid: checkDigit(remainder11, 3, 7, 2, 4, 10, 3, 5, 9, 4, 6, 8)},
		{name: "Greek AFMs", shape: `\d{9}`, valid: checkDigit(remainder11, 256, 128, 64, 32, 16, 8, 4, 2)},
		{name: "Ukrainian tax numbers", shape: `[1-4]\d{9}`,
			valid: checkDigit(remainder11, 10, 5, 7, 9, 4, 6, 10, 5, 7)},
		{name: "UK taxpayer references", shape: `\d{10}`, valid: validUTR},
		{name: "Portuguese NIFs", shape: `[1235689]\d{8}`, valid: checkDigit(complement11, 9, 8, 7, 6, 5, 4, 3, 2)},
		{name: "Italian VAT numbers", shape: `(IT)?\d{7}(0\d\d|100|12[01])\d`, valid: validItalianVAT},
		{name: "Mexican RFCs", shape: `[A-Z]{3,4}\d\d` + mmdd + `[A-Z\d]{3}`, loose: true, hints: taxHints},
		{name: "Indian GSTINs", shape: `[0-3]\d[A-Z]{5}\d{4}[A-Z][A-Z\d]Z[A-Z\d]`, written: `.*`},
	}...)
	add(TaxID|GovernmentID, []format{
		{name: "Indian PANs", shape: `[A-Z]{3}[ABCFGHJLPT][A-Z]\d{4}[A-Z]`},
		{name: "Brazilian CPFs", shape: `\d{11}`, written: `\d{3}\.\d{3}\.\d{3}-\d\d`,
			valid: both(checkDigit(complement11, 10, 9, 8, 7, 6, 5, 4, 3, 2),
				checkDigit(complement11, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2))},
		{name: "Italian fiscal codes", shape: `[A-Z]{6}\d\d[A-EHLMPRST][0-7]\d[A-Z]\d{3}[A-Z]`, written: `.*`},
		{name: "German or Croatian personal numbers", shape: `\d{11}`, valid: mod1110},
	}...)
	add(GovernmentID, []format{
		{name: "UK National Insurance numbers", shape: `[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z]\d{6}[A-D]`,
			written: `\w\w( \d\d){3} \w`},
		{name: "UK driving licences", shape: `[A-Z][A-Z9]{4}\d[0156]\d[0-3]\d\d[A-Z][A-Z9]\d[A-Z]{2}`, written: `.*`},
		{name: "Canadian or Israeli personal numbers", shape: `\d{9}`, valid: luhn},
		{name: "Spanish DNIs or NIEs", shape: `[\dXYZ]\d{7}[A-Z]`, valid: validDNI, written: `.*`},
		{name: "French social security numbers", shape: `[12]\d{14}`, valid: validNIR},
		{name: "Dutch BSNs", shape: `\d{9}`, valid: weighted(11, 9, 8, 7, 6, 5, 4, 3, 2, 10)},
		{name: "Belgian national numbers", shape: `\d{11}`, valid: validBelgian,
			written: `\d\d\.\d\d\.\d\d-\d{3}\.\d\d`},
		{name: "Polish PESELs", shape: `\d{4}[0-3]\d{6}`, valid: weighted(10, 1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1)},
		{name: "Swedish personal numbers", shape: `(19|20)?\d\d` + mmdd + `\d{4}`, written: `\d{6,8}[-+]\d{4}`,
			valid: validSwedish},
		{name: "Norwegian birth numbers", shape: `[0-7]\d[01]\d{8}`,
			valid: weighted(11, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1)},
		{name: "Danish CPR numbers", shape: ddmm + `\d{6}`, written: `\d{6}-\d{4}`, loose: true},
		{name: "Finnish identity codes", shape: ddmm + `\d\d[A-FU-Y]?\d{3}[A-Z\d]`, valid: validHETU},
		{name: "Czech or Slovak birth numbers", shape: `\d\d[0156]\d[0-3]\d{5}`,
			valid: weighted(11, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1)},
		{name: "Swiss AHV numbers", shape: `756\d{10}`, valid: HasBarCodeCheck, written: `756\.\d{4}\.\d{4}\.\d\d`,
			loose: true},
		{name: "Irish PPS numbers", shape: `\d{7}[A-W][A-IW]?`, valid: validPPS},
		{name: "Romanian CNPs", shape: `[1-8]\d\d` + mmdd + `\d{6}`,
			valid: checkDigit("01234567891", 2, 7, 9, 1, 4, 6, 3, 5, 8, 2, 7, 9)},
		{name: "Estonian or Lithuanian personal codes", shape: `[1-6]\d\d` + mmdd + `\d{4}`, valid: validBaltic},
		{name: "Bulgarian EGNs", shape: `\d\d[0-5]\d[0-3]\d{5}`,
			valid: checkDigit(remainder11, 2, 4, 8, 5, 10, 9, 7, 3, 6)},
		{name: "Yugoslav master citizen numbers", shape: ddmm + `[09]\d{8}`,
			valid: weighted(11, 7, 6, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1)},
		{name: "Greek AMKAs", shape: ddmm + `\d{7}`, valid: luhn},
		{name: "Austrian social insurance numbers", shape: `\d{4}` + ddmm + `\d\d`,
			valid: weighted(11, 3, 7, 9, 10, 5, 8, 4, 2, 1, 6)},
		{name: "German pension numbers", shape: `\d\d` + ddmm + `\d\d[A-Z]\d{3}`},
		{name: "Japanese individual numbers", shape: `\d{12}`,
			valid: checkDigit(complement11, 6, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2)},
		{name: "Indonesian NIKs", shape: `[1-9]\d{5}[0-7]\d(0[1-9]|1[0-2])\d\d0\d{3}`},
		{name: "Egyptian national numbers", shape: `[23]\d\d` + mmdd + `[0-3]\d{6}`, loose: true},
		{name: "Turkish identity numbers", shape: `[1-9]\d{10}`,
			valid: both(checkDigit(remainder10, 7, 9, 7, 9, 7, 9, 7, 9, 7),
				checkDigit(remainder10, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1))},
		{name: "Russian SNILS numbers", shape: `\d{11}`, valid: validSNILS, written: `(\d{3}-){2}\d{3}[- ]\d\d`},
		{name: "South African identity numbers", shape: `\d\d` + mmdd + `\d{4}[01]\d\d`, valid: luhn},
		{name: "Indian Aadhaar numbers", shape: `[2-9]\d{11}`, valid: verhoeff},
		{name: "Pakistani CNICs", shape: `[1-7]\d{12}`, written: `\d{5}-\d{7}-\d`, loose: true},
		{name: "Emirates IDs", shape: `784(19|20)\d{10}`, written: `784-.*`, loose: true},
		{name: "Chinese resident numbers", shape: `[1-8]\d{5}(19|20)\d\d` + mmdd + `\d{3}[\dX]`, written: `.*`,
			valid: checkDigit("10X98765432", 7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2)},
		{name: "Korean resident numbers", shape: `\d\d` + mmdd + `[1-8]\d{6}`, written: `\d{6}-[1-4]\d{6}`,
			loose: true},
		{name: "Malaysian identity numbers", shape: `\d\d` + mmdd + `\d{6}`, written: `\d{6}-\d\d-\d{4}`, loose: true},
		{name: "Singaporean NRICs", shape: `[STFG]\d{7}[A-Z]`, valid: validNRIC, written: `.*`},
		{name: "Hong Kong identity numbers", shape: `[A-Z]{1,2}\d{6}[\dA]`, written: `\w+\([\dA]\)`, hintOnly: true},
		{name: "Thai identity numbers", shape: `[1-8]\d{12}`,
			valid: checkDigit("10987654321", 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2)},
		{name: "Mexican CURPs", shape: `[A-Z]{4}\d\d` + mmdd + `[HMX][A-Z]{5}[A-Z\d]\d`, written: `.*`},
		{name: "Chilean RUTs", shape: `\d{7,8}[\dK]`, valid: validRUT, written: `\d\d?\.\d{3}\.\d{3}-\w`},
		{name: "Taiwanese identity numbers", shape: `[A-Z][1289]\d{8}`, valid: validTaiwanese},
		{name: "Dominican identity numbers", shape: `([01]\d\d|22\d|402)\d{8}`, valid: luhn, written: `\d{3}-\d{7}-\d`,
			loose: true},
		{name: "Guatemalan CUIs", shape: `\d{9}(0[1-9]|1\d|2[0-2])[0-3]\d`,
			valid: weighted(11, 2, 3, 4, 5, 6, 7, 8, 9, 10)},
		{name: "Icelandic identity numbers", shape: ddmm + `\d{5}[09]`, valid: weighted(11, 3, 2, 7, 6, 5, 4, 3, 2, 1),
			written: `\d{6}-\d{4}`},
		{name: "Latvian personal codes", shape: ddmm + `\d\d[0-2]\d{4}`,
			valid: checkDigit("12345678900", 10, 5, 8, 4, 2, 1, 6, 3, 7, 9)},
		{name: "passport or licence numbers",
			shape: `[A-Z]{0,2}\d{6,14}[A-Z]?|\d\d[A-Z]{2}\d{5}|[CFGHJK][CFGHJ-NPRTV-Z\d]{8}`, hintOnly: true,
			hints: " traveler traveller visa bordercrossing immigration motorist driver licence license "},
	}...)
	add(MedicalID, []format{
		{name: "US NPIs", shape: `[12]\d{9}`, valid: validNPI, hints: healthHints},
		{name: "NHS numbers", shape: `\d{10}`, valid: weighted(11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1), lookalike: areISBNs},
		{name: "US Medicare identifiers", shape: `[1-9](` + mbiLetter + mbiEither + `\d){2}` + mbiLetter + `{2}\d\d`,
			written: `.*`},
		{name: "US DEA numbers", shape: `[A-HJ-MPRSTUX][A-Z9]\d{7}`, valid: validDEA, hints: healthHints},
		{name: "Australian Medicare numbers", shape: `[2-6]\d{9,10}`,
			valid: checkDigit(remainder10, 1, 3, 7, 9, 1, 3, 7, 9)},
		{name: "German health insurance numbers", shape: `[A-Z]\d{9}`, valid: validKVNR},
		{name: "medical record numbers", shape: `[A-Z]{0,3}\d{6,12}`, hintOnly: true},
	}...)
	return all
})

func (f *format) accepts(compact string) bool {
	return f.shapeRE.MatchString(compact) && (f.valid == nil || f.valid(compact))
}
