package personal

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// A profile is what the collection as a whole says about its ids.
type profile struct {
	collection []string // the words of its name
	fields     []string // the words of its fields' names, with "" between fields
	fieldKinds Kinds    // what its fields hold, by their names or their values
	values     []*field
	key        []string // the words of its first field, if that is an id
	rows       int      // how many ids are judged
	subject
	naming         // which names the documents have
	personal  bool // their fields describe a person
	accounts  bool // they are of people who log in
	ownID     bool // a field tells them apart without the id
	lacksTown bool // they have a region or a postcode, but no town
	numbered  bool // a field holds the number of an identity document
	health    bool // it belongs to a clinic or a health insurer
	earliest  int  // the lowest median year of a field of dates, or 0
}

// A subject says what the documents are, as far as that is known.
type subject struct{ people, things, places, machines bool }

// subjectOf reads a name. The last noun that is known decides: customer_orders are orders.
func subjectOf(words []string) (s subject) {
	for end := len(words); end > 0 && s == (subject{}); end-- {
		head := words[:end]
		s = subject{people.Ends(head), things.Ends(head), places.Ends(head), machines.Ends(head)}
	}
	return s
}

// What the fields of some subjects are called.
const (
	ofPeople lexicon.List = " gender sex salary age nationality maritalstatus genero sexo edad idade sexe geschlecht " +
		"sesso geslacht plec cinsiyet jeniskelamin gioitinh salario salaire gehalt пол 性别 性別 " +
		"estadocivil nacionalidad nacionalidade nationalite bloodgroup bloodtype religion ethnicity " +
		"sukupuoli pohlavi wiek umur usia tuoi возраст стать 성별 年龄 年齢 나이 "
	ofPlaces lexicon.List = " population pop elevation founded industry ticker headquarters openinghours "
	ofFirms  lexicon.List = " companyname businessname legalname razaosocial razonsocial raisonsociale " +
		"ragionesociale cnpj siret "
	regions   lexicon.List = " state province region country zip zipcode postcode postalcode estado uf provincia pais "
	towns     lexicon.List = " city town suburb location cidade ciudad ville stadt ort citta kota "
	passwords lexicon.List = " password passwd pwd senha contrasena clave passwort motdepasse "
	logins    lexicon.List = " username login "
	users     lexicon.List = " user member player usuario utilisateur benutzer utenti gebruiker "
)

func newProfile(collection string, rows []row) profile {
	s := profile{collection: lexicon.Words(collection), rows: len(rows), values: fieldsOf(rows)}
	var firm firmSigns
	for i, f := range s.values {
		l, held := newLabel("", f.path), f.kinds()
		s.fields = append(append(s.fields, l.words...), "")
		s.fieldKinds |= l.kinds | held&^Name
		s.holdsName = s.holdsName || held == Name
		s.personal = s.personal || l.kinds&(Name|BirthDate) != 0 || f.holdsSexes()
		s.ownID = s.ownID || f.isID(l.words, i == 0)
		s.note(l.words)
		firm.note(f, l, held)
		if i == 0 && s.ownID {
			s.key = l.words
		}
		if year := f.medianYear(); year > 0 {
			s.earliest = min(cmp.Or(s.earliest, year), year)
		}
	}
	s.personal = s.personal || ofPeople.Mentions(s.fields)
	s.accounts = users.Ends(s.collection) || passwords.Mentions(s.fields)
	s.health = health.Mentions(s.collection) || health.Mentions(s.fields)
	s.numbered = documentNumbers.Mentions(s.fields)
	s.lacksTown = regions.Mentions(s.fields) && !towns.Mentions(s.fields)
	s.subject = s.findSubject(s.key)
	if s.people && firm.show(s) {
		s.subject = subject{places: true}
	}
	return s
}

// firmSigns gathers what says that customers and their like are firms.
type firmSigns struct {
	firmName  bool // their name is a firm's
	otherName bool // it is not a person's
	contact   bool // they have a contact person
}

func (signs *firmSigns) note(f *field, l label, held Kinds) {
	if slices.Contains(l.words, "contact") {
		signs.contact = signs.contact || l.words[0] == "contact" && (l.kinds|held)&Name != 0
		return
	}
	signs.firmName = signs.firmName || isWholeName(l.words) && f.holdsFirms()
	signs.otherName = signs.otherName || held != Name && (isWholeName(l.words) || ofFirms.Ends(l.words))
}

func (signs *firmSigns) show(s profile) bool {
	return !s.personal && (signs.firmName || ofFirms.Mentions(s.fields) && !s.holdsName) ||
		signs.contact && signs.otherName
}

// findSubject goes by the collection's name, or else by that of its own id, or else by its other fields.
func (s profile) findSubject(key []string) subject {
	if s.given && s.family {
		key = nil // A person may have any id, such as BusinessEntityID.
	}
	if found := cmp.Or(subjectOf(s.collection), subjectOf(key)); found != (subject{}) {
		isReachable := s.fieldKinds&Phone != 0 && s.fieldKinds&Email != 0
		if found.machines && (s.personal || isReachable) { // Hosts may have guests.
			return subject{people: true}
		}
		return found
	}
	switch {
	case !s.given && !s.family && !ofPeople.Mentions(s.fields) && ofPlaces.Mentions(s.fields):
		return subject{places: true}
	case s.personal, s.holdsName && (s.whole || s.fieldKinds&(Email|Phone) != 0),
		passwords.Mentions(s.fields) && s.fieldKinds&(Email|Phone) != 0:
		return subject{people: true}
	}
	return subject{machines: describesMachines(s.fields)}
}

