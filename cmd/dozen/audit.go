package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"golang.org/x/term"

	"github.com/dozen/dozen/internal/tools/audit"
	"github.com/dozen/dozen/internal/tools/audit/report"
)

type auditFlags struct {
	options                 audit.Options
	input                   audit.Input
	format, failOn, maxRisk string
	ignore                  []string
	baseline                string
	allDatabases            bool
}

func (a *app) auditCommand() *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use:   "audit [PATH...]",
		Short: "Check ids for personal data, collisions, mixed types, broken references and cost",
		Long: `Check the _id fields of files, dumps, the store or a MongoDB cluster, and change nothing.
A file is a collection, named after it; - is standard input. With no PATH, audit
one database of the store, or all of them with --all-databases.

The rules, by severity:
` + rulesHelp() + `
The exit status is 1 if a finding reaches --fail-on or something cannot be read.
With --baseline, only what is new since that report counts.
A clean report is no proof of compliance.`,
		Example: `  dozen audit users.jsonl orders.jsonl
  dozen audit --format html dump/ > audit.html
  dozen audit --store mongodb://localhost/shop --sample 100000
  dozen audit --fail-on medium --ignore mixed-types:events
  dozen audit --all-databases --baseline audit.json`,
		ValidArgsFunction: completeFiles,
		RunE: interruptible(func(cmd *cobra.Command, paths []string) error {
			if cmd.Flags().Changed("sample") && f.options.Sample < 1 {
				return fmt.Errorf("--sample: want at least 1 document, got %d", f.options.Sample)
			}
			if f.allDatabases && (a.dbFlag != "" || f.options.Collection != "") {
				return errors.New("--all-databases cannot be combined with -d or -c")
			}
			if cmd.Flags().Changed("baseline") && f.baseline == "" {
				return errors.New("--baseline: want the path of a JSON report")
			}
			return a.runAudit(cmd.Context(), paths, f)
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.options.Collection, "collection", "c", "", "report only on the collection with this `name`")
	flags.BoolVar(&f.allDatabases, "all-databases", false, "audit every database, and the references between them")
	flags.StringVar(&f.baseline, "baseline", "", "fail only on findings that the JSON report in this `file` lacks")
	flags.StringVar(&f.format, "format", "text", "`format` of the report: text, json or html")
	flags.StringVar(&f.failOn, "fail-on", "high",
		"the least `severity` that gives exit status 1:\nhigh, medium, low or none")
	flags.StringArrayVar(&f.ignore, "ignore", nil, "silence a `rule[:collection]`; may be repeated")
	flags.BoolVar(&f.options.Reveal, "reveal", false, "show values and map keys from the data, which are masked")
	flags.Int64Var(&f.options.Sample, "sample", 0, "examine only `n` random documents of each collection (default all)")
	flags.StringVar(&f.maxRisk, "max-risk", report.Percent(audit.DefaultMaxRisk),
		"the accepted `chance` that random ids repeat,\nas a percentage or a fraction")
	addEncodingFlag(cmd, &f.input.Encoding)
	addTableFlags(cmd, &f.input.Table)
	completeWords(cmd, "format", "text", "json", "html")
	completeWords(cmd, "fail-on", "high", "medium", "low", "none")
	completeWords(cmd, "ignore", audit.RuleNames()...)
	return cmd
}

func rulesHelp() string {
	const perLine = 4
	var help strings.Builder
	for _, severity := range []report.Severity{report.High, report.Medium, report.Low} {
		label := severity.String()
		for names := range slices.Chunk(audit.RuleNames(severity), perLine) {
			fmt.Fprintf(&help, "  %-8s%s\n", label, strings.Join(names, " "))
			label = ""
		}
	}
	return help.String()
}

