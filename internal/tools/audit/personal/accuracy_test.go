package personal

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A labelledColumn is a collection with the kinds that should be found in it.
type labelledColumn struct {
	name, note string
	kinds      []string // none if it is not personal
	lines      []string // documents in Extended JSON
}

func parseKinds(text string) []string {
	if text == "none" {
		return nil
	}
	return strings.Split(text, ",")
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil && strings.HasSuffix(path, ".gz") {
		var r io.Reader
		r, err = gzip.NewReader(bytes.NewReader(data))
		if err == nil {
			data, err = io.ReadAll(r)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(strings.ReplaceAll(string(data), "\r\n", "\n"))
}

func sampleCorpus(t *testing.T) (columns []labelledColumn) {
	for _, line := range strings.Split(readFile(t, "testdata/sample/labels.tsv"), "\n")[1:] {
		f := strings.Split(line, "\t")
		lines := strings.Split(readFile(t, filepath.Join("testdata/sample", f[0])), "\n")
		columns = append(columns, labelledColumn{strings.TrimSuffix(f[0], ".jsonl"), f[2], parseKinds(f[1]), lines})
	}
	return columns
}

// generatedCorpus reads collections that each begin with "# name<tab>kinds<tab>note".
func generatedCorpus(t *testing.T, path string) (columns []labelledColumn) {
	for _, block := range strings.Split("\n"+readFile(t, path), "\n# ")[1:] {
		lines := strings.Split(block, "\n")
		f := strings.Split(lines[0], "\t")
		columns = append(columns, labelledColumn{f[0], f[2], parseKinds(f[1]), lines[1:]})
	}
	return columns
}

func tuningCorpus(t *testing.T) []labelledColumn {
	columns := sampleCorpus(t)
	paths, err := filepath.Glob("testdata/tuning*.txt.gz")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no tuning sets: %v", err)
	}
	for _, path := range paths {
		columns = append(columns, generatedCorpus(t, path)...)
	}
	return columns
}

func documentsOf(t *testing.T, lines []string) (docs []rawbson.Doc) {
	t.Helper()
	for _, line := range lines {
		var doc bson.Raw
		if err := bson.UnmarshalExtJSON([]byte(line), false, &doc); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		docs = append(docs, rawbson.Doc(doc))
	}
	return docs
}

func verdictOn(t *testing.T, name string, lines ...string) Verdict {
	t.Helper()
	return columnOf(name, documentsOf(t, lines)).Verdict()
}

// measure returns the share of personal collections that are found with every
// kind on their label, and the share of the others that raise an alarm.
func measure(t *testing.T, columns []labelledColumn) (recall, falseAlarms float64) {
	var personal, found, extra, alarms int
	for _, c := range columns {
		v := verdictOn(t, c.name, c.lines...)
		got := v.Kinds.Names()
		missed := slices.ContainsFunc(c.kinds, func(kind string) bool { return !slices.Contains(got, kind) })
		switch {
		case c.kinds == nil && got != nil:
			alarms++
		case c.kinds != nil:
			personal++
			if !missed {
				found++
			}
			if !missed && len(got) > len(c.kinds) {
				extra++
			}
		}
		if missed || len(got) > len(c.kinds) {
			t.Logf("%s (%s): want %v, got %v %q", c.name, c.note, c.kinds, got, v.Evidence)
		}
	}
	t.Logf("found %d of %d (%d with a further kind); %d false alarms in %d", found, personal, extra, alarms,
		len(columns)-personal)
	return float64(found) / float64(personal), float64(alarms) / float64(len(columns)-personal)
}

func TestAccuracyOnTuningSets(t *testing.T) {
	if testing.Short() {
		t.Skip("a long sweep")
	}
	t.Parallel()
	if recall, falseAlarms := measure(t, tuningCorpus(t)); recall < 0.985 || falseAlarms > 0.01 {
		t.Errorf("found %.1f%% with %.1f%% false alarms, want at least 98.5%% and at most 1%%", 100*recall,
			100*falseAlarms)
	}
}

// No rule was written for this set. Its figures must not get worse.
func TestAccuracyOnHeldOutSet(t *testing.T) {
	t.Parallel()
	recall, falseAlarms := measure(t, generatedCorpus(t, "testdata/held-out.txt.gz"))
	if recall < 146.0/150 || falseAlarms > 2.0/145 {
		t.Errorf("found %.1f%% with %.1f%% false alarms, want 97.3%% and 1.4%%", 100*recall,
			100*falseAlarms)
	}
}
