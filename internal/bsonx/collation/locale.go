package collation

import (
	"archive/zip"
	_ "embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

// tablesZip is what data/generate.py writes. It has the files "unicode" and "locales", and the tables.
// Each line of "locales" has the name of a locale, that of its table, and the options that it turns on.
//
//go:embed data/tables.zip
var tablesZip string

// keyRevision counts the changes to this package's code that have changed the key of some string.
// The fingerprint notices a change of the tables by itself.
const keyRevision = 1

const (
	rootFile    = "root"
	unicodeFile = "unicode"
)

// A locale is the rules of one language, or of one variant of them.
type locale struct {
	defaults    settings
	table       func() *table // reads it on first use
	fingerprint string
}

var archive = sync.OnceValue(func() *zip.Reader {
	return must(zip.NewReader(strings.NewReader(tablesZip), int64(len(tablesZip))))
})

func readFile(name string) []byte { return must(fs.ReadFile(archive(), name)) }

// must is for errors that only a damaged build can give.
func must[T any](v T, err error) T {
	if err != nil {
		panic(fmt.Errorf("read the collation tables: %w", err))
	}
	return v
}

var locales = sync.OnceValue(func() map[string]locale {
	root := sync.OnceValue(func() *table { return new(table).tailored(readFile(rootFile)) })
	tables, checksums := map[string]func() *table{}, map[string]uint32{}
	for _, f := range archive().File {
		tables[f.Name] = sync.OnceValue(func() *table { return root().tailored(readFile(f.Name)) })
		checksums[f.Name] = f.CRC32
	}
	tables[rootFile] = root
	all := map[string]locale{}
	for line := range strings.Lines(string(readFile("locales"))) {
		words := strings.Fields(line)
		name, file := words[0], words[1]
		fingerprint := fmt.Sprintf("%d-%08x%08x%08x",
			keyRevision, checksums[unicodeFile], checksums[rootFile], checksums[file])
		all[name] = locale{defaultSettings(name, words[2:]), tables[file], fingerprint}
	}
	return all
})

func defaultSettings(name string, options []string) settings {
	s := settings{
		locale: name, strength: tertiary, caseFirst: "off", alternate: "non-ignorable", maxVariable: "punct",
		normalization: slices.Contains(options, "normalization"), backwards: slices.Contains(options, "backwards"),
	}
	if slices.Contains(options, "upper") {
		s.caseFirst = "upper"
	}
	if slices.Contains(options, "shifted") {
		s.alternate = "shifted"
	}
	return s
}

// localeNamed takes only the exact names that mongod does, such as "de" and "de@collation=phonebook".
func localeNamed(name string) (locale, error) {
	if l, known := locales()[name]; known {
		return l, nil
	}
	if base, ok := strings.CutSuffix(name, "@collation=emoji"); ok && locales()[base].table != nil {
		return locale{}, mongoerr.Unsupported("the collation variant emoji, as in %q", name)
	}
	advice := ""
	for shorter := strings.ReplaceAll(name, "-", "_"); shorter != "" && advice == ""; {
		if _, known := locales()[shorter]; known {
			advice = fmt.Sprintf(". Did you mean '%s'?", shorter)
		}
		shorter = shorter[:max(strings.LastIndexAny(shorter, "_@"), 0)]
	}
	return locale{}, mongoerr.New(mongoerr.BadValue, "Field 'locale' is invalid in: { locale: %q }%s", name, advice)
}
