package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dozen/dozen/internal/testkit/peer"
)

// repository is the path of the module's root.
const repository = "../.."

var benchDocuments = flag.Int("documents", 1_000_000, "how many documents a benchmark works on")

// TestMain puts the test binary on PATH as dozen, so that no test has to build one.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"dozen": main})
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// output runs a command, which must succeed, and returns its standard output.
func output(t testing.TB, cmd *exec.Cmd) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return out
}

// A process is a running dozen. Its standard output and standard error go to one buffer.
type process struct {
	*exec.Cmd
	t    *testing.T
	said bytes.Buffer
}

// startDozen runs dozen in dir. It is killed if it hangs, or outlives the test.
func startDozen(t *testing.T, dir string, args ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, "dozen", args...), t: t}
	p.Dir, p.Stdout, p.Stderr = dir, &p.said, &p.said
	noError(t, p.Start())
	return p
}

// want waits for the process, and checks its exit status and what it said.
func (p *process) want(status int, pattern string) {
	p.t.Helper()
	err := p.Wait()
	if p.ProcessState.ExitCode() != status || !regexp.MustCompile(pattern).Match(p.said.Bytes()) {
		p.t.Fatalf("%s: %v; want status %d and %q in:\n%.3000s", p, err, status, pattern, &p.said)
	}
}

// startServer runs dozen serve, at most until the end of the test.
func startServer(t *testing.T, store string, flags ...string) *peer.Server {
	t.Helper()
	server, err := peer.Serve("dozen", store, flags...)
	noError(t, err)
	t.Cleanup(server.Kill)
	return server
}

// writeLines makes a file of count lines, each of which is format applied to its number.
func writeLines(t testing.TB, path string, count int, format string, values func(n int) []any) {
	t.Helper()
	f, err := os.Create(path)
	noError(t, err)
	w := bufio.NewWriter(f)
	for n := range count {
		fmt.Fprintf(w, format+"\n", values(n)...)
	}
	noError(t, errors.Join(w.Flush(), f.Close()))
}
