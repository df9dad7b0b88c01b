package personal

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// A label is a name that the data gives to a part.
type label struct {
	source string // "their prefix", for evidence
	kinds  Kinds  // what it says the part is
	thing  bool   // it says that the part identifies no person
	body   bool   // it names a company or the like, which has a tax number
	words  []string
}

const (
	byPrefix     = "their prefix"
	byEqualField = "an equal field"
)

// What fields, keys and prefixes are called, by kind. The first match wins.
var labelWords = [...]struct {
	kinds Kinds
	words lexicon.List
}{
	{IP, " ip ipv ipaddress ipaddr remoteaddr remoteaddress clientaddr clientaddress "},
	{Email, " email mail emailaddress mailaddress correo courriel "},
	{0, " macaddress walletaddress contractaddress memoryaddress baseaddress sku placeofbirth cityofbirth " +
		"countryofbirth "},
	{SSN, " ssn social socialsecurity socsec "},
	{TaxID | GovernmentID, " cpf cpfcnpj codicefiscale fiscalcode steuerid steueridentifikationsnummer "},
	{TaxID, " tax taxpayer tin itin ein fein vat vatin vatreg ustid ustidnr tva iva nif nip rfc cuit cuil utr " +
		"tfn abn gstin fiscal fiscale steuer steuernummer inn npwp krapin irdnumber vkn afm ruc nit " +
		"employeridentification taxidentification taxreference taxfile "},
	{MedicalID, " mrn medicalrecord medrec patient chart npi nhs mbi hicn medicare medicaid dea healthcard " +
		"healthinsurance healthplan insurancemember hospitalnumber uhid chi healthnumber healthid medicalnumber " +
		"hospitalno emr ehr nhsnumber amka abha cartevitale ramq ohip phn nhi ihi kvnr versichertennummer " +
		"krankenversichertennummer ipp cns "},
	{GovernmentID, " passport pasaporte passeport passaporte passaporto paspoort paszport reisepass passnummer " +
		"traveldocument identitydocument iddocument identitynumber residencepermit aliennumber greencard " +
		"fuhrerschein permisdeconduire rijbewijs cnh iqama driverlicense driverslicense driverlicence driverslicence " +
		"drivinglicence drivinglicense licensenumber licencenumber licenseno licenceno licensenum dl dln national " +
		"nationalinsurance nationalidentity nationalidentification nino nin ninumber sin socialinsurance aadhaar " +
		"aadhar dni nie curp pesel bsn personnummer fodselsnummer cpr hetu henkilotunnus nric hkid rut cedula tckn " +
		"tckimlik kimlik nir insee ahv avs cnp oib jmbg egn pps ppsn rrn nik ktp cnic snils idcard identitycard " +
		"government gov govt stateid citizen voter emiratesid residentid personalausweis rijksregisternummer niss " +
		"mynumber rodnecislo personalnumber personalcode "},
	{Phone, " phone telephone tel mobile cell cellphone msisdn sms whatsapp wa fax caller callee telefon telefono " +
		"telefone celular handy handynummer telefonnummer telefoon telefoonnummer mobil movil cellulare puhelin " +
		"portable landline contactnumber contactno mob telemovel telepon nohp sdt dienthoai tlf телефон 电话 電話番号 전화번호 " +
		"gsm phno telp fone cel tfno telefoni тел τηλεφωνο 手机 手机号 联系电话 연락처 "},
	{IBAN, " iban bankaccount "},
	{Card, " card cc ccn pan creditcard debitcard "},
	{BirthDate, lexicon.BirthDates},
	{Name, " fullname firstname lastname givenname familyname surname forename maidenname middlename realname fname " +
		"lname personname patientname customername employeename studentname contactname holdername guestname " +
		"membername vorname nachname prenom apellido cognome sobrenome nombrecompleto nomecompleto " +
		"username screenname nickname "},
	{Address, " address addr street addressline streetline strasse adresse anschrift domicilio direccion endereco " +
		"indirizzo morada adres adresa adress alamat diachi адрес 地址 住所 주소 " +
		"logradouro ulica osoite lakcim адреса διευθυνση 住址 "},
}

