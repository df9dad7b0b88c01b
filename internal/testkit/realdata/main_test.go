package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestManifest(t *testing.T) {
	sources, err := readManifest(sourcesTSV, keysTSV, tablesTSV)
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, s := range sources {
		if seen[s.repository] || len(s.commit) != 40 || !slices.Contains([]string{"tuning", "kept-back"}, s.part) {
			t.Errorf("%s is listed twice, or lacks a commit or a part", s.repository)
		}
		seen[s.repository] = true
	}
}

func TestBuildAndScore(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	users, orders := "id,email\n", "id,user_id\n"
	for i := 1; i <= 12; i++ {
		users += fmt.Sprintf("%d,reader%d@example.org\n", i, i)
		orders += fmt.Sprintf("%d,%d\n", 100+i, i+1)
	}
	origin := t.TempDir()
	for name, content := range map[string]string{"users.csv": users, "orders.csv": orders} {
		if err := os.WriteFile(filepath.Join(origin, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var commit []byte
	const asSomeone = "-c user.name=n -c user.email=n@example.org "
	for _, args := range []string{"init", "add .", asSomeone + "commit -m m", "rev-parse HEAD"} {
		var err error
		commit, err = exec.Command("git", append([]string{"-C", origin}, strings.Fields(args)...)...).Output()
		if err != nil {
			t.Fatalf("git %s: %v", args, err)
		}
	}
	s := &source{
		repository: filepath.Base(origin), commit: strings.TrimSpace(string(commit)), part: "tuning",
		keys: []key{
			{table{path: "users.csv", column: "email"}, "email"}, {table{path: "users.csv", column: "id"}, "ssn"},
		},
		tables: []table{{path: "users.csv", column: "id"}, {path: "orders.csv", column: "id"}},
	}
	dir := t.TempDir()
	if err := s.build(t.Context(), "file://"+filepath.ToSlash(filepath.Dir(origin))+"/", dir); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := run(t.Context(), []*source{s}, []string{"mistakes", dir, "tuning"}, &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"missed ssn in id", "found: 1 of 2", "false broken-reference: 1 of 1"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is not in\n%s", want, out.String())
		}
	}
}
