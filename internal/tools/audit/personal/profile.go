package personal

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// A profile is what the collection as a whole says about its ids.
type profile struct {
	collection []string // the words of its name
	fields     []string // the words of its fields' names, with "" between fields
	fieldKinds Kinds    // what the names of its fields say they hold
	rows       int      // how many ids are judged
	people     bool     // its documents are people
	naming              // which names they have
	personal   bool     // their fields describe a person
	ownID      bool     // a field tells them apart without the id
	things     bool
	places     bool
	machines   bool
	health     bool // it belongs to a clinic or a health insurer
}

func newProfile(collection string, rows []row) profile {
	s := profile{collection: lexicon.Words(collection), rows: len(rows)}
	seen := map[string]bool{}
	for _, r := range rows {
		for _, f := range r.fields {
			if !seen[f.path] && len(seen) < 4*maxLeaves {
				seen[f.path] = true
				l := newLabel("", f.path)
				s.fields, s.fieldKinds = append(append(s.fields, l.words...), ""), s.fieldKinds|l.kinds
			}
		}
	}
	const ofPeople lexicon.List = " gender sex salary age nationality genero sexo edad idade "
	s.naming, s.ownID = namingOf(seen), hasOwnID(rows)
	s.personal = s.fieldKinds&(Name|BirthDate) != 0 || ofPeople.Mentions(s.fields)
	s.health = health.Mentions(s.collection) || health.Mentions(s.fields)
	// The last noun that is known decides: customer_orders are orders.
	for end := len(s.collection); end > 0; end-- {
		head := s.collection[:end]
		s.people, s.things = people.Ends(head), things.Ends(head)
		s.places, s.machines = places.Ends(head), machines.Ends(head)
		if s.people || s.things || s.places || s.machines {
			return s
		}
	}
	const ofPlaces lexicon.List = " population pop elevation founded industry ticker headquarters "
	s.places = !s.given && !s.family && ofPlaces.Mentions(s.fields)
	s.people = !s.places && s.personal
	s.machines = !s.people && describesMachines(s.fields)
	return s
}

// A naming says which names the documents have in their fields. The one that they lack may be their id.
type naming struct {
	given, family, whole bool // of a person
	titled               bool // any name or title, of a person or not
}

const (
	givenFields  lexicon.List = " firstname givenname forename fname vorname prenom "
	familyFields lexicon.List = " lastname surname familyname lname nachname apellido cognome sobrenome "
	wholeFields  lexicon.List = " name fullname displayname nome nombre nom nombrecompleto nomecompleto "
)

func namingOf(paths map[string]bool) (n naming) {
	for path := range paths {
		words := lexicon.Words(path)
		given, family := isGivenName(words), isFamilyName(words)
		n.given, n.family = n.given || given, n.family || family
		n.whole = n.whole || !given && !family && isWholeName(words)
		n.titled = n.titled || (wholeFields + "title ").Ends(words)
	}
	return n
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
func (n naming) halfNamed() bool { return n.given != n.family && !n.whole }

// hasOwnID reports whether a field that is called an id differs in every row, and from the row's id.
func hasOwnID(rows []row) bool {
	if len(rows) == 0 {
		return false
	}
	return slices.ContainsFunc(rows[0].fields, func(key leaf) bool {
		if !slices.Contains(lexicon.Words(key.path), "id") || strings.Contains(key.path, ".") {
			return false
		}
		values := map[string]bool{}
		for _, r := range rows {
			i := slices.IndexFunc(r.fields, func(f leaf) bool { return f.path == key.path })
			if i >= 0 && !slices.ContainsFunc(r.id, func(id leaf) bool { return id.text == r.fields[i].text }) {
				values[r.fields[i].text] = true
			}
		}
		return len(values) == len(rows)
	})
}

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

// interpret reads a label whose meaning depends on the collection.
func (s profile) interpret(l label) label {
	const (
		alsoOfThings lexicon.List = " licensenumber licencenumber licenseno licenceno licensenum taxcode chart " +
			"chartid dl "
		ofPatients lexicon.List = " pat pt mr hn member memberid membernumber subscriberid policynumber " +
			"insurancenumber insuranceid recordnumber recordno "
	)
	switch {
	case s.things && alsoOfThings.Ends(l.words):
		l.thing = true
	case s.health && l.kinds == 0 && ofPatients.Ends(l.words):
		l.kinds = MedicalID
	}
	return l
}
