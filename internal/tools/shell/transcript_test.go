package shell

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// transcripts are the files in testdata.
var transcripts = []string{
	"objectid", "values", "crud", "layout", "reports", "migration", "buffer", "numbers", "collation", "kinds",
}

// An exchange is a line given to mongosh and what it printed.
type exchange struct{ input, output string }

func readTranscript(t *testing.T, name string) []exchange {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	if err != nil {
		t.Fatal(err)
	}
	var exchanges []exchange
	for _, part := range strings.Split(string(text), "\n> ")[1:] {
		input, output, _ := strings.Cut(part, "\n")
		exchanges = append(exchanges, exchange{input, output})
	}
	if len(exchanges) == 0 {
		t.Fatalf("%s is empty", name)
	}
	return exchanges
}

var (
	// generatedID matches an id from 2020 to 2038, which no input has.
	generatedID = regexp.MustCompile(`ObjectId\('(?:5[ef]|[67][0-9a-f])[0-9a-f]{22}'\)`)
	// datedID matches the call that makes an id with a given time and a random rest.
	datedID    = regexp.MustCompile(`^ObjectId\((-?[0-9.]+|NaN)\)$`)
	randomRest = regexp.MustCompile(`[0-9a-f]{16}'`)
)

// stable removes what differs from run to run.
func stable(input, output string) string {
	if datedID.MatchString(input) {
		output = randomRest.ReplaceAllString(output, "…'")
	}
	return strings.Trim(generatedID.ReplaceAllString(output, "ObjectId(…)"), "\n")
}

// differences holds a pattern for each output that is not mongosh's to the letter.
var differences = map[string]string{
	"newObjectId.str":        `^[0-9a-f]{24}$`,
	"typeof newObjectId.str": `^string$`,
	// These two list mongosh's internals too.
	"Object.getOwnPropertyNames(Object.getPrototypeOf(o)).join()": `^constructor,_bsontype,.*getTimestamp`,
	"Object.getOwnPropertyNames(ObjectId).join()":                 `^length,name,prototype,.*createFromTime`,
	// These two vary.
	"ObjectId.generate(1397339357)": `^<Buffer 53 49 b4 dd( [0-9a-f]{2}){8}>$`,
	"show dbs":                      `(?m)^test +[0-9.]+ (B|KiB)$`,
}

func checkTranscript(t *testing.T, s *session, exchanges []exchange) {
	t.Helper()
	for _, e := range exchanges {
		got, _ := s.pipe(e.input)
		if pattern, differs := differences[e.input]; differs {
			if !regexp.MustCompile(pattern).MatchString(got) {
				t.Errorf("> %s\n%s\nwant a match for %s", e.input, got, pattern)
			}
		} else if got, want := stable(e.input, got), stable(e.input, e.output); got != want {
			t.Errorf("> %s\n%s\nmongosh printed:\n%s", e.input, got, want)
		}
	}
}

func TestTranscripts(t *testing.T) {
	for _, name := range transcripts {
		t.Run(name, func(t *testing.T) { checkTranscript(t, newSession(t, ":memory:"), readTranscript(t, name)) })
	}
}
