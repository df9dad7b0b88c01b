package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/docfile"
	"github.com/dozen/dozen/internal/tools/transfer"
)

// refusalsOnScreen is how many refusals a terminal is shown. A pipe or a log gets them all.
const refusalsOnScreen = 20

// An importReport tells the user what an import is doing.
type importReport struct {
	*app
	bar      *console.Bar
	refusals int
	lost     []string
}

func (r *importReport) notice(n docfile.Notice) {
	if n.Loss {
		r.lost = append(r.lost, n.Text)
	}
	r.say(n.Text)
}

func (r *importReport) refused(place docfile.Place, cause string) {
	r.refusals++
	switch {
	case r.bar == nil || r.refusals <= refusalsOnScreen:
		r.say(place.String() + ": " + cause)
	case r.refusals == refusalsOnScreen+1:
		r.say("more records are refused; to see them all, use --rejects FILE or send standard error to a file")
	}
}

// say prints a line that may quote the input, whose control characters must not reach a terminal.
func (r *importReport) say(line string) {
	r.bar.Clear()
	r.notef("%s", console.Escape(line))
}

func (r *importReport) end(s transfer.Summary, err error, f importFlags) error {
	r.bar.Clear()
	if f.asJSON {
		err = errors.Join(err, json.NewEncoder(r.stdout).Encode(struct {
			transfer.Summary
			LeftOut []string `json:"leftOut,omitempty"`
			DryRun  bool     `json:"dryRun,omitempty"`
		}{s, r.lost, f.job.DryRun}))
	} else if err == nil || s.Read > 0 {
		r.summarise(s, f.job.DryRun)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%w; %s", err, wentIn(s.Inserted+s.Replaced, f.job))
	case s.Duplicates+s.Rejected > 0 || len(r.lost) > 0:
		return errRejected
	}
	return nil
}

func wentIn(n int64, job transfer.Import) string {
	switch {
	case job.DryRun:
		return "nothing was changed"
	case job.Drop && n == 0:
		return "0 documents went in, and no collection was replaced"
	case n == 1:
		return "1 document went in"
	}
	return fmt.Sprintf("%d documents went in", n)
}

func (r *importReport) summarise(s transfer.Summary, dryRun bool) {
	line := func(label string, c transfer.Counts) {
		r.say(fmt.Sprintf("%s: read %d, inserted %d, replaced %d, duplicates %d, rejected %d",
			label, c.Read, c.Inserted, c.Replaced, c.Duplicates, c.Rejected))
	}
	for _, c := range s.Collections {
		line(c.Database+"."+c.Name, c.Counts)
	}
	if len(s.Collections) != 1 || s.Collections[0].Counts != s.Counts {
		line("in all", s.Counts)
	}
	if dryRun {
		r.say("this was a dry run: nothing was changed")
	}
}
