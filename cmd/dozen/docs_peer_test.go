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

	seen := map[string]bool{}
	for _, p := range pages(t) {
		for _, command := range p.commands() {
			r, ok := smokeTestOf(command)
			if !ok || seen[r.run] {
				continue
			}
			seen[r.run] = true
			t.Run(command, func(t *testing.T) {
				t.Parallel()
				casesFile := filepath.Join(t.TempDir(), "cases.jsonl")
				noError(t, os.WriteFile(casesFile, []byte(cases), 0o600))
				cmd := exec.Command("bash", "-o", "pipefail", "-c", r.run)
				cmd.Dir = repository
				cmd.Env = append(os.Environ(), "DOZEN_STORE="+t.TempDir(), "FROM="+from, "TO="+to, "CASES="+casesFile)
				if out, err := cmd.CombinedOutput(); err != nil || !regexp.MustCompile("(?m)"+r.want).Match(out) {
					t.Errorf("%s: %v; want a line with %s in\n%s", r.run, err, r.want, out)
				}
			})
		}
	}
}
