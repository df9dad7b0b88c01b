package conformance

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dozen/dozen/objectid"
)

// placeholders translate what differs between two runs of one case, the
// database's name and the generated ObjectIds, to and from {{db}} and {{id1}}.
type placeholders struct {
	db       string
	commands string   // the case's commands in lower case; ids found here are literal
	ids      []string // generated ids in hex; ids[0] is {{id1}}
}

func newPlaceholders(db string, c Case) *placeholders {
	var commands strings.Builder
	for _, s := range c.Steps {
		commands.Write(s.Run)
	}
	return &placeholders{db: db, commands: strings.ToLower(commands.String())}
}

func idPlaceholder(i int) string { return fmt.Sprintf("{{id%d}}", i+1) }

// expand replaces placeholders by their values.
func (p *placeholders) expand(text string) string {
	for i, id := range p.ids {
		text = strings.ReplaceAll(text, idPlaceholder(i), id)
	}
	return strings.ReplaceAll(text, "{{db}}", p.db)
}

// mask is the inverse of expand.
func (p *placeholders) mask(text string) string {
	for i, id := range p.ids {
		text = strings.ReplaceAll(text, id, idPlaceholder(i))
	}
	return strings.ReplaceAll(text, p.db, "{{db}}")
}

// newIDs lists the generated ids in text that have no placeholder yet. An id is
// generated if no command spells it and it carries about the current time.
func (p *placeholders) newIDs(text string) []string {
	var ids []string
	for _, after := range strings.Split(text, `{"$oid":"`)[1:] {
		hex, _, _ := strings.Cut(after, `"`)
		id, err := objectid.Parse(hex)
		if err == nil && time.Since(id.Time()).Abs() < time.Hour && !strings.Contains(p.commands, hex) &&
			!slices.Contains(p.ids, hex) && !slices.Contains(ids, hex) {
			ids = append(ids, hex)
		}
	}
	return ids
}

// sortSet puts unordered results in an order that is the same on every run.
func (p *placeholders) sortSet(items []string) []string {
	keys := make(map[string]string, len(items))
	for _, item := range items {
		key := p.mask(item)
		for _, id := range p.newIDs(item) {
			key = strings.ReplaceAll(key, id, "~")
		}
		keys[item] = key
	}
	slices.SortFunc(items, func(a, b string) int { return strings.Compare(keys[a], keys[b]) })
	return items
}
