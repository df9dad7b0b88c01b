package main

import (
	"bufio"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const repository = "../.."

// eachPage runs a subtest on the README and on every page of the manual.
func eachPage(t *testing.T, test func(t *testing.T, path, text string)) {
	t.Parallel()
	paths, _ := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	for _, path := range append(paths, filepath.Join(repository, "README.md")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			test(t, path, string(text))
		})
	}
}

// matches returns the first group of every match.
func matches(pattern, text string) (groups []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, m[1])
	}
	return groups
}

func fenced(language string) string { return "(?ms)^```" + language + "\n(.*?)^```$" }

// TestDocsCommands types a page's console blocks, in order, in a directory that
// holds only examples/. A command must not end with exit status 2, and must print
// what is shown after it, if anything is. "…" stands for any text, or any lines.
func TestDocsCommands(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	eachPage(t, func(t *testing.T, _, text string) {
		dir := t.TempDir()
		if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(repository, "examples"))); err != nil {
			t.Fatal(err)
		}
		for _, block := range matches(fenced("console"), text) {
			for _, step := range strings.Split("\n"+block, "\n$ ")[1:] {
				line, shown, _ := strings.Cut(strings.TrimSuffix(step, "\n"), "\n")
				got := typeLine(t, dir, line)
				pattern := strings.NewReplacer("\n…\n", "\n(?:.*\n)*", "…", ".*").Replace(regexp.QuoteMeta("\n" + shown + "\n"))
				if shown != "" && !regexp.MustCompile("^"+pattern+"$").MatchString("\n"+got) {
					t.Errorf("$ %s\nprints\n%sbut the page shows\n%s", line, got, shown)
				}
			}
		}
		elsewhere := regexp.MustCompile(fenced("console")).ReplaceAllString(text, "")
		for _, line := range matches(`(?m)^\s*(?:\$ )?(dozen (?:new|inspect|range|shell|import|export|audit|rekey|serve|check|backup)\b.*)`, elsewhere) {
			t.Errorf("%q is outside a console block, so nothing runs it", line)
		}
	})
}

// typeLine returns what a line prints. A server is stopped once it has printed its URI.
func typeLine(t *testing.T, dir, line string) string {
	t.Helper()
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "DOZEN_STORE=", "TZ=UTC")
	if strings.HasPrefix(line, "dozen serve") {
		cmd.Args[2] = "exec " + line
		return firstLine(t, cmd)
	}
	out, err := cmd.CombinedOutput()
	if status := cmd.ProcessState.ExitCode(); status != exitDone && status != exitRejected {
		t.Fatalf("$ %s\n%v\n%s", line, err, out)
	}
	return string(out)
}

func firstLine(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	_, _ = cmd.Process.Kill(), cmd.Wait() // It ends by being killed.
	if err != nil {
		t.Fatalf("%s printed nothing", cmd)
	}
	return line
}

// sources returns the text of all the files whose names end in suffix.
func sources(t *testing.T, suffix string) string {
	t.Helper()
	var all strings.Builder
	err := filepath.WalkDir(repository, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, suffix) {
			var text []byte
			text, err = os.ReadFile(path)
			all.Write(text)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String()
}

// TestDocsCode checks that each Go block is part of an example that go test runs.
func TestDocsCode(t *testing.T) {
	words := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	examples := words(sources(t, "example_test.go"))
	eachPage(t, func(t *testing.T, _, text string) {
		for _, block := range matches(fenced("go"), text) {
			if !strings.Contains(examples, words(block)) {
				t.Errorf("no example_test.go holds\n%s", block)
			}
		}
	})
}

func TestDocsNameWhatExists(t *testing.T) {
	tests := matches(`func ((?:Test|Fuzz)\w+)`, sources(t, "_test.go"))
	eachPage(t, func(t *testing.T, path, text string) {
		for _, name := range matches("`((?:Test|Fuzz)[A-Z]\\w+)`", text) {
			if !slices.Contains(tests, name) {
				t.Errorf("there is no %s", name)
			}
		}
		for _, link := range matches(`\]\(([^):#]+)[)#]`, text) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link)); err != nil {
				t.Error(err)
			}
		}
	})
}
