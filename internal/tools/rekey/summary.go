package rekey

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// Summarize tells a person what a plan from MakePlan will do.
func (p *Plan) Summarize(w io.Writer, changes []Change) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "Rekey %s to %s: %s\n",
		console.Escape(p.Database+"."+p.Collection), p.To, console.Count(p.IDs.Total(), "document"))
	for _, line := range p.idLines() {
		fmt.Fprintf(out, "  %s\n", line)
	}
	p.writeFields(out)
	if len(p.Dependents) > 0 {
		fmt.Fprint(out, "\nThese were written for the old values, and stay as they are:\n")
	}
	for _, d := range p.Dependents {
		fmt.Fprintf(out, "  %s: %s\n", console.Escape(d.String()), d.Reason)
	}
	if len(p.ShardKeys) > 0 {
		fmt.Fprint(out, "\nShard keys:\n")
	}
	for _, k := range p.ShardKeys {
		for _, remark := range k.remarks() {
			fmt.Fprintf(out, "  %s\n", console.Escape(remark))
		}
	}
	switch undecided := len(p.Undecided()); {
	case undecided > 0:
		fmt.Fprintf(out, "\nUndecided: %s. Nothing can be applied until each has an answer.\n",
			console.Count(undecided, "place"))
	case len(changes) == 0:
		fmt.Fprint(out, "\nNothing will change.\n")
	default:
		fmt.Fprint(out, "\nWill change:\n", changeLines(changes))
	}
	return out.Flush()
}

func (p *Plan) writeFields(out io.Writer) {
	if len(p.Fields) == 0 {
		fmt.Fprint(out, "\nNo other place holds these ids.\n")
		return
	}
	fmt.Fprint(out, "\nPLACE\tFORM\tMATCHES\tDANGLING\tACTION\n")
	spelled := spell(p.Fields)
	var remarks []string
	for _, f := range p.Fields {
		name := spelled[f.place()]
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\n",
			name, f.Form, humanize.Comma(f.Matches), humanize.Comma(f.Dangling), console.Escape(f.action()))
		for _, remark := range f.remarks() {
			remarks = append(remarks, "  "+name+": "+remark+"\n")
		}
	}
	if len(remarks) > 0 {
		fmt.Fprint(out, "\n", strings.Join(remarks, ""))
	}
}

func (f Field) action() string {
	switch {
	case f.rewrites():
		return "rewrite: " + f.Reason
	case f.Rewrite != nil:
		return "leave: " + f.Reason
	case f.Proof == byReferent:
		return f.Reason
	}
	return "UNDECIDED; suggestion: " + f.suggestion()
}

func (f Field) suggestion() string {
	if f.Suggest {
		return "rewrite"
	}
	return "leave"
}

// remarks tells of the values of a place that do not simply match or dangle.
func (f Field) remarks() []string {
	var remarks []string
	add := func(n int64, noun, remark string) {
		if n > 0 {
			remarks = append(remarks, console.Count(n, noun)+" "+remark)
		}
	}
	add(f.WrongType, "value", "of the wrong type")
	add(f.Loose, "value", "in another case, spacing or spelling")
	add(f.Ambiguous, "ambiguous value", "that will stay: several ids fit, or one fits only a part of an address")
	if f.Form == links.DBRef && f.Rewrite != nil && !f.rewrites() && f.Proof == "" {
		add(f.Changes, "DBRef", "that will lead nowhere")
	}
	if f.passedOver && f.Rewrite == nil {
		remarks = append(remarks, "its kind names another collection, so it needs an answer of its own")
	}
	if f.rewrites() && f.place().IsWholeID() {
		add(f.Dangling, "document", "that will keep an id of its own")
	}
	return remarks
}

// String describes the place of a question, without asking it.
func (q Question) String() string {
	total := console.Count(q.Matches+q.Ambiguous+q.Dangling, "value")
	counts := append([]string{humanize.Comma(q.Matches) + " of " + total}, q.remarks()...)
	what := q.Reason
	if q.place().IsWholeID() {
		what = "a rewrite gives both collections the same new ids"
	}
	lines := []string{
		fmt.Sprintf("(%d of %d) %s", q.Number, q.Total, q.Spelling),
		fmt.Sprintf("  form        %s; %s", q.Form, what),
		"  matches     " + strings.Join(counts, "; "),
		"  such as     " + strings.Join(q.Examples, ", "),
		"  suggestion  " + q.suggestion(),
	}
	for i, line := range lines {
		lines[i] = console.Escape(line)
	}
	return strings.Join(lines, "\n")
}

