package idtext

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"math/bits"
	"strings"
	"time"
	"unicode"

	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/objectid"
)

// A Report describes one id.
type Report struct {
	ID   objectid.ID
	Line int       // where in a text the id was found, or 0
	Now  time.Time // what its age counts to; its zone is the one shown beside UTC
}

const drawing = `
  ┌─────────────┬──────────┬───────┬──────────┐
  │ % x │ % x │ % x │ % x │
  ├─────────────┼──────────┴───────┼──────────┤
  │    time     │      random      │ counter  │  current layout
  ├─────────────┼──────────┬───────┼──────────┤
  │    time     │ machine  │  pid  │ counter  │  legacy layout, until 2018
  └─────────────┴──────────┴───────┴──────────┘
`

// Draw writes the id's bytes with their parts, and then what the parts mean.
// An id does not say which layout it has, so both readings are given.
func (r Report) Draw(w io.Writer) error {
	id, t, parts := r.ID, r.ID.Time(), objectid.Decode(r.ID)
	var b strings.Builder
	b.WriteString(id.String())
	if r.Line > 0 {
		fmt.Fprintf(&b, " on line %d", r.Line)
	}
	fmt.Fprintf(&b, drawing, id[:4], id[4:7], id[7:9], id[9:])
	fmt.Fprintf(&b, "  UTC      %s (Unix %d)\n", t.Format(time.RFC3339), t.Unix())
	fmt.Fprintf(&b, "  local    %s\n", localTime(t.In(r.Now.Location())))
	fmt.Fprintf(&b, "  age      %s\n", age(t, r.Now))
	fmt.Fprintf(&b, "  counter  %d\n", parts.Counter)
	fmt.Fprintf(&b, "  either   random value %x\n", parts.Random)
	fmt.Fprintf(&b, "  or       machine %x and process %d (%d if little-endian)\n",
		parts.Machine, parts.Process, bits.ReverseBytes16(parts.Process))
	for _, warning := range r.warnings() {
		fmt.Fprintf(&b, "  warning  %s\n", warning)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// localTime formats t with its offset, and its zone's abbreviation unless that is the offset again.
func localTime(t time.Time) string {
	s := t.Format("Mon 2006-01-02 15:04:05 -07:00")
	if name, _ := t.Zone(); name != "" && !strings.ContainsAny(name, "+-") {
		s += " " + name
	}
	return s
}

// Brief writes one line: the id, its time, its age and any warnings.
func (r Report) Brief(w io.Writer) error {
	t := r.ID.Time()
	columns := append([]string{r.ID.String(), t.Format(time.RFC3339), age(t, r.Now)}, r.warnings()...)
	_, err := fmt.Fprintln(w, strings.Join(columns, "\t"))
	return err
}

// JSON writes one line of JSON. Scripts depend on its fields.
func (r Report) JSON(w io.Writer) error {
	t, parts := r.ID.Time(), objectid.Decode(r.ID)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(struct {
		ID          string `json:"id"`
		Time        string `json:"time"`
		Unix        int64  `json:"unix"`
		Random      string `json:"random"`
		Machine     string `json:"machine"`
		Process     uint16 `json:"process"`
		Counter     uint32 `json:"counter"`
		Line        int    `json:"line,omitempty"`
		Implausible bool   `json:"implausible,omitempty"`
		Text        string `json:"text,omitempty"`
	}{
		ID:          r.ID.String(),
		Time:        t.Format(time.RFC3339),
		Unix:        t.Unix(),
		Random:      hex.EncodeToString(parts.Random[:]),
		Machine:     hex.EncodeToString(parts.Machine[:]),
		Process:     parts.Process,
		Counter:     parts.Counter,
		Line:        r.Line,
		Implausible: Implausible(r.ID, r.Now),
		Text:        r.text(),
	})
}

// text returns the id's bytes if they are printable.
func (r Report) text() string {
	if !Printable(r.ID) {
		return ""
	}
	return string(r.ID[:])
}

// warnings lists the signs that the id's time is not when it was made.
func (r Report) warnings() (warnings []string) {
	if text := r.text(); text != "" {
		warnings = append(warnings,
			fmt.Sprintf("the bytes are printable text, %q: probably a string cast to an ObjectId", text))
	}
	if Implausible(r.ID, r.Now) {
		reason := fmt.Sprintf("before MongoDB's first release, in %d", FirstYear)
		if r.ID.Time().After(r.Now) {
			reason = "in the future"
		}
		warnings = append(warnings, "the date is implausible: it is "+reason)
	}
	if lowest, err := objectid.Min(r.ID.Time()); r.ID.IsZero() {
		warnings = append(warnings, "every byte is zero: usually an id that was never set")
	} else if err == nil && r.ID == lowest {
		warnings = append(warnings, "only the time is set: usually a bound of a range query")
	}
	return warnings
}

// age says how long before now t is, in its two largest units.
func age(t, now time.Time) string {
	now = now.UTC().Truncate(time.Second)
	if t.After(now) {
		return age(now, t) + " in the future"
	}
	years := now.Year() - t.Year()
	if t.AddDate(years, 0, 0).After(now) {
		years--
	}
	rest := int(now.Sub(t.AddDate(years, 0, 0)) / time.Second)
	counts := []int{years, rest / 86400, rest / 3600 % 24, rest / 60 % 60, rest % 60}
	units := []string{"year", "day", "hour", "minute", "second"}
	for len(counts) > 1 && counts[0] == 0 {
		counts, units = counts[1:], units[1:]
	}
	if len(counts) == 1 || counts[1] == 0 {
		return console.Count(counts[0], units[0])
	}
	return console.Count(counts[0], units[0]) + " " + console.Count(counts[1], units[1])
}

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