const (
	// fillers end a label without changing what it names: phoneNumber, tax_id.
	fillers lexicon.List = " number no num nr nbr id identifier pin registration code value e hash hashed raw digits " +
		"normalized key str "
)

func newLabel(source, name string) label {
	l := label{source: source, words: lexicon.Words(name)}
	head := l.words
	if len(head) > 0 && source != byPrefix && lexicon.List(" first last given family ").Has(head[len(head)-1]) &&
		(len(head) == 1 || head[len(head)-2] == "name") {
		l.kinds = Name // {first, last}, name.given
		return l
	}
	for {
		for _, entry := range labelWords {
			if entry.words.Ends(head) {
				l.kinds = entry.kinds
				// A gift card is no payment card, and a store's address is nobody's home.
				l.thing = entry.kinds == 0 || entry.kinds == Card && things.Mentions(head)
				return l
			}
		}
		if len(head) < 2 || !fillers.Has(head[len(head)-1]) {
			break
		}
		head = head[:len(head)-1]
	}
	if len(head) > 1 && head[len(head)-1] == "name" {
		head = head[:len(head)-1] // cityName
	}
	l.body = taxHints.Ends(head)
	l.thing = things.Ends(head) || places.Ends(head) || machines.Ends(head) || abbreviations.Ends(head)
	return l
}

// abbreviations are the usual prefixes of things' ids.
const abbreviations lexicon.List = " ord inv trk pn sn tx ref shp tkt prod v "

// A labelCache reads names, each once.
type labelCache map[[2]string]label

func (cache labelCache) label(source, name string) label {
	l, ok := cache[[2]string{source, name}]
	if !ok {
		l = newLabel(source, name)
		cache[[2]string{source, name}] = l
	}
	return l
}

// labelParts gives each part of the subcolumn its labels.
func (cache labelCache) labelParts(s *subcolumn, rows []row, fields [][]string) {
	// Random letters spell "tin" now and then. A real prefix repeats.
	steadyPrefix := distinct(s.parts, func(p *part) string { return p.prefix }) <= 1+len(s.parts)/4
	for _, p := range s.parts {
		if p.prefix != "" && steadyPrefix {
			p.labels = append(p.labels, cache.label(byPrefix, p.prefix))
		}
		if p.path != "" {
			p.labels = append(p.labels, cache.label("their key", p.path))
		}
		for i, f := range rows[p.row].fields {
			if sameValue(p.compact, fields[p.row][i]) {
				p.labels = append(p.labels, cache.label(byEqualField, f.path))
			}
		}
		if !s.numbered {
			p.labels = append(p.labels, cache.documentTypes(rows[p.row])...)
		}
	}
	// The part after user: or under {customer: …} is about a person, whatever the collection holds.
	namesPerson := func(l label) bool { return people.Ends(l.words) }
	if !s.things && !s.places && slices.ContainsFunc(s.parts[0].labels, namesPerson) {
		s.people = true
	}
}

// documentNumbers are the fields that a type such as "passport" describes, where it does not describe the id.
const documentNumbers lexicon.List = " idnumber idno idnum docnumber docno documentnumber documentno identitynumber "

// documentTypes returns the labels that a row gives as values: {type: "passport", number: …}.
func (cache labelCache) documentTypes(r row) (labels []label) {
	const ofDocuments lexicon.List = " idtype doctype documenttype identitytype identifiertype "
	for i, f := range slices.Concat(r.id, r.fields) {
		if !strings.HasSuffix(f.path, "ype") {
			continue
		}
		l := cache.label("their type", f.text)
		if l.kinds&(SSN|TaxID|GovernmentID) != 0 && (i < len(r.id) || ofDocuments.Ends(cache.label("", f.path).words)) {
			labels = append(labels, l)
		}
	}
	return labels
}

