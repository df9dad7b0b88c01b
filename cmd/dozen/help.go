package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

// addHelpCommands adds cobra's help and completion commands, with examples.
// Left to themselves, they answer a mistyped argument with success.
func addHelpCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Short = "Explain a command, with examples"
			cmd.Example = `  dozen help import
  dozen help rekey plan`
			cmd.Args = func(_ *cobra.Command, args []string) error {
				if len(args) == 0 {
					return nil
				}
				if topic, _, err := root.Find(args); err != nil || topic == root {
					return unknownCommand(root, args[0])
				}
				return nil
			}
		case "completion":
			cmd.Short = "Print a script that makes Tab complete dozen's commands and flags"
			cmd.Example = `  source <(dozen completion bash)
  dozen completion zsh > "${fpath[1]}/_dozen"
  dozen completion fish > ~/.config/fish/completions/dozen.fish`
			cmd.Args = cobra.ArbitraryArgs
			cmd.RunE = func(*cobra.Command, []string) error {
				return errors.New("want bash, zsh, fish or powershell; see 'dozen completion --help'")
			}
		}
	}
}

func unknownCommand(root *cobra.Command, name string) error {
	root.SuggestionsMinimumDistance = 2
	if similar := root.SuggestionsFor(name); len(similar) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %q?", name, similar[0])
	}
	return fmt.Errorf("unknown command %q; see 'dozen --help'", name)
}
