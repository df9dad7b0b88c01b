package personal

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// writtenKeys reads testdata/tables, whose README gives the format.
func writtenKeys(t *testing.T) (keys []labelledKey) {
	paths, err := filepath.Glob("testdata/tables/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no tables: %v", err)
	}
	for _, path := range paths {
		for i, table := range strings.Split("\n"+readFile(t, path), "\n# ")[1:] {
			keys = append(keys, keysOf(fmt.Sprint(filepath.Base(path), ":", i+1), table)...)
		}
	}
	return keys
}

func keysOf(source, table string) (keys []labelledKey) {
	lines := strings.Split(strings.TrimSpace(table), "\n")
	labels, headers := strings.Split(lines[1], "|"), strings.Split(lines[2], "|")
	for column, label := range labels {
		if label == "-" {
			continue
		}
		k := labelledKey{source: source, about: headers[column], collection: lines[0], label: label}
		for _, line := range lines[3:] {
			k.docs = append(k.docs, documentOf(headers, strings.Split(line, "|"), column))
		}
		keys = append(keys, k)
	}
	return keys
}

func documentOf(headers, cells []string, key int) rawbson.Doc {
	value := func(text string) rawbson.Value {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
			return rawbson.Int(n)
		}
		return rawbson.String(text)
	}
	var b rawbson.Builder
	b.Value("_id", value(cells[key]))
	for i, header := range headers {
		if i != key && header != "_id" {
			b.Value(header, value(cells[i]))
		}
	}
	return b.Doc()
}

// The model was fitted to these, so the test shows only that it still fits the features and the rules.
func TestAccuracyOnWrittenTables(t *testing.T) {
	if testing.Short() {
		t.Skip("a long sweep")
	}
	t.Parallel()
	var s tally
	for _, k := range writtenKeys(t) {
		s.add(k.label != "none", columnOf(k.collection, k.docs).Verdict().Kinds != 0)
	}
	t.Log(s)
	if s.share(true) < 0.985 || s.share(false) > 0.02 {
		t.Error("want at least 98.5% found, and at most 2% false alarms")
	}
}
