package main

import (
	"github.com/spf13/cobra"

	"github.com/dozen/dozen/internal/tools/admin"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup DIR",
		Short: "Copy the store, also while it is being served",
		Long: `Copy the whole store, as it is at one moment, into a new or empty directory.
The copy is a store: to restore it, use it with --store or move it into place.`,
		Example:           "  dozen backup --store app.db backups/monday",
		Args:              cobra.MatchAll(oneArgument("the directory for the copy"), wholeStore),
		ValidArgsFunction: completeFiles,
		RunE: interruptible(func(cmd *cobra.Command, args []string) error {
			client, err := a.target().Existing(cmd.Context())
			if err != nil {
				return err
			}
			if err := admin.Backup(cmd.Context(), client, args[0]); err != nil {
				return err
			}
			a.notef("copied %s to %s", a.target(), args[0])
			return nil
		}),
	}
}
