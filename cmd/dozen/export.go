package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/docfile"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
	"github.com/dozen/dozen/internal/tools/transfer"
)

const dumpFormat = "dump"

type exportFlags struct {
	job                     transfer.Export
	collection, format, out string
	filter, sort            string
	since, until, zone      string
	canonical               bool
}

func (a *app) exportCommand() *cobra.Command {
	var f exportFlags
	cmd := &cobra.Command{
		Use:   "export -c NAME [--format jsonl|json|csv|bson|dump] [--canonical] [-o FILE]",
		Short: "Write a collection as JSON, CSV or BSON, or a database as a dump",
		Long: `Write a collection's documents, by default as mongoexport's relaxed JSON Lines.
Canonical JSON and BSON come back from 'dozen import' byte for byte. CSV gives back equal
documents, and text that a spreadsheet would run stays text. A field that the format
cannot hold is named, and the exit status is 1.

--format dump writes a folder as mongodump does, with options, indexes and views. Without
-c it holds the whole database. A file NAME.bson gets NAME.metadata.json beside it, if
the collection has options or indexes.

A document that only looks like Extended JSON, such as {"$oid":"x"}, has its $ written
as \u0024, so that it is read back as a document. A run that is killed leaves a file
.dozen-*.tmp beside the one that -o names.

--since and --until select by the time in the ObjectId; --until is not included.
` + timesHelp,
		Example: `  dozen export -c users > users.jsonl
  dozen export -c users --fields _id,name,address.city --sort name -o users.csv
  dozen export -d shop --format dump -o dump
  dozen export -c orders --since 2024-01 --until 2024-04 --filter '{total: {$gt: 100}}'`,
		Args: noArgument("name the collection with -c, and the file with -o"),
		RunE: interruptible(func(cmd *cobra.Command, _ []string) error {
			if f.format == dumpFormat {
				return a.runDump(cmd, f)
			}
			if f.collection == "" {
				return usageError(cmd, "name the collection to export with -c")
			}
			if err := errors.Join(f.parseOutput(), f.parseQuery()); err != nil {
				return err
			}
			return a.runExport(cmd.Context(), f)
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.collection, "collection", "c", "", "`name` of the collection to write")
	flags.StringVar(&f.format, "format", "",
		"`format`: jsonl, json (an array), csv, bson or dump\n(default jsonl, unless -o ends in .csv or .bson)")
	flags.BoolVar(&f.canonical, "canonical", false, "write canonical Extended JSON, which keeps every type")
	flags.StringVarP(&f.out, "out", "o", "", "the `file` to write, replaced only on success; .gz and .zst compress")
	flags.StringVar(&f.filter, "filter", "", "only the documents that match this `query`, in JSON or shell syntax")
	flags.StringSliceVarP(&f.job.Fields, "fields", "f", nil, "only these `fields`, such as name,address.city")
	flags.StringVar(&f.sort, "sort", "", "the `order`, as '{age: -1, name: 1}' or -age,name")
	flags.StringVar(&f.since, "since", "", "only ObjectIds made at or after this `time`")
	flags.StringVar(&f.until, "until", "", "only ObjectIds made before this `time`")
	addZoneFlag(cmd, &f.zone)
	flags.Int64Var(&f.job.Skip, "skip", 0, "leave out the first `n` documents")
	flags.Int64Var(&f.job.Limit, "limit", 0, "write at most `n` documents")
	completeWords(cmd, "format", "jsonl", "json", "csv", "bson", dumpFormat)
	return cmd
}

func (f *exportFlags) parseOutput() (err error) {
	for i, field := range f.job.Fields {
		f.job.Fields[i] = strings.TrimSpace(field)
	}
	if slices.Contains(f.job.Fields, "") {
		return errors.New("--fields: a name is empty")
	}
	if f.canonical {
		f.job.Mode = extjson.Canonical
	}
	if f.format == "" {
		f.job.Format, err = docfile.FormatFor(f.out)
	} else {
		f.job.Format, err = docfile.ParseFormat(f.format)
	}
	return err
}

func (f *exportFlags) parseQuery() (err error) {
	if f.job.Skip < 0 || f.job.Limit < 0 {
		return errors.New("--skip and --limit cannot be negative")
	}
	if f.filter != "" {
		f.job.Filter, err = extjson.ParseDoc([]byte(f.filter))
		if err != nil {
			return fmt.Errorf("--filter: %w", err)
		}
	}
	f.job.Sort, err = parseSort(f.sort)
	if err != nil {
		return fmt.Errorf("--sort: %w", err)
	}
	if f.since == "" && f.until == "" {
		return nil
	}
	parser, err := timeParser(f.zone)
	if err != nil {
		return err
	}
	bounds, err := parser.Between(f.since, f.until)
	f.job.Period = &bounds
	return err
}

func parseSort(text string) (rawbson.Doc, error) {
	if strings.Contains(text, ":") {
		return extjson.ParseDoc([]byte("{" + strings.Trim(text, "{} \t\n") + "}"))
	}
	var b rawbson.Builder
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '{' || r == '}' }) {
		field, descending := strings.CutPrefix(strings.TrimSpace(field), "-")
		if descending {
			b.Int32(field, -1)
		} else {
			b.Int32(strings.TrimPrefix(field, "+"), 1)
		}
	}
	return b.Doc(), nil
}

func (a *app) runExport(ctx context.Context, f exportFlags) error {
	var lost []string
	f.job.Lost = func(field, cause string) {
		lost = append(lost, fmt.Sprintf("the field %.80q will not come back as it is: %s", field, cause))
	}
	if err := a.writeExport(ctx, f); err != nil || lost == nil {
		return err
	}
	for _, line := range lost {
		a.notef("%s; --format bson holds everything", line)
	}
	return errRejected
}

func (a *app) writeExport(ctx context.Context, f exportFlags) error {
	toFile := f.out != "" && f.out != "-"
	if !toFile && f.job.Format == docfile.BSON && isTerminal(a.stdout) {
		return errors.New("BSON is not for a terminal; write it to a file with -o")
	}
	db, err := a.target().ForScanning(ctx, a.database())
	if err != nil {
		return err
	}
	collection := db.Collection(f.collection)
	f.job.Notice = func(n docfile.Notice) { a.notef("%s", n.Text) }
	if toFile || !isTerminal(a.stdout) {
		f.job.Progress = a.progress()
	}
	if !toFile {
		_, err := f.job.Run(ctx, collection, a.stdout)
		return err
	}
	count, err := f.job.ToFile(ctx, collection, f.out)
	if err != nil {
		return err
	}
	a.notef("%s: exported %d", f.out, count)
	metadata, err := f.job.AddMetadata(ctx, collection, f.out)
	if metadata != "" && err == nil {
		a.notef("%s: wrote its options and indexes", metadata)
	}
	return err
}

func (a *app) runDump(cmd *cobra.Command, f exportFlags) error {
	if f.out == "" || f.out == "-" {
		return usageError(cmd, "name the folder for the dump with -o")
	}
	for _, name := range []string{"canonical", "filter", "fields", "sort", "since", "until", "skip", "limit"} {
		if cmd.Flags().Changed(name) {
			return usageError(cmd, "a dump holds whole collections; for --%s use --format bson", name)
		}
	}
	db, err := a.target().ForScanning(cmd.Context(), a.database())
	if err != nil {
		return err
	}
	wrote := func(path string, count int64) { a.notef("%s: exported %d", path, count) }
	dump := transfer.Dump{Dir: f.out, Collection: f.collection, Progress: a.progress(), Wrote: wrote}
	return dump.Run(cmd.Context(), db)
}
