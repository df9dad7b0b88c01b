package audit

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/audit/personal"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
	"github.com/dozen/dozen/internal/tools/lib/lexicon"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// Everything from the data is masked, unless it is shown to be harmless. It reaches a report
// or a message only through the functions of this file.

// isSensitive reports whether even the opaque ids of a collection are to be masked.
func (c *collection) isSensitive() bool { return c.holdsSecrets() || c.isPersonal() }

// showIDs shows the first few ids.
func (e checker) showIDs(ids []rawbson.Value) (shown []string) {
	for _, id := range ids[:min(len(ids), maxExamples)] {
		shown = append(shown, e.auditor.show(e.collection, "_id", id, e.isSensitive()))
	}
	return shown
}

// show writes a value, found at a path in c, as the shell would.
func (a *auditor) show(c *collection, path string, v rawbson.Value, sensitive bool) string {
	const longest = 120 // characters
	var text string
	if v.IsContainer() {
		text = a.showContents(c, path, v, sensitive)
	} else {
		text = showScalar(v, a.Reveal || idtext.IsPlaceholder(v) || !sensitive && idtext.IsOpaque(v, a.Now))
	}
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return text
}

func (a *auditor) showContents(c *collection, path string, v rawbson.Value, sensitive bool) string {
	const most = 6
	var items []string
	for name, inner := range v.Doc().All() {
		if len(items) == most {
			items = append(items, "…")
			break
		}
		if v.Type == rawbson.TypeArray {
			items = append(items, a.show(c, path, inner, sensitive))
			continue
		}
		innerPath := string(links.AppendName([]byte(path+"."), name))
		items = append(items, a.showName(c, path, string(name))+": "+a.show(c, innerPath, inner, sensitive))
	}
	if v.Type == rawbson.TypeArray {
		return "[" + strings.Join(items, ", ") + "]"
	}
	return "{" + strings.Join(items, ", ") + "}"
}

func showScalar(v rawbson.Value, inFull bool) string {
	mask := links.Mask
	if inFull {
		mask = func(text string) string { return text }
	}
	switch v.Type {
	case rawbson.TypeString, rawbson.TypeSymbol:
		return string(extjson.AppendString(nil, []byte(mask(v.Text()))))
	case rawbson.TypeObjectID:
		return `ObjectId("` + mask(hex.EncodeToString(v.Data)) + `")`
	case rawbson.TypeBinary:
		subtype, data := v.Binary()
		return fmt.Sprintf(`HexData(%d, "%s")`, subtype, mask(hex.EncodeToString(data)))
	case rawbson.TypeRegex:
		pattern, options := v.Regex()
		return "/" + mask(pattern) + "/" + mask(options)
	case rawbson.TypeUndefined:
		return "undefined"
	}
	if !inFull && !v.IsNumber() {
		return "(a " + v.Type.String() + ")"
	}
	return mask(string(extjson.AppendValue(nil, v, extjson.Relaxed)))
}

// showName shows the name of a field in the documents at parent, unless it may be the key of a map.
func (a *auditor) showName(c *collection, parent, name string) string {
	isFixed := c.fixedNames[fieldName{parent, name}] && lexicon.IsIdentifier(name)
	if a.Reveal || a.isSchemaName(c, name) || isFixed && !personal.Resembles(rawbson.String(name)) {
		return name
	}
	return links.Mask(name)
}

// isSchemaName reports whether a name is made of usual words and the names of collections.
func (a *auditor) isSchemaName(c *collection, name string) bool {
	kinds := a.databases[c.database].kinds
	return lexicon.IsSchemaName(name, func(word string) bool { return kinds.Find(word) != "" })
}

func (a *auditor) showPath(c *collection, path string) string {
	if a.Reveal {
		return path
	}
	var names []string
	for _, segment := range links.Segments(path) {
		names = append(names, a.showName(c, segment.Parent, segment.Name))
	}
	return strings.Join(names, ".")
}

// showKind shows a value that may be the name of a collection or of a kind of document, such as App\Models\Post.
func (a *auditor) showKind(c *collection, kind string) string {
	const longestCode = 2
	isCode := len(kind) <= longestCode && strings.Trim(kind, "0123456789") == ""
	isSeparator := func(r rune) bool { return strings.ContainsRune(`.:\/-`, r) }
	name := strings.Join(strings.FieldsFunc(kind, isSeparator), " ")
	if a.Reveal || isCode || a.isSchemaName(c, name) {
		return kind
	}
	return links.Mask(kind)
}

// messageData matches what the readers of files repeat from their input: anything in double quotes, and what
// follows or precedes certain words. The data is in whichever group matches.
var messageData = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`("(?:\\.|[^"])*"?)|got ([^a-z"].*?)(?: \((?:at|on) \w+ \d+\))?$|` +
		`the (?:number|integer) (\S*\d\S*)|(\S+) is an id that|(\S+)\(\)(?: is not data|: this is code)`)
})

// showMessage hides what a reader's message repeats from the data.
func (a *auditor) showMessage(message string) string {
	if a.Reveal {
		return message
	}
	var shown strings.Builder
	end := 0
	for _, match := range messageData().FindAllStringSubmatchIndex(message, -1) {
		for group := 2; group < len(match); group += 2 {
			if start := match[group]; start >= 0 {
				shown.WriteString(message[end:start])
				end = match[group+1]
				shown.WriteString(maskQuoted(message[start:end]))
			}
		}
	}
	return shown.String() + message[end:]
}

// maskQuoted masks a text, but not a single character in quotes, which is where a parser stopped.
// Nor does it mask the name of the id's column, or the tab that separates columns.
func maskQuoted(text string) string {
	if len(text) == len("'x'") && text[0] == '\'' || text == `"_id"` || text == `"\t"` {
		return text
	}
	return links.Mask(text)
}
