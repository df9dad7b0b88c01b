package idtext

import (
	"bytes"
	"time"
	"unicode"

	"github.com/dozen/dozen/objectid"
)

// Printable reports whether id's bytes are text: printable ASCII, and accented
// Latin letters in UTF-8. Several drivers turn any 12-byte string, such as
// "ann@test.org", into such an id. About one real id in 40,000 is printable by chance.
func Printable(id objectid.ID) bool {
	const lastLatin = 0x17f // Other scripts would let in many more random bytes.
	return !bytes.ContainsFunc(id[:], func(r rune) bool {
		return (r < ' ' || r > '~') && (r > lastLatin || !unicode.IsLetter(r))
	})
}

// FirstYear is the year of MongoDB's first release.
const FirstYear = 2009

// Implausible reports whether id is dated before [FirstYear], or more than a day
// after now, which is more than a wrong time zone explains. Such an id was
// backdated, made by hand or from other bytes, or made by a machine with a wrong clock.
func Implausible(id objectid.ID, now time.Time) bool {
	t := id.Time()
	return t.Year() < FirstYear || t.After(now.Add(24*time.Hour))
}
