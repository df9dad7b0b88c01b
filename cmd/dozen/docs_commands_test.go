package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// TestDocsSessions types a page's console blocks, in order, in a directory that
// holds only examples/. A command must print what is shown after it, if anything
// is. "…" stands for any text, or any lines.
func TestDocsSessions(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	eachPage(t, func(t *testing.T, p page) {
		dir := t.TempDir()
		noError(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(repository, "examples"))))
		for _, block := range p.blocks("console") {
			for _, step := range strings.Split("\n"+block, "\n$ ")[1:] {
				line, shown, _ := strings.Cut(strings.TrimSuffix(step, "\n"), "\n")
				typeLine(t, dir, line, shown)
			}
		}
	})
}

// typeLine accepts exit status 1 only if the page does not hide a message that came with it.
func typeLine(t *testing.T, dir, line, shown string) {
	t.Helper()
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "DOZEN_STORE=", "TZ=UTC")
	got, err := cmd.CombinedOutput()
	if err != nil && (cmd.ProcessState.ExitCode() != exitRejected || shown == "" && len(got) > 0) {
		t.Fatalf("$ %s\n%v\n%s", line, err, got)
	}
	pattern := strings.NewReplacer("\n…\n", "\n(?:.*\n)*", "…", ".*").Replace(regexp.QuoteMeta("\n" + shown + "\n"))
	if shown != "" && !regexp.MustCompile("^"+pattern+"$").MatchString("\n"+string(got)) {
		t.Errorf("$ %s\nprints\n%sbut the page shows\n%s", line, got, shown)
	}
}

// commands returns the commands outside a page's console blocks: each line of an
// sh block, and any other code that starts with a program.
func (p page) commands() (commands []string) {
	const program = `^(\w+=\S+ )*(\.ci/|` +
		`(\.|dozen|go \w+|goreleaser|golangci-lint|git|mongo\w*|node|npm|openssl|curl|docker) )`
	indented := matches(`(?m)^    +(\S.*)`, p.prose())
	inBlocks := matches(`(?m)^(?:\$ )?(.+)`, strings.Join(p.blocks("(?:text)?"), ""))
	code := slices.Concat(p.spans(), indented, inBlocks)
	code = slices.DeleteFunc(code, func(c string) bool { return !regexp.MustCompile(program).MatchString(c) })
	for _, line := range append(code, matches(`(?m)^(.+)`, strings.Join(p.blocks("sh"), ""))...) {
		line, _, _ = strings.Cut(line, " #")
		commands = append(commands, strings.Split(strings.TrimSpace(line), "; ")...)
	}
	return commands
}

// inCI has the commands that CI runs itself, and how its scripts spell them.
var inCI = map[string]string{
	". .ci/peers":   "step . .ci/peers",
	"go test ./...": "step go test ./...",
	"go install github.com/dozen/dozen/cmd/dozen@latest": `go install "$module/cmd/dozen@$commit"`,
	"go get github.com/dozen/dozen":                      `go get "$module@$commit"`,
	"goreleaser release":                                         "goreleaser release --snapshot",
}

// A smokeTest is a kind of command that TestPeerDocsCommands runs, at a small size.
type smokeTest struct {
	command string // a pattern for the whole command
	run     string // what is run, in which ${1} is the pattern's first group and $$ a dollar sign
	want    string // a pattern for a line that it prints, filled in like run
}

const smallBench = `go run ./internal/testkit/bench -scale 0.002 -only insertone,hot-doc,count-all,text-word,2d-near`

// The first smokeTest that fits a command applies.
var smokeTests = []smokeTest{
	{`go run ./cmd/dozen shell .*|go doc .*`, `${0}`, `\w`},
	// One run of all the suites serves each command that only names some.
	{`go run ./internal/testkit/bench(?: -scale \S+)?(?: (\w+))?(?: (\w+))?`, smallBench, `^== ${1}(?s:.*)^== ${2}`},
	{`go run ./internal/testkit/bench(?: -scale \S+)?(.*)`, smallBench + `${1}`, `^== `},
	{
		`(go run ./internal/testkit/conformance/replay .*) URI FILE\.\.\.`,
		`${1} "$$FROM" "$$CASES"`, `\d+ (recorded|pass)$$`,
	},
	{`mongodump .*\| mongorestore .*`, `${0}`, `\b3 document\(s\) restored successfully`},
	{`go test .*-bench '?(Dump|Online|Rekey|Transfer)\b.*`, `${0} -benchtime 1x -documents 1000`, `^Benchmark`},
	{`go test .*-bench .*`, `${0} -benchtime 1x`, `^Benchmark`},
	{`go test .*-fuzz .*`, `${0} -fuzztime 1x`, `^fuzz: `},
	// CI runs every test anyway, so it is enough that these select some.
	{`(?:DOZEN_LONG=1 )?go test .*-run (\S+).*`, `${0} -list ${1}`, `^Test`},
	{`(?:DOZEN_LONG=1 )?go test .*`, `${0} -list .`, `^Test`},
}

// smokeTestOf returns the smokeTest that fits a command, with its run and want filled in.
func smokeTestOf(command string) (smokeTest, bool) {
	for _, r := range smokeTests {
		pattern := regexp.MustCompile("^(?:" + r.command + ")$")
		if pattern.MatchString(command) && inCI[command] == "" {
			r.run = pattern.ReplaceAllString(command, r.run)
			r.want = pattern.ReplaceAllString(command, r.want)
			return r, true
		}
	}
	return smokeTest{}, false
}

// TestDocsCommandsAreRun fails for a command that neither CI nor TestPeerDocsCommands
// runs. A dozen command within a sentence is a name or a synopsis, and need only parse.
func TestDocsCommandsAreRun(t *testing.T) {
	ci := readFiles(t, filepath.Join(repository, ".ci", "run"), filepath.Join(repository, ".ci", "release"))
	eachPage(t, func(t *testing.T, p page) {
		for _, command := range p.commands() {
			_, tested := smokeTestOf(command)
			switch {
			case tested, command == ".ci/run", inCI[command] != "" && strings.Contains(ci, inCI[command]):
			case strings.HasPrefix(command, "dozen ") && slices.Contains(p.spans(), command):
				if _, err := parseLine(command); err != nil {
					t.Errorf("%s: %v", command, err)
				}
			default:
				t.Errorf("nothing runs %q: put it in a console block, or add it to smokeTests", command)
			}
		}
		for _, language := range matches(fenced, p.text) {
			if !slices.Contains([]string{"console", "sh", "go", "json", "text", ""}, language) {
				t.Errorf("nothing runs a block of %s", language)
			}
		}
	})
}

// parseLine reads the first dozen command of a shell line as far as its flags, and
// returns a check of its arguments.
func parseLine(line string) (checkArguments func() error, err error) {
	call := matches(`\bdozen ((?:'[^']*'|"[^"]*"|[^|>)])*)`, line)
	if len(call) == 0 {
		return nil, fmt.Errorf("no dozen command in %q", line)
	}
	cmd, rest, err := new(app).rootCommand().Find(matches(`('[^']*'|"[^"]*"|\S+)`, call[0]))
	if err != nil {
		return nil, err
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(rest); err != nil {
		return nil, err
	}
	args := cmd.Flags().Args()
	if cmd.HasSubCommands() && len(args) > 0 {
		return nil, unknownCommand(cmd, args[0])
	}
	return func() error { return cmd.ValidateArgs(args) }, nil
}
