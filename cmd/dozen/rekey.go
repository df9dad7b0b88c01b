package main

import (
	"context"
	"fmt"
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
Or apply it with --online while they go on, and cut over when it is ready.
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
			return usageError(cmd, "rekey needs a step: plan, apply, cutover, undo or finish")
		},
	}
	cmd.AddCommand(a.rekeyPlanCommand(), a.rekeyApplyCommand(), a.rekeyCutoverCommand(), a.rekeyUndoCommand(),
		a.rekeyFinishCommand())
	return cmd
}

func (a *app) rekeyUndoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "undo PLAN",
		Short: "Put back the documents and indexes as they were before apply",
		Long: `Put back the documents and indexes as they were before apply, even if apply did
not end. Every writer must be stopped. If a collection has changed since apply,
undo refuses and changes nothing.

Before the cut-over of an online rekey, writers may go on. Then undo stops
apply --online, and removes its copies.`,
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
	var force bool
	cmd := &cobra.Command{
		Use:   "finish PLAN",
		Short: "Delete the originals and the mapping; after this there is no undo",
		Long: `Search for old ids that remain, delete the originals and the mapping of an
applied plan, and compact the embedded store. After this there is no undo.

After an online rekey it also takes off the validators that refuse old ids.
If a reference with an old id has got past those, finish refuses, since only the
mapping can mend it.`,
		Example:           "  dozen rekey finish users.plan.json",
		Args:              oneArgument("the plan's file"),
		ValidArgsFunction: completeFiles,
		RunE: a.withPlan(func(ctx context.Context, client *mongo.Client, plan *rekey.Plan, _ string) error {
			options := a.rekeyOptions()
			options.Force = force
			finished, err := rekey.Finish(ctx, client, plan, options)
			if err != nil {
				return err
			}
			return finished.Summarize(a.stdout, a.guardStep(plan.Database, plan.Collection))
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "finish although old ids were written after a cut-over")
	return cmd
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
