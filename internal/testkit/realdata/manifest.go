package main

import (
	_ "embed"
	"fmt"
	"path"
	"path/filepath"
	"strings"
)

// README.md describes the columns of these tables.
var (
	//go:embed sources.tsv
	sourcesTSV string
	//go:embed keys.tsv
	keysTSV string
	//go:embed tables.tsv
	tablesTSV string
)

// The labels of keys that are no kind of personal data.
const (
	notPersonal = "none"
	unclear     = "unclear"
)

// A source is a public repository at one commit, and what is taken from it.
type source struct {
	repository, commit, part string
	keys                     []key
	tables                   []table // of one database
}

// A table is a file of documents, or the array in one field of a JSON file.
type table struct {
	path       string   // FILE or FILE#FIELD
	column     string   // becomes the _id; "" if the table has no key
	references []string // each as FIELD=COLLECTION
}

// A key is a table with one of its unique columns as the _id, and what that holds.
type key struct {
	table
	label string
}

// collection returns the name that the table has in its source.
func (t table) collection() string {
	if _, field, ok := strings.Cut(t.path, "#"); ok {
		return field
	}
	return strings.TrimSuffix(path.Base(t.path), path.Ext(t.path))
}

// folder returns where, below dir, the source's sets are built.
func (s *source) folder(dir string) string {
	return filepath.Join(dir, strings.ReplaceAll(s.repository, "/", "+"))
}

func (s *source) keyFolder(dir string, i int) string {
	return filepath.Join(s.folder(dir), fmt.Sprint("key", i+1))
}

func (s *source) databaseFolder(dir string) string { return filepath.Join(s.folder(dir), "database") }

// readManifest returns the sources in their order.
func readManifest(sourcesTSV, keysTSV, tablesTSV string) (sources []*source, err error) {
	byRepository := map[string]*source{}
	for _, row := range rows(sourcesTSV) {
		s := &source{repository: row[0], commit: row[1], part: row[2]}
		sources = append(sources, s)
		byRepository[s.repository] = s
	}
	for _, row := range rows(keysTSV) {
		s := byRepository[row[0]]
		if s == nil {
			return nil, fmt.Errorf("keys.tsv: %s is not in sources.tsv", row[0])
		}
		s.keys = append(s.keys, key{table{path: row[1], column: row[2]}, row[3]})
	}
	for _, row := range rows(tablesTSV) {
		s := byRepository[row[0]]
		if s == nil {
			return nil, fmt.Errorf("tables.tsv: %s is not in sources.tsv", row[0])
		}
		references := strings.FieldsFunc(row[3], func(r rune) bool { return r == ';' })
		s.tables = append(s.tables, table{row[1], row[2], references})
	}
	return sources, nil
}

// rows returns the lines after the header. A dash is an empty cell.
func rows(tsv string) (all [][4]string) {
	_, body, _ := strings.Cut(tsv, "\n")
	for line := range strings.Lines(body) {
		var row [4]string
		for i, cell := range strings.SplitN(strings.TrimRight(line, "\r\n"), "\t", len(row)) {
			if cell != "-" {
				row[i] = cell
			}
		}
		all = append(all, row)
	}
	return all
}
