package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addCompletion adds the completion command. Tab offers files only where they
// fit: for a flag whose help calls its value a file or a location, and for the
// arguments of a command that has completeFiles.
func addCompletion(root *cobra.Command) {
	root.CompletionOptions.DisableNoDescFlag = true
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	completeFileFlags(root)

	root.InitDefaultCompletionCmd()
	cmd := subcommand(root, "completion")
	cmd.Short = "Print a script that makes Tab complete dozen's commands and flags"
	cmd.Long = cmd.Short + ".\nThe help of each shell says how to install it."
	cmd.Example = `  source <(dozen completion bash)
  dozen completion zsh > "${fpath[1]}/_dozen"
  dozen completion fish > ~/.config/fish/completions/dozen.fish`
	// Cobra's own command would answer a mistyped shell with success.
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return usageError(cmd, "want bash, zsh, fish or powershell")
	}
}

func completeFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

func completeFileFlags(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if value, _ := pflag.UnquoteUsage(flag); value == "file" || value == "location" {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, completeFiles))
		}
	})
	for _, sub := range cmd.Commands() {
		completeFileFlags(sub)
	}
}

// completeWords has Tab offer the values that a flag takes.
func completeWords(cmd *cobra.Command, flag string, words ...string) {
	complete := cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete)) // It fails only if there is no such flag.
}
