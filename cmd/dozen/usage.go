package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

// usageError says what is wrong with a command line, and points to the command's help.
func usageError(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s; see '%s --help'", fmt.Sprintf(format, args...), cmd.CommandPath())
}

// noArgument refuses any argument, with a hint at the flag that was probably meant.
func noArgument(hint string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return usageError(cmd, "unexpected argument %q: %s", args[0], hint)
		}
		return nil
	}
}

// oneArgument requires one argument, which is described by what.
func oneArgument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usageError(cmd, "want one argument, %s", what)
		}
		return nil
	}
}

// wholeStore refuses -d, for a command that cannot be kept to one database.
func wholeStore(cmd *cobra.Command, _ []string) error {
	if cmd.Flags().Changed("db") {
		return usageError(cmd, "%s works on the whole store, and takes no -d", cmd.Name())
	}
	return nil
}

func unknownCommand(parent *cobra.Command, name string) error {
	parent.SuggestionsMinimumDistance = 2
	similar := parent.SuggestionsFor(name)
	if parent.Flags().Lookup(name) != nil {
		similar = []string{"--" + name}
	}
	if len(similar) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %q?", name, similar[0])
	}
	return usageError(parent, "unknown command %q", name)
}
