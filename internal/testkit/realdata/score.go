package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/dozen/dozen/internal/tools/audit"
	"github.com/dozen/dozen/internal/tools/audit/report"
)

// A score compares the audit's answers with the labels.
type score struct {
	sources          int
	keys, reported   map[string]int // by label: how many there are, and how many have a personal-id finding
	rightKind        int
	databases        int
	tables           int
	references       int // that are labelled
	followed         int // those of them that the audit lists
	broken, mistaken int // broken-reference findings, and those of them on no labelled reference
	mistakes         []string
}

func newScore() *score { return &score{keys: map[string]int{}, reported: map[string]int{}} }

// add audits the sets of a source, which have been built below dir.
func (s *score) add(ctx context.Context, from *source, dir string) error {
	s.sources++
	for i, k := range from.keys {
		r, err := auditFolder(ctx, from.keyFolder(dir, i))
		if err != nil {
			return err
		}
		s.addKey(from, k, r.Collections[0])
	}
	if len(from.tables) == 0 {
		return nil
	}
	r, err := auditFolder(ctx, from.databaseFolder(dir))
	if err != nil {
		return err
	}
	s.databases++
	for _, c := range r.Collections {
		i := slices.IndexFunc(from.tables, func(t table) bool { return t.collection() == c.Name })
		if i < 0 {
			return fmt.Errorf("%s is not in tables.tsv; build into an empty directory", c.File)
		}
		s.addTable(from, from.tables[i], c)
	}
	return nil
}

func auditFolder(ctx context.Context, folder string) (*report.Report, error) {
	return audit.Files(ctx, audit.Input{Paths: []string{folder}}, audit.Options{Reveal: true})
}

func (s *score) addKey(from *source, k key, c report.Collection) {
	s.keys[k.label]++
	i := slices.IndexFunc(c.Findings, func(f report.Finding) bool { return f.Rule == "personal-id" })
	if i < 0 {
		if k.label != notPersonal && k.label != unclear {
			s.note(from, k.table, "missed %s in %s", k.label, k.column)
		}
		return
	}
	s.reported[k.label]++
	if slices.Contains(c.Findings[i].Kinds, k.label) {
		s.rightKind++
	}
	if k.label == notPersonal {
		s.note(from, k.table, "false alarm on %s: %q", k.column, c.Findings[i].Evidence)
	}
}

func (s *score) addTable(from *source, t table, c report.Collection) {
	isLabelled := func(r report.Reference) bool { return slices.Contains(t.references, r.Field+"="+r.Target) }
	s.tables++
	s.references += len(t.references)
	for _, r := range c.References {
		if isLabelled(r) {
			s.followed++
		}
	}
	for _, f := range c.Findings {
		if f.Reference == nil {
			continue
		}
		s.broken++
		if !isLabelled(*f.Reference) {
			s.mistaken++
			s.note(from, t, "false broken-reference: %s (%s)", f.Summary, f.Counts())
		}
	}
}

func (s *score) note(from *source, t table, format string, args ...any) {
	s.mistakes = append(s.mistakes, from.repository+" "+t.path+": "+fmt.Sprintf(format, args...))
}

func (s *score) write(w io.Writer) {
	var personal, found int
	for _, label := range slices.Sorted(maps.Keys(s.keys)) {
		fmt.Fprintf(w, "%-14s %3d of %3d reported\n", label, s.reported[label], s.keys[label])
		if label != notPersonal && label != unclear {
			personal += s.keys[label]
			found += s.reported[label]
		}
	}
	fmt.Fprintf(w, "%d sources\n", s.sources)
	fmt.Fprintf(w, "found: %s, %d with the labelled kind\n", share(found, personal), s.rightKind)
	fmt.Fprintf(w, "false alarms: %s\n", share(s.reported[notPersonal], s.keys[notPersonal]))
	fmt.Fprintf(w, "references followed: %s, in %d tables of %d databases\n",
		share(s.followed, s.references), s.tables, s.databases)
	fmt.Fprintf(w, "false broken-reference: %d of %d findings\n", s.mistaken, s.broken)
}

func share(some, all int) string {
	return fmt.Sprintf("%d of %d (%.1f%%)", some, all, 100*float64(some)/float64(max(all, 1)))
}