// A naming says which names the documents have in their fields. The one that they lack may be their id.
type naming struct {
	given, family, whole bool // of a person
	titled               bool // any name or title, of a person or not
	holdsName            bool // the values of some field are whole names, whatever it is called
}

const (
	givenFields lexicon.List = " firstname givenname forename fname vorname prenom voornaam fornavn fornamn imie " +
		"jmeno prenume primeironome primernombre имя etunimi keresztnev ονομα імя "
	familyFields lexicon.List = " lastname surname familyname lname nachname apellido cognome sobrenome apelido " +
		"achternaam efternavn etternavn efternamn nazwisko prijmeni prezime soyad soyadi фамилия paterno " +
		"sukunimi vezeteknev επωνυμο прізвище "
	wholeFields lexicon.List = " name fullname displayname nome nombre nom nombrecompleto nomecompleto naam navn " +
		"namn nume nama hoten adsoyad фио 姓名 氏名 名前 이름 " +
		"hovaten namalengkap imieinazwisko ονοματεπωνυμο піб nev nimi isim 성명 "
)

// note takes account of a field with these words.
func (n *naming) note(words []string) {
	given, family := isGivenName(words), isFamilyName(words)
	n.given, n.family = n.given || given, n.family || family
	n.whole = n.whole || !given && !family && isWholeName(words)
	n.titled = n.titled || (wholeFields + "title ").Ends(words)
}

// isGivenName reports whether a field is called firstName, first, name.first or the like.
func isGivenName(words []string) bool {
	return givenFields.Ends(words) || lexicon.List(" first given namefirst namegiven ").Has(strings.Join(words, ""))
}

// isFamilyName is like isGivenName.
func isFamilyName(words []string) bool {
	return familyFields.Ends(words) || lexicon.List(" last family namelast namefamily ").Has(strings.Join(words, ""))
}

// isWholeName reports whether a field is called name, fullName or the like, or customerName, but not userName.
func isWholeName(words []string) bool {
	joined := strings.Join(words, "")
	holder := slices.DeleteFunc(slices.Clone(words), wholeFields.Has)
	return wholeFields.Has(joined) || strings.HasSuffix(joined, "fullname") ||
		len(holder) < len(words) && people.Ends(holder) && joined != "username"
}

// named reports whether the fields hold all of a person's name.
func (n naming) named() bool { return n.whole || n.given && n.family }

// halfNamed reports whether they hold a given or a family name, but not the other.
// Beside a family name, a field that is just called name holds the given one.
func (n naming) halfNamed() bool { return n.given && !n.family || n.family && !n.given && !n.whole }

// describesMachines reports whether fields say two things of a server. One is
// not enough: a visitor's address has a host name too.
func describesMachines(fields []string) bool {
	said := 0
	for _, aspect := range [...]lexicon.List{
		" hostname fqdn ", " datacenter datacentre rack availabilityzone cluster vpc ",
		" cpu vcpu ram instancetype kernel ", " uptime healthy healthcheck heartbeat ",
	} {
		if aspect.Mentions(fields) {
			said++
		}
	}
	return said >= 2
}

// areOfBodies reports whether the documents are places or firms, or unknown things with a name that is no person's.
func (s profile) areOfBodies() bool {
	return s.places || s.subject == (subject{}) && s.titled && !s.holdsName
}

// about reports whether the collection's name mentions a kind.
func (s profile) about(kinds Kinds) bool {
	for _, entry := range labelWords {
		if entry.kinds&kinds != 0 && entry.words.Mentions(s.collection) {
			return true
		}
	}
	return false
}

// keepsElsewhere reports whether the documents are records about people that have
// a field for a kind, as visits have for a patient's number. Their ids are their own.
func (s profile) keepsElsewhere(kinds Kinds) bool {
	return s.fieldKinds&kinds != 0 && !people.Ends(s.collection)
}

// interpret reads a label whose meaning depends on the collection. A surrogate key may begin with "pat" too, so that
// says something only of a number that seems to be issued.
func (s profile) interpret(l label, seemsIssued bool) label {
	const (
		alsoOfThings lexicon.List = " licensenumber licencenumber licenseno licenceno licensenum taxcode chart " +
			"chartid dl "
		ofPatients lexicon.List = " pat pt mr hn member memberid membernumber subscriberid policynumber " +
			"insurancenumber insuranceid recordnumber recordno "
	)
	switch {
	case s.things && alsoOfThings.Ends(l.words):
		l.thing = true
	case s.health && seemsIssued && l.kinds == 0 && ofPatients.Ends(l.words):
		l.kinds = MedicalID
	}
	return l
}
