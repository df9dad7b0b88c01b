package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dozen/dozen/internal/tools/lib/idtext"
	"github.com/dozen/dozen/internal/tools/lib/period"
	"github.com/dozen/dozen/internal/tools/lib/target"
	"github.com/dozen/dozen/objectid"
)

func (a *app) inspectCommand() *cobra.Command {
	p := &inspector{app: a}
	var zone string
	cmd := &cobra.Command{
		Use:   "inspect [--json] [ID...]",
		Short: "Show when an ObjectId was made, and its other parts",
		Long: `Draw the twelve bytes of each id with their parts, its time and its age, and warn
if the date is implausible or the bytes are really text.

An ID may be pasted as it is: bare, in quotes, as ObjectId("…") or as {"$oid":"…"}.
With no ID, inspect finds the ids in standard input, which may be any text.

The exit status is 1 if an ID is not an ObjectId, or if the input holds none.`,
		Example: `  dozen inspect 5349b4ddd2781d08c09890f4
  dozen inspect 'ObjectId("5349b4ddd2781d08c09890f4")' --tz Asia/Tokyo
  tail -f app.log | dozen inspect --brief`,
		RunE: func(_ *cobra.Command, args []string) (err error) {
			p.zone, err = period.LoadZone(zone)
			if err != nil {
				return err
			}
			p.out = bufio.NewWriter(a.stdout)
			if len(args) == 0 {
				return p.searchInput()
			}
			return p.readArguments(args)
		},
	}
	cmd.Flags().BoolVar(&p.asJSON, "json", false, "print a line of JSON for each id")
	cmd.Flags().BoolVar(&p.brief, "brief", false, "print each id with its time, age and warnings on one line")
	cmd.Flags().StringVar(&zone, "tz", "local", "time `zone` to show beside UTC: Europe/Paris, +05:30")
	cmd.MarkFlagsMutuallyExclusive("json", "brief")
	return cmd
}

// An inspector is one run of dozen inspect.
type inspector struct {
	*app
	asJSON, brief bool
	zone          *time.Location
	out           *bufio.Writer
	shown         int
}

func (p *inspector) readArguments(args []string) (result error) {
	for _, arg := range args {
		before := p.shown
		// Searching, rather than parsing, also takes a pasted document or log line.
		for found := range idtext.Find(strings.NewReader(arg)) {
			if err := p.show(found.ID, 0); err != nil {
				return err
			}
		}
		if err := p.out.Flush(); err != nil {
			return err
		}
		if p.shown == before {
			p.explain(arg)
			result = errRejected
		}
	}
	return result
}

// explain says what an argument without an id is instead.
func (p *inspector) explain(arg string) {
	if info, err := os.Stat(arg); err == nil && info.Mode().IsRegular() {
		p.notef("%q is a file, not an ObjectId; to find the ids in it, run: dozen inspect < FILE", arg)
	} else if _, err := idtext.Parse(target.MaskPasswords(arg)); err != nil {
		p.notef("%v", err)
	}
}

func (p *inspector) searchInput() error {
	if isTerminal(p.stdin) {
		p.notef("paste ids, or any text that holds them; Ctrl-D ends")
	}
	in := &searchedInput{r: p.stdin, out: p.out}
	for found, err := range idtext.Find(in) {
		if err != nil {
			return err
		}
		if err := p.show(found.ID, found.Line); err != nil {
			return err
		}
	}
	if p.shown > 0 {
		return p.out.Flush()
	}
	p.notef("no ObjectId in standard input")
	if words := strings.Fields(string(in.start)); len(words) == 1 && len(in.start) < maxLoneWord {
		p.explain(words[0])
	}
	return errRejected
}

func (p *inspector) show(id objectid.ID, line int) error {
	report := idtext.Report{ID: id, Line: line, Now: time.Now().In(p.zone)}
	p.shown++
	switch {
	case p.asJSON:
		return report.JSON(p.out)
	case p.brief:
		return report.Brief(p.out)
	case p.shown > 1:
		fmt.Fprintln(p.out)
	}
	return report.Draw(p.out)
}

// maxLoneWord bounds the input that is explained as a failed attempt at an id.
const maxLoneWord = 80

// A searchedInput remembers how it started, and flushes the output before each
// read, so that the ids of a live log appear as they are written.
type searchedInput struct {
	r     io.Reader
	out   *bufio.Writer
	start []byte
}

func (in *searchedInput) Read(b []byte) (int, error) {
	if err := in.out.Flush(); err != nil {
		return 0, err
	}
	n, err := in.r.Read(b)
	in.start = append(in.start, b[:min(n, maxLoneWord-len(in.start))]...)
	return n, err
}