func (d Dependent) String() string {
	collection := qualifiedName(namespace{Database: d.Database, Collection: d.Collection})
	switch d.Kind {
	case "view":
		return "the view " + collection
	case "validator":
		return "the validator of " + collection
	}
	return fmt.Sprintf("the %s %s of %s", d.Kind, d.Name, collection)
}

// describeDatabases names the databases in which the plan rewrites something.
func (p *Plan) describeDatabases() string {
	names := []string{fmt.Sprintf("%q", p.Database)}
	for _, ns := range p.collections() {
		if name := fmt.Sprintf("%q", ns.Database); ns.Database != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 1 {
		return "database " + names[0]
	}
	return "databases " + console.List(names)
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
		index := "a unique index"
		if key := p.shardKey(p.target()); key != nil && !canBeUnique(key.layout, p.KeepAs) {
			index = "an index that cannot be unique, since it is not the shard key; apply itself refuses repeats"
		}
		add(p.IDs.Changed(), "id", "be kept in "+console.Escape(p.KeepAs)+", under "+index)
	}
	return lines
}

// Summarize tells a person what Apply did.
func (r Applied) Summarize(w io.Writer) error {
	text := changeLines(r.Changes)
	if r.Links > 0 {
		text += "Verified " + console.Count(r.Links, "link") + ": each leads to the same document as before.\n"
	}
	if o := r.Online; o != nil {
		text += "Those counts are from when the copies were verified in full. Followed, and verified one by one: " +
			console.Count(o.Carried, "change") + ".\n"
		if o.Pause > 0 {
			text += fmt.Sprintf("Writers were paused for %d ms.\n", o.Pause.Milliseconds())
		}
	}
	switch {
	case len(r.Changes) == 0:
		text = "Nothing to change: the ids and references are already as the plan wants them.\n"
	case r.Already:
		text = "Already applied, so nothing was changed now:\n" + text
	case len(r.Warnings) > 0:
		text = "Applied, with warnings:\n" + text
	default:
		text = "Applied and verified:\n" + text
	}
	_, err := io.WriteString(w, text)
	return err
}

func changeLines(changes []Change) string {
	var out strings.Builder
	for _, c := range changes {
		fmt.Fprintf(&out, "  %s: %s (%s, %s)\n", console.Escape(c.String()),
			console.Count(c.Documents, "document"), console.Count(c.IDs, "id"),
			console.Count(c.References, "reference"))
	}
	return out.String()
}

// Summarize tells a person what Finish did, and where old ids remain. It suggests the command that guards the ids.
func (f Finished) Summarize(w io.Writer, guardCommand string) error {
	text := "Finished: the originals and the mapping are deleted.\n"
	switch {
	case f.Already:
		text = "Already finished: no originals and no mapping are kept.\n"
	case f.Compacted:
		text = "Finished: the originals and the mapping are deleted, and the store is compacted.\n"
	}
	if f.Unguarded {
		text += "The validators are as they were before the cut-over, so old ids are no longer refused.\n"
	}
	switch {
	case f.Remains == nil:
	case len(f.Remains) == 0:
		text += "\nA search found no old id.\n"
	default:
		text += "\nA search found old ids in:\n"
	}
	for _, remain := range f.Remains {
		text += "  " + console.Escape(remain) + "\n"
	}
	text += "\nThey may also remain in:\n"
	for _, other := range f.Others {
		text += "  the originals kept by the rekey of " + console.Escape(other) + ", until that is finished\n"
	}
	_, err := io.WriteString(w, text+
		"  the oplog of a replica set, until it rolls over, and a server's logs\n"+
		"  dumps, exports and backups made before now\n"+
		"  a mapping file, if apply wrote one\n"+
		"\nTo keep bad ids from coming back, run: "+guardCommand+"\n")
	return err
}
