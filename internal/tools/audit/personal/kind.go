package personal

import "math/bits"

// Kinds is a set of kinds of personal data.
type Kinds uint16

// The kinds, in the order in which they are reported.
const (
	Email Kinds = 1 << iota
	Phone
	SSN
	TaxID
	GovernmentID
	Name
	Address
	MedicalID
	Card
	IBAN
	BirthDate
	IP
)

var kindNames = [...]string{
	"email", "phone", "ssn", "tax-id", "government-id", "name",
	"address", "medical-id", "card", "iban", "birth-date", "ip",
}

// Names returns the name of each kind in the set.
func (k Kinds) Names() []string {
	var names []string
	for rest := uint16(k); rest != 0; rest &= rest - 1 {
		names = append(names, kindNames[bits.TrailingZeros16(rest)])
	}
	return names
}
