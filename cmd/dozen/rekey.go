package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/rekey"
)

func (a *app) rekeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rekey",
		Short: "Change a collection's ids and every reference to them",
		Long: `Change a collection's ids and every reference to them.

Write a plan, and answer its questions. Stop every writer, and apply the plan.
Check the result, and then either undo it or finish. Each step can be killed and
run again.`,
		Example: `  dozen rekey plan -c users --keep-as email -o users.plan.json
  dozen rekey apply users.plan.json
  dozen rekey finish users.plan.json`,
		Args:             cobra.ArbitraryArgs,
		PersistentPreRun: func(*cobra.Command, []string) { collectOften() },
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return unknownCommand(cmd, args[0])
			}
			return usageError(cmd, "rekey needs a step: plan, apply, undo or finish")
		},
	}
	cmd.AddCommand(a.rekeyPlanCommand(), a.rekeyApplyCommand(), a.rekeyUndoCommand(), a.rekeyFinishCommand())
	return cmd
}

func (a *app) rekeyApplyCommand() *cobra.Command {
	var mappingPath string
	cmd := &cobra.Command{
		Use:   "apply PLAN",
		Short: "Carry out a plan, keeping the originals until finish",
		Long: `Carry out a plan. Every writer to the database must be stopped.

Each collection that changes is copied and swapped in, and its original is kept
until finish. Then every rewritten reference is shown to lead to the same
document as before. If apply is killed or loses its connection, run it again.

Apply searches again, and changes nothing if it finds a place that the plan has
not decided. It exits with 1 if it saw writes during the swap.`,
		Example: `  dozen rekey apply users.plan.json
  dozen rekey apply users.plan.json --mapping users.ids.jsonl`,
		Args:              oneArgument("the plan's file"),
		ValidArgsFunction: completeFiles,
		RunE: a.withPlan(func(ctx context.Context, client *mongo.Client, plan *rekey.Plan, path string) error {
			return a.rekeyApply(ctx, client, plan, path, mappingPath)
		}),
	}
	cmd.Flags().StringVar(&mappingPath, "mapping", "",
		"write each old and new id to this `file`, as JSON Lines with mode 0600")
	return cmd
}

func (a *app) rekeyApply(ctx context.Context, client *mongo.Client, plan *rekey.Plan, path, mappingPath string) error {
	if mappingPath != "" {
		if err := checkReplaceable(mappingPath); err != nil {
			return err
		}
		if _, err := readPlan(mappingPath); err == nil {
			return fmt.Errorf("--mapping %s would overwrite a plan", mappingPath)
		}
	}
	result, err := rekey.Apply(ctx, client, plan, a.rekeyOptions())
	if err != nil {
		return err
	}
	if err := result.Summarize(a.stdout); err != nil || len(result.Changes) == 0 {
		return err
	}
	if mappingPath != "" {
		err := writePrivately(mappingPath, func(w io.Writer) error { return rekey.WriteMapping(ctx, client, plan, w) })
		if err != nil {
			return fmt.Errorf("the plan is applied, but its mapping was not written; run apply again: %w", err)
		}
		a.notef("wrote the mapping to %s; it is as sensitive as the old ids", mappingPath)
	}
	for _, warning := range result.Warnings {
		a.notef("warning: %s", warning)
	}
	a.notef("the originals are kept; to go back, before writers start, run: %s", a.rekeyStep("undo", path))
	a.notef("when you are satisfied, delete them and the mapping with: %s", a.rekeyStep("finish", path))
	if len(result.Warnings) > 0 {
		return errRejected
	}
	return nil
}

func (a *app) rekeyUndoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "undo PLAN",
		Short: "Put back the documents and indexes as they were before apply",
		Long: `Put back the documents and indexes as they were before apply, even if apply did
not end. Every writer must be stopped. If a collection has changed since apply,
undo refuses and changes nothing.`,
		Example:           "  dozen rekey undo users.plan.json",
		Args:              oneArgument("the plan's file"),
		ValidArgsFunction: completeFiles,
		RunE: a.withPlan(func(ctx context.Context, client *mongo.Client, plan *rekey.Plan, _ string) error {
			undone, err := rekey.Undo(ctx, client, plan, a.rekeyOptions())
			switch {
			case err != nil:
			case undone:
				_, err = fmt.Fprintln(a.stdout, "Undone: the documents and indexes are as they were before apply.\n"+
					"A mapping file that apply wrote is now void: delete it. The next apply makes other ids.")
			default:
				_, err = fmt.Fprintln(a.stdout, "Nothing to undo: the plan is not applied.")
			}
			return err
		}),
	}
}

func (a *app) rekeyFinishCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "finish PLAN",
		Short: "Delete the originals and the mapping; after this there is no undo",
		Long: `Search for old ids that remain, delete the originals and the mapping of an
applied plan, and compact the embedded store. After this there is no undo.`,
		Example:           "  dozen rekey finish users.plan.json",
		Args:              oneArgument("the plan's file"),
		ValidArgsFunction: completeFiles,
		RunE: a.withPlan(func(ctx context.Context, client *mongo.Client, plan *rekey.Plan, _ string) error {
			finished, err := rekey.Finish(ctx, client, plan, a.rekeyOptions())
			if err != nil {
				return err
			}
			return finished.Summarize(a.stdout)
		}),
	}
}

// withPlan returns an action that reads the plan named by its argument and connects.
func (a *app) withPlan(step func(context.Context, *mongo.Client, *rekey.Plan, string) error) action {
	return interruptible(func(cmd *cobra.Command, args []string) error {
		plan, err := readPlan(args[0])
		if err != nil {
			return err
		}
		if chosen := a.database(); chosen != plan.Database && (a.dbFlag != "" || chosen != "test") {
			return fmt.Errorf(`the plan is for database %q, not %q; to use it there, edit its "database"`,
				plan.Database, chosen)
		}
		client, err := a.target().Existing(cmd.Context())
		if err != nil {
			return err
		}
		return step(cmd.Context(), client, plan, args[0])
	})
}

func (a *app) rekeyOptions() rekey.Options {
	return rekey.Options{
		Progress: a.progress(), Notef: a.notef, Exclusive: a.target().IsHeld(), WriteTimeout: a.target().WriteTimeout(),
	}
}

// rekeyStep returns the command line of a next step.
func (a *app) rekeyStep(step, path string) string {
	return "dozen rekey " + step + " " + console.ShellWord(path) + a.storeArgument()
}

// storeArgument returns what a suggested command needs to reach the same store.
func (a *app) storeArgument() string {
	if a.storeFlag == "" {
		return ""
	}
	return " --store " + console.ShellWord(a.target().String())
}

func readPlan(path string) (*rekey.Plan, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // It was only read.
	plan, err := rekey.ReadPlan(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return plan, nil
}