func (a *app) runAudit(ctx context.Context, paths []string, f auditFlags) (err error) {
	write, known := map[string]func(*report.Report, io.Writer) error{
		"text": func(r *report.Report, w io.Writer) error { return r.WriteText(w, a.reportTerminal()) },
		"json": (*report.Report).WriteJSON,
		"html": (*report.Report).WriteHTML,
	}[f.format]
	if !known {
		return fmt.Errorf("--format: want text, json or html, got %q", f.format)
	}
	failOn, fails := report.ParseSeverity(f.failOn)
	if !fails && f.failOn != "none" {
		return fmt.Errorf("--fail-on: want high, medium, low or none, got %q", f.failOn)
	}
	o := f.options
	o.MaxRisk, err = parseChance(f.maxRisk)
	if err != nil {
		return fmt.Errorf("--max-risk: %w", err)
	}
	for _, text := range f.ignore {
		ignore, err := audit.ParseIgnore(text)
		if err != nil {
			return fmt.Errorf("--ignore: %w", err)
		}
		o.Ignore = append(o.Ignore, ignore)
	}
	if f.baseline != "" {
		o.Baseline, err = readBaseline(f.baseline)
		if err != nil {
			return fmt.Errorf("--baseline: %w", err)
		}
	}
	if len(paths) == 0 && a.storeFlag != "" {
		o.Store = a.target().String()
	}
	o.Progress, o.Warn = a.progress(), func(message string) { a.notef("%s", message) }

	var r *report.Report
	switch {
	case len(paths) > 0:
		f.input.Paths, f.input.Stdin, f.input.Database = paths, a.stdin, a.dbFlag
		r, err = audit.Files(ctx, f.input, o)
	case f.allDatabases:
		r, err = a.auditAllDatabases(ctx, o)
	default:
		r, err = a.auditStore(ctx, o)
	}
	if err != nil {
		return err
	}
	if err := write(r, a.stdout); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	if r.IsIncomplete() || fails && r.Reaches(failOn) {
		return errRejected
	}
	return nil
}

func (a *app) auditStore(ctx context.Context, o audit.Options) (*report.Report, error) {
	db, err := a.target().ForScanning(ctx, a.database())
	if err != nil {
		return nil, err
	}
	r, err := audit.Database(ctx, db, a.target().String(), o)
	if err == nil && a.dbFlag != "" && len(r.Collections) == 0 { // A mistyped name must not pass for a clean audit.
		return nil, fmt.Errorf("the database %q has no collection to audit", a.dbFlag)
	}
	return r, err
}

func (a *app) auditAllDatabases(ctx context.Context, o audit.Options) (*report.Report, error) {
	client, err := a.target().Existing(ctx)
	if err != nil {
		return nil, err
	}
	names, err := audit.DatabaseNames(ctx, client)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 { // A user without rights must not get a clean audit.
		return nil, fmt.Errorf("%s has no database that this user may see", a.target())
	}
	dbs := make([]*mongo.Database, len(names))
	for i, name := range names {
		dbs[i], err = a.target().ForScanning(ctx, name)
		if err != nil {
			return nil, err
		}
	}
	return audit.Databases(ctx, dbs, a.target().String(), o)
}

func readBaseline(path string) (*report.Baseline, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	baseline, err := report.ReadBaseline(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return baseline, nil
}

func (a *app) reportTerminal() report.Terminal {
	const widest = 110
	if !isTerminal(a.stdout) {
		return report.Terminal{}
	}
	width, _, _ := term.GetSize(int(a.stdout.(*os.File).Fd())) // Without a width, nothing is wrapped.
	return report.Terminal{Width: min(width, widest), Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// parseChance reads 0.009% or 0.00009.
func parseChance(text string) (float64, error) {
	number, isPercent := strings.CutSuffix(text, "%")
	if isPercent {
		number += "e-2"
	}
	if chance, err := strconv.ParseFloat(number, 64); err == nil && chance > 0 && chance < 1 {
		return chance, nil
	}
	return 0, fmt.Errorf("want a chance above 0 and below 100%%, such as 0.009%% or 0.00009, got %q", text)
}