// sameValue compares compact texts. Numbers may differ in leading zeros or a calling code.
func sameValue(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	if a == b {
		return len(a) >= 2
	}
	const longestCallingCode, shortestNumber = 4, 7
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	lacksCode := len(a) >= shortestNumber && len(b)-len(a) <= longestCallingCode && strings.HasSuffix(b, a)
	return allDigits(a) && (a == b || lacksCode)
}

// calledThings reports whether most of the parts are labelled as something impersonal.
func calledThings(parts []*part) bool {
	return shareWhere(parts, func(p *part) bool {
		return slices.ContainsFunc(p.labels, func(l label) bool { return l.thing })
	}) > 0.5
}

// byLabel finds the parts that the data itself calls personal, if they could be.
func (s *subcolumn) byLabel() (matches []match) {
	type reason struct {
		source string
		kinds  Kinds
	}
	var reasons []reason
	hits, named := map[reason][]*part{}, map[reason]int{}
	isCounter := s.health && isSequence(s.parts, s.weight)
	for _, p := range s.parts {
		for _, raw := range p.labels {
			l := s.interpret(raw, !isCounter && 2*countDigits(p.compact) > len(p.compact))
			if l.kinds == 0 || l.thing {
				continue
			}
			r := reason{l.source, l.kinds}
			if l.kinds&(TaxID|GovernmentID) != 0 && isDashedSSN(p) {
				r.kinds |= SSN // A Social Security number is the taxpayer's number too.
			}
			named[r]++
			if named[r] == 1 {
				reasons = append(reasons, r)
			}
			if s.couldBe(l.kinds, p) {
				hits[r] = append(hits[r], p)
			}
		}
	}
	for _, r := range reasons {
		// Random tokens behind a prefix fit now and then, and any words could be a name or an address.
		isStray := r.kinds&(Name|Address) != 0 && len(hits[r]) < min(3, s.rows)
		// Among many dates or words, a few equal another field by chance.
		isChance := r.source == byEqualField && r.kinds&(Name|Address|BirthDate) != 0 && share(hits[r], s.parts) < 0.1
		if 2*len(hits[r]) >= named[r] && !isStray && !isChance {
			matches = append(matches, matchIf(r.kinds, hits[r], labelled, "the name of %s says %s", r.source,
				strings.Join(r.kinds.Names(), " or "))...)
		}
	}
	return matches
}

func isDashedSSN(p *part) bool {
	return len(p.text) == len("123-45-6789") && p.text[3] == '-' && p.text[6] == '-' && countDigits(p.text) == 9 &&
		validSSN(p.compact)
}

// couldBe reports whether a part has roughly the form of a kind. It keeps
// {emailId: ObjectId(…)} and {patient: 7} from being taken at their word.
func (s *subcolumn) couldBe(kinds Kinds, p *part) bool {
	digits, length := countDigits(p.compact), len(p.compact)
	if isOpaque(p.text) {
		return false
	}
	switch kinds {
	case Email:
		return false // An address needs no label.
	case Phone:
		return digits == length && 7 <= digits && digits <= 15
	case SSN:
		return digits == length && 7 <= digits && digits <= 15 || digits == 4 && strings.ContainsAny(p.text, "*Xx")
	case Card:
		return 13 <= length && length <= 19 && digits == length && luhn(p.compact)
	case IBAN:
		return digits >= 8 && length <= 34
	case BirthDate:
		return isDate(p.text) || digits == length && (digits == 6 || 8 <= digits && digits <= 13)
	case IP:
		return !s.machines && p.number && digits >= 8 && digits <= 10
	case Name:
		return 2*digits < length && length >= 2 && !isDigit(p.compact[0])
	case Address:
		return !s.places && len(lexicon.Words(p.text)) >= 2 && strings.Contains(p.text, " ")
	}
	return digits >= 4 && 5 <= length && length <= 20 && !isDate(p.text)
}
