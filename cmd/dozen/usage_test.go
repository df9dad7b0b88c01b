package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// The examples name files and servers of their reader, so they are parsed and not run.
func TestEveryCommandHasAnExample(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("the help of %q has no example of it", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			checkArguments, err := parseLine(line)
			if err == nil {
				err = checkArguments()
			}
			if err != nil {
				t.Errorf("%s: %v", strings.TrimSpace(line), err)
			}
		}
		if cmd.Name() == "completion" { // cobra describes each shell at length
			return
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(new(app).rootCommand())
}
