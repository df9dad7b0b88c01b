package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dozen/dozen/internal/tools/docfile"
	"github.com/dozen/dozen/internal/tools/docfile/sheet"
	"github.com/dozen/dozen/internal/tools/progress"
	"github.com/dozen/dozen/internal/tools/transfer"
	"github.com/dozen/dozen/internal/tools/wording"
)

type importFlags struct {
	job                      transfer.Import
	reading                  docfile.Options
	mode, separator, rejects string
	types                    []string
	asJSON                   bool
}

func (a *app) importCommand() *cobra.Command {
	var f importFlags
	cmd := &cobra.Command{
		Use:   "import [-c NAME] [--json] PATH...",
		Short: "Load JSON, shell text, CSV, BSON and dumps without changing an id",
		Long: `Load files, folders, or standard input (-). The format is recognised from the content:
JSON in any layout, Extended JSON, shell text and scripts of inserts, CSV and TSV, and
mongodump's files, folders and archives; plain, gzip or zstd; UTF-8 or UTF-16.

A file goes into the collection of its name. Dumps and scripts name their own.
A bad record or a duplicate is reported with its place, the others go in, and the
exit status is 1.`,
		Example: `  dozen import users.json
  dozen import dump/ --drop
  dozen import staff.csv --id badge --types zip:string --rejects refused.csv
  mongodump --archive | dozen import -`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 && isTerminal(a.stdin) {
				return errors.New("want a file or folder to import, or - for standard input; see 'dozen import --help'")
			}
			if len(paths) == 0 {
				paths = []string{docfile.Stdin}
			}
			if err := f.parse(); err != nil {
				return err
			}
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			return a.runImport(ctx, f, paths)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.job.Collection, "collection", "c", "", "collection `name` (default the file's name)")
	flags.StringVar(&f.mode, "mode", "insert", "for an _id that is already there: insert (refuse), upsert (replace) or merge")
	flags.BoolVar(&f.job.Drop, "drop", false, "replace each collection, once the whole input has been read")
	flags.BoolVar(&f.job.DryRun, "dry-run", false, "say what would happen, and change nothing")
	flags.StringVar(&f.rejects, "rejects", "", "keep every refused record in this `file`")
	flags.BoolVar(&f.asJSON, "json", false, "print the summary as JSON")
	flags.StringVar(&f.reading.Encoding, "encoding", "", "`name` of an encoding other than UTF-8 or UTF-16, such as windows-1252")
	flags.StringVar(&f.reading.Table.ID, "id", "", "CSV: the `column` that becomes _id")
	flags.StringSliceVar(&f.types, "types", nil, "CSV: `COLUMN:TYPE,...` where TYPE is "+sheet.TypeNames())
	flags.StringSliceVarP(&f.reading.Table.Fields, "fields", "f", nil, "CSV: the `names` of the columns, if there is no header")
	flags.StringVar(&f.separator, "separator", "", "CSV: the `character` between cells, or tab (default from the content)")
	return cmd
}

func (f *importFlags) parse() (err error) {
	if f.job.Mode, err = transfer.ParseMode(f.mode); err != nil {
		return fmt.Errorf("--mode: %w", err)
	}
	if f.reading.Table.Types, err = sheet.ParseTypes(f.types); err != nil {
		return fmt.Errorf("--types: %w", err)
	}
	switch s := f.separator; {
	case s == "tab" || s == `\t`:
		f.reading.Table.Separator = '\t'
	case len(s) == 1 && !strings.ContainsAny(s, "\"\r\n"):
		f.reading.Table.Separator = s[0]
	case s != "":
		return fmt.Errorf("--separator: want one ASCII character or tab, got %q", s)
	}
	return nil
}

func (a *app) runImport(ctx context.Context, f importFlags, paths []string) error {
	report := &importReport{app: a}
	f.reading.Stdin, f.reading.Notice = a.stdin, report.notice
	sources, err := docfile.Find(paths, f.reading)
	if err != nil {
		return err
	}
	var size int64
	for _, source := range sources {
		size += source.Size
	}
	report.bar = a.progress().Bytes("import", size)

	job := f.job
	job.Connect, job.Database, job.DefaultDatabase = a.target().ForWriting, a.dbFlag, a.database()
	job.WriteConcern = a.target().WriteConcern()
	if job.DryRun {
		job.Connect = a.target().ForReading
	}
	job.Refused, job.Notice, job.Progress = report.refused, report.notice, report.bar.Add
	summary, err := runKeepingRejects(ctx, job, sources, f.rejects)
	return report.end(summary, err, f)
}

func runKeepingRejects(ctx context.Context, job transfer.Import, sources []*docfile.Source, path string) (transfer.Summary, error) {
	if path == "" {
		return job.Run(ctx, sources)
	}
	if old, err := os.Stat(path); err == nil {
		for _, source := range sources {
			if input, err := os.Stat(source.Path); err == nil && os.SameFile(old, input) {
				return transfer.Summary{}, fmt.Errorf("--rejects: %s is also an input", path)
			}
		}
	}
	file, err := docfile.Create(path)
	if err != nil {
		return transfer.Summary{}, err
	}
	buffered := bufio.NewWriter(file)
	job.Rejects = buffered
	summary, err := job.Run(ctx, sources)
	if flushErr := buffered.Flush(); flushErr != nil || err != nil && summary.Duplicates+summary.Rejected == 0 {
		return summary, errors.Join(err, flushErr, file.Discard())
	}
	return summary, errors.Join(err, file.Commit())
}

// refusalsOnScreen is how many refusals a terminal is shown. A pipe or a log gets them all.
const refusalsOnScreen = 20

// An importReport tells the user what an import is doing.
type importReport struct {
	*app
	bar      *progress.Bar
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
	switch r.refusals++; {
	case r.bar == nil || r.refusals <= refusalsOnScreen:
		r.say(place.String() + ": " + cause)
	case r.refusals == refusalsOnScreen+1:
		r.say("more records are refused; to see them all, use --rejects FILE or send standard error to a file")
	}
}

// say prints a line that may quote the input, whose control characters must not reach a terminal.
func (r *importReport) say(line string) {
	r.bar.Clear()
	r.notef("%s", wording.Escape(line))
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
