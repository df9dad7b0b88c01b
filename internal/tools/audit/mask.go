package audit

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/audit/personal"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
)

// Every value in a report passes through show, and every field name through
// showPath. Nothing else may put the user's data in one.

// A masking says which values to hide. A greater one hides more.
type masking int

const (
	maskPersonal   masking = iota // those that look personal by themselves
	maskMeaningful                // all but real ObjectIds
	maskAll
)

func (c *collection) masking() masking {
	switch {
	case c.holdsSecrets():
		return maskAll
	case c.verdict.Count > 0, c.file == "" && !c.audited: // The second was judged without its documents' fields.
		return maskMeaningful
	}
	return maskPersonal
}

// showIDs shows the first few ids.
func (e examination) showIDs(ids []rawbson.Value) (shown []string) {
	for _, id := range ids[:min(len(ids), maxExamples)] {
		shown = append(shown, e.auditor.show(id, "", e.masking()))
	}
	return shown
}

// show writes a value, found in a field called label, as the shell would.
func (a *auditor) show(v rawbson.Value, label string, m masking) string {
	const longest = 120 // characters
	if m == maskPersonal && !a.Reveal && personal.Resembles(label, v) {
		m = maskAll
	}
	var text string
	if v.Type == rawbson.TypeDocument || v.Type == rawbson.TypeArray {
		text = a.showContents(v, m)
	} else {
		text = showScalar(v, !a.Reveal && m.hides(v))
	}
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return text
}

func (m masking) hides(v rawbson.Value) bool {
	switch v.Type {
	case rawbson.TypeObjectID:
		// Twelve bytes of text are often a name, and too short to judge.
		return !isPlaceholder(v) && (m == maskAll || idtext.Printable(v.ObjectID()))
	case rawbson.TypeRegex, rawbson.TypeCode, rawbson.TypeCodeWithScope, rawbson.TypeDBPointer:
		return true // Nothing judges these.
	case rawbson.TypeBool, rawbson.TypeUndefined, rawbson.TypeMinKey, rawbson.TypeMaxKey:
		return false
	}
	return m != maskPersonal && !isPlaceholder(v)
}

func (a *auditor) showContents(v rawbson.Value, m masking) string {
	const most = 6
	var items []string
	for name, inner := range v.Doc().All() {
		if len(items) == most {
			items = append(items, "…")
			break
		}
		item := a.show(inner, string(name), m)
		if v.Type == rawbson.TypeDocument {
			item = a.showName(string(name)) + ": " + item
		}
		items = append(items, item)
	}
	if v.Type == rawbson.TypeArray {
		return "[" + strings.Join(items, ", ") + "]"
	}
	return "{" + strings.Join(items, ", ") + "}"
}

func showScalar(v rawbson.Value, hidden bool) string {
	veil := func(text string) string {
		if hidden {
			return mask(text)
		}
		return text
	}
	switch v.Type {
	case rawbson.TypeString, rawbson.TypeSymbol:
		return string(extjson.AppendString(nil, []byte(veil(v.Text()))))
	case rawbson.TypeObjectID:
		return `ObjectId("` + veil(hex.EncodeToString(v.Data)) + `")`
	case rawbson.TypeBinary:
		subtype, data := v.Binary()
		return fmt.Sprintf(`HexData(%d, "%s")`, subtype, veil(hex.EncodeToString(data)))
	case rawbson.TypeRegex:
		pattern, options := v.Regex()
		return "/" + veil(pattern) + "/" + options
	case rawbson.TypeUndefined:
		return "undefined"
	}
	if hidden && !v.IsNumber() {
		return "(a " + v.Type.String() + ")"
	}
	return veil(string(extjson.AppendValue(nil, v, extjson.Relaxed)))
}

// mask leaves the punctuation of a text, and the first character of a long one.
func mask(text string) string {
	const long = 8
	runes := []rune(text)
	for i, r := range runes {
		if (i > 0 || len(runes) < long) && !unicode.IsSpace(r) && (r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r)) {
			runes[i] = '*'
		}
	}
	return string(runes)
}

type maskPatterns struct{ identifier, segment, quoted, place, number *regexp.Regexp }

var maskForms = sync.OnceValue(func() maskPatterns {
	return maskPatterns{
		identifier: regexp.MustCompile(`^[$_a-z][_a-zA-Z]*\d?$`),
		segment:    regexp.MustCompile(`(?s)(\\.|[^.])+`),
		quoted:     regexp.MustCompile(`"(\\.|[^"])*"?|got [^a-z"].*`),
		place:      regexp.MustCompile(`( \(at (character|column) \d+\))?$`),
		number:     regexp.MustCompile(`want .*?, got |\d{4,}`),
	}
})

// showName shows the name of a field, which in a map may be someone's name or number.
func (a *auditor) showName(name string) string {
	if a.Reveal || maskForms().identifier.MatchString(name) || !personal.Resembles("", rawbson.String(strings.ReplaceAll(name, `\`, ""))) {
		return name
	}
	return mask(name)
}

func (a *auditor) showPath(path string) string {
	return maskForms().segment.ReplaceAllStringFunc(path, a.showName)
}

// showMessage hides what a reader's message quotes from the data.
func (a *auditor) showMessage(message string) string {
	if a.Reveal {
		return message
	}
	place := maskForms().place.FindString(message)
	return maskForms().quoted.ReplaceAllStringFunc(strings.TrimSuffix(message, place), func(quoted string) string {
		switch rest, ok := strings.CutPrefix(quoted, "got "); {
		case !ok:
			return mask(quoted)
		case len(rest) > len(`'x'`):
			return "got " + mask(rest)
		}
		return quoted
	}) + place
}

// showCause is like showMessage for text that names no place, so that its numbers too are data.
func (a *auditor) showCause(cause string) string {
	if a.Reveal {
		return cause
	}
	return maskForms().number.ReplaceAllStringFunc(a.showMessage(cause), func(found string) string {
		if strings.HasPrefix(found, "want") { // What a reader wants is in its own words.
			return found
		}
		return mask(found)
	})
}
