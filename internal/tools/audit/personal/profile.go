package personal

import (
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
	named      bool     // they have fields for a whole name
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
	s.named = hasWholeName(seen)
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
	const ofPeople lexicon.List = " gender salary age "
	s.places = ofPlaces.Mentions(s.fields)
	s.people = !s.places && (s.fieldKinds&(Name|BirthDate) != 0 || ofPeople.Mentions(s.fields))
	s.machines = !s.people && describesMachines(s.fields)
	return s
}

// hasWholeName reports whether the fields at some paths hold a full name, or both a given and a family name.
func hasWholeName(paths map[string]bool) bool {
	const whole lexicon.List = " name fullname displayname nome nombre customername "
	parts := 0
	for path := range paths {
		if l := newLabel("", path); whole.Has(strings.Join(l.words, "")) {
			return true
		} else if l.kinds == Name && !strings.HasPrefix(strings.ToLower(path), "user") {
			parts++
		}
	}
	return parts >= 2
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
