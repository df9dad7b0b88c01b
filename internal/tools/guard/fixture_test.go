package guard

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// A fixture is a new database on the embedded store or on a real server.
type fixture struct {
	*testing.T
	db *mongo.Database
}

func runCases(t *testing.T, client *mongo.Client) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := &fixture{t, client.Database("guard_" + rand.Text())}
			t.Cleanup(func() { f.must(f.db.Drop(context.Background())) })
			test(f)
		})
	}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) wantError(err error, text string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		f.Fatalf("got error %v, want one with %q", err, text)
	}
	f.checkMasked(err.Error())
}

func (f *fixture) checkMasked(text string) {
	f.Helper()
	if strings.Contains(text, "example") || strings.Contains(text, "507f1f77") {
		f.Errorf("a value from the data is in: %s", text)
	}
}

// try runs a command written as in a shell. #1 is an ObjectId, and %1 its digits; @1 is a UUID, and ~1 its text.
func (f *fixture) try(command string) error {
	f.Helper()
	for sign, spelling := range map[string]string{
		"#": `ObjectId("507f1f77bcf86cd79943901$1")`, "%": `"507f1f77bcf86cd79943901$1"`,
		"@": `UUID("507f1f77-bcf8-4cd7-9943-90100000000$1")`, "~": `"507f1f77-bcf8-4cd7-9943-90100000000$1"`,
	} {
		command = regexp.MustCompile(sign+`(\d)`).ReplaceAllString(command, spelling)
	}
	parsed, err := extjson.ParseDoc([]byte(command))
	f.must(err)
	return f.db.RunCommand(f.Context(), bson.Raw(parsed)).Err()
}

func (f *fixture) do(command string) {
	f.Helper()
	f.must(f.try(command))
}

// accepts inserts documents, each of which must pass.
func (f *fixture) accepts(collection string, docs ...string) {
	f.Helper()
	for _, d := range docs {
		if err := f.try(fmt.Sprintf("{insert: %q, documents: [%s]}", collection, d)); err != nil {
			f.Errorf("%s: %s: %v", collection, d, err)
		}
	}
}

func (f *fixture) refuses(collection string, docs ...string) {
	f.Helper()
	for _, d := range docs {
		err := f.try(fmt.Sprintf("{insert: %q, documents: [%s]}", collection, d))
		if !mongoerr.Received(err, mongoerr.DocumentValidationFailure) {
			f.Errorf("%s: %s: got %v, want a validation failure", collection, d, err)
		}
	}
}

func (f *fixture) inspect(r Request) (*Guard, error) {
	r.Database = f.db.Name()
	if r.Collection == "" {
		r.Collection = "users"
	}
	return Inspect(f.Context(), f.db.Client(), r)
}

func (f *fixture) tryInstall(r Request) (summary string, changed []string, err error) {
	f.Helper()
	g, err := f.inspect(r)
	if err != nil {
		return "", nil, err
	}
	var out, commands bytes.Buffer
	f.must(g.Summarize(&out))
	f.must(g.WriteCommands(&commands))
	f.checkMasked(out.String() + commands.String())
	changed, err = g.Install(f.Context())
	return out.String(), changed, err
}

// install installs a guard, by default that of users, and returns the summary's part about what is left out.
func (f *fixture) install(r Request) (leftOut string) {
	f.Helper()
	summary, _, err := f.tryInstall(r)
	f.must(err)
	_, leftOut, _ = strings.Cut(summary, "LEFT OUT")
	return leftOut
}

func (f *fixture) wantRefusal(r Request, text string) {
	f.Helper()
	before := f.validators()
	_, _, err := f.tryInstall(r)
	f.wantError(err, text)
	f.wantValidators(before)
}

func (f *fixture) remove(collection string) {
	f.Helper()
	_, err := Remove(f.Context(), f.db.Client(), f.db.Name(), collection)
	f.must(err)
}

func (f *fixture) options(collection string) rawbson.Doc {
	f.Helper()
	c, err := catalog.Find(f.Context(), f.db, collection)
	f.must(err)
	return c.Options
}

// validators returns the bytes of every validator.
func (f *fixture) validators() (all string) {
	f.Helper()
	listed, err := list(f.Context(), f.db)
	f.must(err)
	for _, c := range listed {
		all += fmt.Sprintf("%s %q\n", c.Name, []byte(validatorOf(c)))
	}
	return all
}

func (f *fixture) wantValidators(want string) {
	f.Helper()
	if got := f.validators(); got != want {
		f.Errorf("the validators are\n%swant\n%s", got, want)
	}
}

func (f *fixture) wantText(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
