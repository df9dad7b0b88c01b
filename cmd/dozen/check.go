package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dozen/dozen/internal/tools/upkeep"
)

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Verify the store's checksums, ids and indexes",
		Long: `Read the whole store, or the database named with -d, and verify its checksums,
the _id rules, and every index against its documents. It changes nothing.
The exit status is 1 if something is damaged.`,
		Example: "  dozen check --store app.db",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			client, err := a.target().Existing(ctx)
			if err != nil {
				return err
			}
			damaged := false
			err = upkeep.Check(ctx, client, a.dbFlag, func(v upkeep.Verdict) {
				a.printVerdict(v)
				damaged = damaged || !v.Valid
			})
			if err == nil && damaged {
				a.notef("the store is damaged: restore a backup, or export what can still be read; an index can be dropped and created again")
				return errRejected
			}
			return err
		},
	}
}

func (a *app) printVerdict(v upkeep.Verdict) {
	if v.Valid {
		fmt.Fprintf(a.stdout, "ok       %s  documents: %d, indexes: %d\n", v.Namespace, v.Documents, v.Indexes)
		return
	}
	fmt.Fprintf(a.stdout, "DAMAGED  %s\n", v.Namespace)
	for _, fault := range v.Faults {
		fmt.Fprintf(a.stdout, "         %s\n", fault)
	}
}
