//go:build peers

package differential

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/testkit/conformance"
	"github.com/dozen/dozen/internal/testkit/peer"
)

const maxDifferences = 5 // after which a test stops

// mongodURI is that of the one server that all the tests share.
var mongodURI = os.Getenv("DOZEN_MONGO8")

func TestMain(m *testing.M) {
	if err := withMongod(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withMongod(m *testing.M) (err error) {
	if mongodURI != "" {
		m.Run()
		return nil
	}
	dir, err := os.MkdirTemp("", "dozen-differential")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	server, err := peer.Start("mongod8", dir, "--dbpath", dir)
	if err != nil {
		return err
	}
	defer server.Kill()
	mongodURI = server.URI()
	m.Run()
	return nil
}

// A round is some commands in Extended JSON, for a fresh database. Creating a
// collection is what takes mongod longest, so a round should have many commands.
type round struct {
	setup    []string // inserts and indexes
	commands []string
}

// A comparison runs rounds on both servers.
type comparison struct {
	rounds     int // unless DOZEN_ROUNDS is set
	generate   func(*Generator) round
	tolerate   tolerance // may be nil
	rewordings []rewording
}

// A tolerance excuses a known difference between two reduced replies.
type tolerance func(command, dozen, mongod string) bool

// run reports each difference as a small case, ready for a file in testdata.
func (c comparison) run(t *testing.T) {
	t.Parallel() // One test waits for mongod while dozen answers another.
	r := runner{t, dozentest.New(t).Client(), peer.Connect(t, mongodURI), c}
	seed, found := setting(t, "DOZEN_SEED", 1), 0
	for n := range setting(t, "DOZEN_ROUNDS", uint64(c.rounds)) {
		name := fmt.Sprintf("%s, seed %d, round %d", t.Name(), seed, n)
		generated := c.generate(NewGenerator(seed, n))
		for _, d := range r.differences(name, slices.Concat(generated.setup, generated.commands)) {
			small, independent := r.shrink(d, len(generated.setup))
			r.report(small)
			found++
			if found == maxDifferences {
				return
			}
			if !independent {
				break // The servers may now hold different data.
			}
		}
	}
}

type runner struct {
	t             *testing.T
	dozen, mongod *mongo.Client
	comparison
}

func (c comparison) agree(command string, dozen, mongod []byte) bool {
	return conformance.Same(dozen, mongod) || c.tolerate != nil && c.tolerate(command, string(dozen), string(mongod))
}

// A difference is a case recorded from mongod, to whose last step dozen replied otherwise.
type difference struct {
	conformance.Case
	got []byte
}

func (d difference) commands() []string {
	var commands []string
	for _, step := range d.Steps {
		commands = append(commands, string(step.Run))
	}
	return commands
}

func (r runner) differences(name string, commands []string) []difference {
	c := conformance.Case{Name: name}
	for _, command := range commands {
		c.Steps = append(c.Steps, conformance.Step{Run: []byte(command)})
	}
	want, err := conformance.Record(r.mongod, c)
	if err != nil {
		r.t.Fatalf("%s: mongod: %v", name, err)
	}
	got, err := conformance.Record(r.dozen, c)
	if err != nil {
		r.t.Fatalf("%s: dozen: %v", name, err)
	}
	var all []difference
	for i, step := range want.Steps {
		reply := got.Steps[i].Want
		if !r.agree(commands[i], reply, step.Want) && !r.hasSecondOpinion(commands[:i+1], reply) {
			all = append(all, difference{conformance.Case{Name: name, Steps: want.Steps[:i+1]}, reply})
		}
	}
	return all
}

// retry replaces d by the difference at the last of commands, if there is one.
func (r runner) retry(d *difference, commands []string) bool {
	all := r.differences(d.Name, commands)
	if len(all) == 0 || len(all[len(all)-1].Steps) != len(commands) {
		return false
	}
	*d = all[len(all)-1]
	return true
}

// shrink drops the commands between the setup and the difference, and then
// halves the setup's inserts, as long as a difference remains. It reports whether
// the difference was independent of those commands.
func (r runner) shrink(d difference, setup int) (_ difference, independent bool) {
	commands := d.commands()
	if len(commands) <= setup || !r.retry(&d, slices.Delete(commands, setup, len(commands)-1)) {
		return d, false
	}
	for i := range setup {
		for slices.ContainsFunc(halves(string(d.Steps[i].Run)), func(half string) bool {
			return r.retry(&d, slices.Replace(d.commands(), i, i+1, half))
		}) {
		}
	}
	return d, true
}

// halves splits an insert of several documents in two.
func halves(command string) []string {
	var insert struct {
		Insert    string            `json:"insert"`
		Documents []json.RawMessage `json:"documents"`
	}
	if json.Unmarshal([]byte(command), &insert) != nil || len(insert.Documents) < 2 {
		return nil
	}
	var both []string
	for insert.Documents = range slices.Chunk(insert.Documents, (len(insert.Documents)+1)/2) {
		if half, err := json.Marshal(insert); err == nil {
			both = append(both, string(half))
		}
	}
	return both
}

func (r runner) report(d difference) {
	line, err := d.Line()
	if err != nil {
		r.t.Fatal(err)
	}
	last := d.Steps[len(d.Steps)-1]
	r.t.Errorf("%s\ndozen:  %s\nmongod: %s\n%s", last.Run, d.got, last.Want, line)
}
