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

// addHelpCommands adds --version, and the help and completion commands. It must
// follow all the others.
func addHelpCommands(root *cobra.Command) {
	// Cobra's own flag would also take -v, which in MongoDB's tools means verbose.
	root.Flags().Bool("version", false, "print dozen's version")

	root.InitDefaultHelpCmd()
	help := subcommand(root, "help")
	help.Short = "Explain a command, with examples"
	help.Example = `  dozen help import
  dozen help rekey plan`
	// Cobra's own help would answer a mistyped command with success.
	help.Args = func(_ *cobra.Command, args []string) error {
		topic, rest, err := root.Find(args)
		if err == nil && len(rest) > 0 && topic.HasSubCommands() {
			return unknownCommand(topic, rest[0])
		}
		return err
	}
	addCompletion(root)
}

// subcommand returns a command that cobra has added to root.
func subcommand(root *cobra.Command, name string) *cobra.Command {
	cmd, _, _ := root.Find([]string{name}) // It fails only for an unknown name.
	return cmd
}
