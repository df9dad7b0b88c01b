package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/docfile"
	"github.com/dozen/dozen/internal/tools/lib/docfile/sheet"
	"github.com/dozen/dozen/internal/tools/transfer"
)

type importFlags struct {
	job           transfer.Import
	reading       docfile.Options
	mode, rejects string
	types         []string
	asJSON        bool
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
exit status is 1.

Scripts are never run. Import follows use, connect, new Mongo().getDB, getSiblingDB and
variables that hold their results, and reads insert, insertOne, insertMany, save,
createIndex and createCollection. It skips drop() and rejects anything else.

A broken record of JSON Lines ends with its line. A document may span lines there only
if they are indented. In other text a broken record ends where its brackets close.

In CSV, empty rows and repeats of the header are skipped. A row of totals, or one with
too many cells, is rejected. A quote inside an unquoted cell is text. In a header,
a\.b is a name with a dot.`,
		Example: `  dozen import users.json
  dozen import dump/ --drop
  dozen import staff.csv --id badge --types zip:string --rejects refused.csv
  mongodump --archive | dozen import -`,
		ValidArgsFunction: completeFiles,
		RunE: interruptible(func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 && isTerminal(a.stdin) {
				return usageError(cmd, "want a file or folder to import, or - for standard input")
			}
			if len(paths) == 0 {
				paths = []string{docfile.Stdin}
			}
			return a.runImport(cmd.Context(), f, paths)
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.job.Collection, "collection", "c", "", "`name` of the collection (default the file's name)")
	flags.StringVar(&f.mode, "mode", "insert",
		"`mode` for an _id that is already there:\ninsert (refuse), upsert (replace) or merge")
	flags.BoolVar(&f.job.Drop, "drop", false, "replace each collection, once the whole input has been read")
	flags.BoolVar(&f.job.DryRun, "dry-run", false, "say what would happen, and change nothing")
	flags.StringVar(&f.rejects, "rejects", "", "keep every refused record in this `file`")
	flags.BoolVar(&f.asJSON, "json", false, "print the summary as JSON")
	addEncodingFlag(cmd, &f.reading.Encoding)
	flags.StringVar(&f.reading.Table.ID, "id", "", "CSV: the `column` that becomes _id")
	flags.StringSliceVar(&f.types, "types", nil, "CSV: `COLUMN:TYPE,...` where TYPE is one of\n"+sheet.TypeNames())
	addTableFlags(cmd, &f.reading.Table)
	completeWords(cmd, "mode", "insert", "upsert", "merge")
	return cmd
}

func addEncodingFlag(cmd *cobra.Command, encoding *string) {
	cmd.Flags().StringVar(encoding, "encoding", "", "the `encoding` of text that is not UTF-8, such as windows-1252")
}

// addTableFlags adds the flags that say how a CSV file is laid out.
func addTableFlags(cmd *cobra.Command, table *sheet.Options) {
	flags := cmd.Flags()
	flags.StringSliceVarP(&table.Fields, "fields", "f", nil, "CSV: the `names` of the columns, if there is no header")
	flags.Func("separator", "CSV: the `character` between cells, or tab", func(s string) error {
		if s == "tab" || s == `\t` {
			s = "\t"
		}
		if len(s) != 1 || strings.ContainsAny(s, "\"\r\n") {
			return errors.New("want one ASCII character or tab")
		}
		table.Separator = s[0]
		return nil
	})
	flags.Func("header-row", "CSV: the `number` of the header's row, counted from 1", func(s string) error {
		n, err := strconv.Atoi(s)
		if err != nil || n < 1 {
			return errors.New("want the number of a row, from 1")
		}
		table.HeaderRow = n
		return nil
	})
}

func (a *app) runImport(ctx context.Context, f importFlags, paths []string) error {
	signal.Ignore(syscall.SIGPIPE) // A reader of the messages that goes away, such as head, must not end the import.
	mode, err := transfer.ParseMode(f.mode)
	if err != nil {
		return fmt.Errorf("--mode: %w", err)
	}
	f.reading.Table.Types, err = sheet.ParseTypes(f.types)
	if err != nil {
		return fmt.Errorf("--types: %w", err)
	}
	report := &importReport{app: a}
	f.reading.Stdin, f.reading.Notice = a.stdin, report.notice
	f.reading.DescribeTables = true
	f.reading.NeedDatabase = a.dbFlag == ""
	sources, err := docfile.Find(paths, f.reading)
	if err != nil {
		return err
	}
	var size int64
	for _, source := range sources {
		size += source.Size
	}
	report.bar = a.progress().Bytes("import", size)

	job := &f.job
	job.Mode = mode
	job.Connect, job.Database, job.DefaultDatabase = a.target().ForWriting, a.dbFlag, a.database()
	job.WriteConcern, job.RetryWrites = a.target().WriteConcern(), a.target().RetriesWrites()
	if job.DryRun {
		job.Connect = a.target().ForReading
	}
	job.Refused, job.Notice, job.Progress = report.refused, report.notice, report.bar.Add
	summary, err := f.run(ctx, sources)
	return report.end(summary, err, f)
}

// run imports the sources, and keeps the refused records if --rejects names a file.
func (f importFlags) run(ctx context.Context, sources []*docfile.Source) (transfer.Summary, error) {
	job, path := f.job, f.rejects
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
