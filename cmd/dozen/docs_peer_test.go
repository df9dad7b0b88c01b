//go:build peers

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/dozen/dozen/internal/testkit/peer"
)

// TestPeerDocsCommands runs the smokeTests of the docs' commands in the repository's root.
func TestPeerDocsCommands(t *testing.T) {
	from := startServer(t, t.TempDir()).URI()
	output(t, exec.Command("dozen", "import", "--store", from, filepath.Join(repository, "examples", "users.jsonl")))
	to := peer.Mongod(t).URI()
	cases := readFiles(t, filepath.Join(repository, "internal", "testkit", "conformance", "testdata", "admin.jsonl"))

	wants := map[string][]string{} // by what is run
	for _, p := range pages(t) {
		for _, command := range p.commands() {
			if r, ok := smokeTestOf(command); ok {
				wants[r.run] = append(wants[r.run], r.want)
			}
		}
	}
	for run, patterns := range wants {
		t.Run(run, func(t *testing.T) {
			t.Parallel()
			casesFile := filepath.Join(t.TempDir(), "cases.jsonl")
			noError(t, os.WriteFile(casesFile, []byte(cases), 0o600))
			cmd := exec.Command("bash", "-o", "pipefail", "-c", run)
			cmd.Dir = repository
			cmd.Env = append(os.Environ(), "DOZEN_STORE="+t.TempDir(), "FROM="+from, "TO="+to, "CASES="+casesFile)
			out, err := cmd.CombinedOutput()
			for _, want := range patterns {
				if err != nil || !regexp.MustCompile("(?m)"+want).Match(out) {
					t.Fatalf("%v; want a line with %s in\n%s", err, want, out)
				}
			}
		})
	}
}
