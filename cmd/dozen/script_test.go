package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs the sessions in testdata/script as they would be typed.
func TestScripts(t *testing.T) {
	testscript.Run(t, scriptParams("script"))
}

func scriptParams(dir string) testscript.Params {
	return testscript.Params{
		Dir:                 filepath.Join("testdata", dir),
		RequireExplicitExec: true,
		UpdateScripts:       os.Getenv("UPDATE_SCRIPTS") != "",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "flip": flip, "await": await,
		},
	}
}

// status implements "status N COMMAND...", which is exec for a command that must exit with N.
func status(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N COMMAND...")
	}
	got := "0"
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = strconv.Itoa(exit.ExitCode())
	}
	if got != args[0] {
		ts.Fatalf("exit status %s, want %s", got, args[0])
	}
}

// await implements "await FILE", which waits for a background command to make the file.
func await(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: await FILE")
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("%s has not appeared", args[0])
}

// flip implements "flip PATTERN PERCENT", which changes one bit that far into the first file that matches.
func flip(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: flip PATTERN PERCENT")
	}
	paths, err := filepath.Glob(ts.MkAbs(args[0]))
	ts.Check(err)
	if len(paths) == 0 {
		ts.Fatalf("%s matches no file", args[0])
	}
	percent, err := strconv.Atoi(args[1])
	ts.Check(err)
	content := []byte(ts.ReadFile(paths[0]))
	content[len(content)*percent/100] ^= 1
	ts.Check(os.WriteFile(paths[0], content, 0o600))
}

// TestFormat1 opens a store and a rekey plan that the first release wrote.
func TestFormat1(t *testing.T) {
	params := scriptParams("format1")
	params.UpdateScripts = false
	params.Setup = func(env *testscript.Env) error { return os.CopyFS(env.WorkDir, os.DirFS(params.Dir)) }
	testscript.Run(t, params)
}
