package docfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// transcript reads the sources at paths, and returns a line for each record, notice and error.
func transcript(t testing.TB, options Options, paths ...string) string {
	t.Helper()
	var out strings.Builder
	options.Notice = func(n Notice) {
		fmt.Fprintf(&out, "%s: %s\n", map[bool]string{false: "notice", true: "loss"}[n.Loss], n.Text)
	}
	sources, err := Find(paths, options)
	if err != nil {
		return "error: " + err.Error() + "\n"
	}
	for _, source := range sources {
		for record, err := range source.Records(t.Context()) {
			switch {
			case err != nil:
				fmt.Fprintf(&out, "error: %v\n", err)
			case record.Doc == nil:
				fmt.Fprintf(&out, "%s rejected %q: %s\n", record.Place, record.Text, record.Cause)
			case record.Collection.Declared:
				text := extjson.AppendDoc(nil, record.Doc, extjson.Relaxed)
				fmt.Fprintf(&out, "%s %s %s\n", record.Place, namespace(record.Collection), text)
			default:
				fmt.Fprintf(&out, "%s %s\n", record.Place, extjson.AppendDoc(nil, record.Doc, extjson.Relaxed))
			}
		}
		for _, c := range source.Collections() {
			if c.Declared {
				fmt.Fprintf(&out, "collection %s %v %v\n", namespace(c), c.Options, c.Indexes)
			}
		}
	}
	return filepath.ToSlash(out.String())
}

func namespace(c *Collection) string { return c.Database + "." + c.Name }

func write(t testing.TB, path string, content []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, content, 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestPipeIsReadAgainOnlyOnRequest(t *testing.T) {
	for _, reread := range []bool{true, false} {
		sources, err := Find([]string{Stdin}, Options{Stdin: strings.NewReader("{a: 1}\n{a: 2}"), Reread: reread})
		if err != nil {
			t.Fatal(err)
		}
		docs, failures := 0, 0
		for range 2 {
			for _, err := range sources[0].Records(t.Context()) {
				if err != nil {
					failures++
				} else {
					docs++
				}
			}
		}
		if reread && (docs != 4 || failures != 0) || !reread && (docs != 2 || failures != 1) {
			t.Errorf("Reread %v: %d documents, %d errors", reread, docs, failures)
		}
		if err := sources[0].Close(); err != nil {
			t.Error(err)
		}
	}
}
