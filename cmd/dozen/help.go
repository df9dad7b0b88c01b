package main

import "github.com/spf13/cobra"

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
	// Left to itself, help answers a mistyped command with success.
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
