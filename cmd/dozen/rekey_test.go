package main

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A rekeyShop is a store with users, whose ids are e-mail addresses, and an
// order for each. It is reached only by running dozen.
type rekeyShop struct {
	testing.TB
	dir, store string
	size       int
}

// newRekeyShop fills a store, or a new directory if store is empty.
func newRekeyShop(t testing.TB, store string, size int) *rekeyShop {
	s := &rekeyShop{TB: t, dir: t.TempDir(), store: store, size: size}
	if store == "" {
		s.store = filepath.Join(s.dir, "store")
	}
	for name, format := range map[string]string{
		"users": `{"_id":"user%d@example.com","n":%d,"name":"Ann Example","city":"Lisbon","bio":"` +
			strings.Repeat("words ", 18) + `"}`,
		"orders": `{"user":"user%d@example.com","n":%d,"status":"shipped","total":19.5}`,
	} {
		path := filepath.Join(s.dir, name+".jsonl")
		writeLines(t, path, size, format, func(n int) []any { return []any{n, n} })
		s.run("import", path)
	}
	s.run("shell", "--eval", "db.users.createIndex({n: 1}, {unique: true})")
	return s
}

func (s *rekeyShop) command(args ...string) *exec.Cmd {
	cmd := exec.Command("dozen", append(args, "--store", s.store)...)
	cmd.Dir = s.dir
	return cmd
}

func (s *rekeyShop) run(args ...string) *os.ProcessState {
	s.Helper()
	cmd := s.command(args...)
	output(s, cmd)
	return cmd.ProcessState
}

func (s *rekeyShop) export(collection string) string {
	return string(output(s, s.command("export", "-c", collection, "--canonical")))
}

// kill starts a step, sends it kill -9 after a delay, and reports whether that
// cut it short. If cue is not empty, the delay begins when the step prints it.
func (s *rekeyShop) kill(step, cue string, delay time.Duration) bool {
	cmd := s.command("rekey", step, "plan.json")
	stderr, err := cmd.StderrPipe()
	noError(s, err)
	noError(s, cmd.Start())
	var said strings.Builder
	for lines := bufio.NewScanner(stderr); !strings.Contains(said.String(), cue) && lines.Scan(); {
		said.WriteString(lines.Text() + "\n")
	}
	defer time.AfterFunc(delay, func() { _ = cmd.Process.Kill() }).Stop()
	_, err = io.Copy(&said, stderr)
	noError(s, err)
	err = cmd.Wait()
	if strings.Contains(said.String(), "dozen: ") && cmd.ProcessState.ExitCode() == exitFailed {
		s.Fatalf("%s failed: %s", step, &said)
	}
	return err != nil
}

// checkRekeyed checks that every user is there, and that each order refers to its own.
func (s *rekeyShop) checkRekeyed() {
	type objectID struct {
		Hex string `json:"$oid"`
	}
	var doc struct {
		ID    objectID `json:"_id"`
		User  objectID
		Email string
		N     struct {
			Digits string `json:"$numberInt"`
		}
	}
	emails, orders := map[objectID]string{}, map[string]bool{}
	for line := range strings.Lines(s.export("users")) {
		noError(s, json.Unmarshal([]byte(line), &doc))
		emails[doc.ID] = doc.Email
	}
	for line := range strings.Lines(s.export("orders")) {
		noError(s, json.Unmarshal([]byte(line), &doc))
		orders[doc.N.Digits] = true
		if emails[doc.User] != "user"+doc.N.Digits+"@example.com" {
			s.Fatalf("this order refers to %q: %s", emails[doc.User], line)
		}
	}
	if len(emails) != s.size || len(orders) != s.size {
		s.Fatalf("%d users and %d orders, want %d", len(emails), len(orders), s.size)
	}
	out, _ := s.command("shell", "--eval", "db.users.insertOne({n: 0})").CombinedOutput()
	if !strings.Contains(string(out), "E11000") {
		s.Errorf("the unique index is gone: %s", out)
	}
}

var planUsers = strings.Fields("rekey plan -c users --keep-as email --rewrite orders.user -o plan.json")

const writersCue = "must be stopped"

func TestRekeySurvivesKills(t *testing.T) {
	if testing.Short() {
		t.Skip("a long sweep")
	}
	t.Parallel()
	s := newRekeyShop(t, "", 1000)
	before := s.export("users") + s.export("orders")
	s.run(planUsers...)
	persist := func(step, cue string) {
		delay := time.Duration(0)
		for s.kill(step, cue, delay) {
			delay += delay/4 + 2*time.Millisecond
		}
		t.Logf("%s ended when it was given %v", step, delay)
	}
	persist("apply", writersCue)
	s.checkRekeyed()
	persist("undo", "")
	if s.export("users")+s.export("orders") != before {
		t.Error("undo did not restore the documents")
	}
	s.run("rekey", "apply", "plan.json")
	persist("finish", "")
	s.checkRekeyed()
}
