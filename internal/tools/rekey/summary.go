package rekey

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/dozen/dozen/internal/tools/lib/console"
)

// Summarize tells a person what a plan from MakePlan will do.
func (p *Plan) Summarize(w io.Writer, changes []Change) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "Rekey %s to %s: %s\n", console.Escape(p.Database+"."+p.Collection), p.To, console.Count(p.IDs.Total(), "document"))
	for _, line := range p.idLines() {
		fmt.Fprintf(out, "  %s\n", line)
	}
	if len(p.Fields) == 0 {
		fmt.Fprint(out, "\nNo field in the database holds these ids.\n")
	} else {
		fmt.Fprint(out, "\nFIELD\tMATCHES\tWRONG TYPE\tDANGLING\tACTION\n")
	}
	for _, f := range p.Fields {
		action := "leave alone"
		if f.Rewrite {
			action = "rewrite"
		}
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s: %s\n", console.Escape(f.String()),
			humanize.Comma(f.Matches), humanize.Comma(f.WrongType), humanize.Comma(f.Dangling), action, f.Reason)
	}
	if len(changes) == 0 {
		fmt.Fprint(out, "\nNothing will change.\n")
	} else {
		fmt.Fprint(out, "\nWill change:\n", changeLines(changes))
	}
	return out.Flush()
}

func (p *Plan) idLines() []string {
	minted := "a new ObjectId"
	switch {
	case p.To == ToUUID:
		minted = "a new random UUID"
	case p.To == ToString:
		minted = "a new random UUID as text"
	case p.TimeFrom != "":
		minted += ", dated by " + console.Escape(p.TimeFrom)
	}
	var lines []string
	add := func(n int64, noun, fate string) {
		if n > 0 {
			lines = append(lines, console.Count(n, noun)+" will "+fate)
		}
	}
	add(p.IDs.Kept, "id", "stay")
	add(p.IDs.Converted, "id", "change in type, but not in value")
	add(p.IDs.New-p.IDs.Undated, "document", "get "+minted)
	add(p.IDs.Undated, "document", "get a new ObjectId, dated now for want of "+console.Escape(p.TimeFrom))
	if p.KeepAs != "" {
		add(p.IDs.Changed(), "id", "be kept in "+console.Escape(p.KeepAs)+", under a unique index")
	}
	return lines
}

// Summarize tells a person what Apply did.
func (r Applied) Summarize(w io.Writer) error {
	text := "Applied and verified:\n" + changeLines(r.Changes)
	switch {
	case len(r.Changes) == 0:
		text = "Nothing to change: the ids and references are already as the plan wants them.\n"
	case r.Already:
		text = "Already applied, so nothing was changed now:\n" + changeLines(r.Changes)
	}
	_, err := io.WriteString(w, text)
	return err
}

func changeLines(changes []Change) string {
	var out strings.Builder
	for _, c := range changes {
		fmt.Fprintf(&out, "  %s: %s (%s, %s)\n", console.Escape(c.Collection),
			console.Count(c.Documents, "document"), console.Count(c.IDs, "id"), console.Count(c.References, "reference"))
	}
	return out.String()
}

// Summarize tells a person what Finish did, and where old ids may remain.
func (f Finished) Summarize(w io.Writer, p *Plan) error {
	text := "Finished: the originals and the mapping are deleted.\n"
	switch {
	case f.Already:
		text = "Already finished: no originals and no mapping are kept.\n"
	case f.Compacted:
		text = "Finished: the originals and the mapping are deleted, and the store is compacted.\n"
	}
	text += "\nOld ids may remain in:\n"
	kept := Field{Collection: p.Collection, Path: p.KeepAs, Form: FormValue}
	if p.KeepAs != "" {
		text += "  " + console.Escape(kept.String()) + ", the --keep-as field\n"
	}
	for _, field := range p.Fields {
		if !field.Rewrite && field.Changes > 0 && !field.same(kept) {
			text += "  " + console.Escape(field.String()) + ", which was left alone\n"
		}
	}
	for _, other := range f.Others {
		text += "  the originals kept by the rekey of " + console.Escape(other) + ", until that is finished\n"
	}
	_, err := io.WriteString(w, text+
		"  the oplog of a replica set, until it rolls over, and a server's logs\n"+
		"  dumps, exports and backups made before now\n"+
		"  a mapping file, if apply wrote one\n")
	return err
}
