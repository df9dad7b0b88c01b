package guard

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/rekey/fence"
)

// Summarize tells a person which places are guarded, and which are left out.
func (g *Guard) Summarize(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(out, "PLACE\tMATCHES\tMUST BE\tWHY\n")
	for _, p := range g.places {
		if p.clause != nil {
			fmt.Fprintf(out, "%s\t%s\t%s\t%s\n", p, humanize.Comma(p.matches), p.shape.name, p.reason)
		}
	}
	if slices.ContainsFunc(g.places, func(p *place) bool { return p.clause == nil }) {
		fmt.Fprint(out, "\nLEFT OUT\tMATCHES\tWHY\n")
	}
	includes := ""
	for _, p := range g.places {
		if p.clause == nil {
			fmt.Fprintf(out, "%s\t%s\t%s\n", p, humanize.Comma(p.matches), p.reason)
		}
		if p.likely {
			includes += " --include " + console.ShellWord(p.String())
		}
	}
	if includes != "" {
		fmt.Fprintf(out, "\nSome look like references. If they are, add:%s\n", includes)
	}
	for _, name := range g.collections() {
		c, _ := g.listed.Get(name)
		if rules, _ := fence.Split(c.Options); rules.Level == "moderate" {
			fmt.Fprintf(out, "\n%q keeps its validationLevel \"moderate\": nothing checks an update to a document "+
				"that fails its own validator.\n", name)
		}
	}
	return out.Flush()
}

// WriteCommands writes, for each guarded collection, a line of Extended JSON with the collMod command
// that gives it the guard beside the validator that it has.
func (g *Guard) WriteCommands(w io.Writer) error {
	for _, name := range g.collections() {
		c, _ := g.listed.Get(name)
		line, err := bson.MarshalExtJSON(collMod(name, g.validatorFor(c)), false, false)
		if err != nil {
			return fmt.Errorf("write the validator of %q: %w", name, err)
		}
		if _, err := fmt.Fprintf(w, "%s\n", line); err != nil {
			return err
		}
	}
	return nil
}
