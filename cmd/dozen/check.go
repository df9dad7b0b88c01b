package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dozen/dozen"
	"github.com/dozen/dozen/internal/tools/admin"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Verify the store's checksums, ids and indexes",
		Long: `Verify the checksums of all the store's files. Then verify the _id rules, and every
index against its documents, in all databases or the one named with -d.
It repairs nothing. The exit status is 1 if something is damaged.`,
		Example: "  dozen check --store app.db",
		Args:    noArgument("name the store with --store"),
		RunE: interruptible(func(cmd *cobra.Command, _ []string) error {
			return a.runCheck(cmd.Context())
		}),
	}
}

func (a *app) runCheck(ctx context.Context) error {
	client, err := a.target().Existing(ctx)
	if errors.Is(err, dozen.ErrDamaged) {
		a.printFaults("the store does not open", []string{err.Error()})
		return errRejected
	}
	if err != nil {
		return err
	}
	files, err := admin.CheckFiles(ctx, client)
	if err != nil {
		return err
	}
	damaged := len(files.Faults) > 0
	if damaged {
		a.printFaults("files", files.Faults)
	} else if files.Files > 0 {
		fmt.Fprintf(a.stdout, "ok       files: %d\n", files.Files)
	}
	err = admin.Check(ctx, client, a.dbFlag, func(v admin.Verdict) {
		if v.Valid {
			fmt.Fprintf(a.stdout, "ok       %s  documents: %d, indexes: %d\n",
				console.Escape(v.Namespace), v.Documents, v.Indexes)
			if v.NonCompliant > 0 {
				fmt.Fprintf(a.stdout, "         documents that its validator would reject: %d\n", v.NonCompliant)
			}
			return
		}
		a.printFaults(v.Namespace, v.Faults)
		damaged = true
	})
	if err != nil || !damaged {
		return err
	}
	a.notef("it is damaged: restore a backup, or export what can still be read; " +
		"if only an index is at fault, drop it and create it again")
	return errRejected
}

func (a *app) printFaults(what string, faults []string) {
	fmt.Fprintf(a.stdout, "DAMAGED  %s\n", console.Escape(what))
	for _, fault := range faults {
		fmt.Fprintf(a.stdout, "         %s\n", console.Escape(fault))
	}
}
