package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/rekey"
)

const defaultMaxLag = 5 * time.Second

type applyFlags struct {
	mapping string
	online  bool
	maxRate int
	maxLag  time.Duration
}

func (a *app) rekeyApplyCommand() *cobra.Command {
	var flags applyFlags
	cmd := &cobra.Command{
		Use:   "apply [--online] PLAN",
		Short: "Carry out a plan, keeping the originals until finish",
		Long: `Carry out a plan. Without --online, every writer to the database must be stopped.

Each collection that changes is copied and swapped in, and its original is kept
until finish. Every rewritten reference is shown to lead to the same document
as before. If apply is killed or loses its connection, run it again.

With --online the application goes on. Apply copies, follows its changes, and
prints a line that starts with Ready when it has caught up. It follows until
dozen rekey cutover, from another terminal, makes the new ids live. That needs
a replica set, a sharded cluster, or a store that dozen serve has open.

Apply searches again, and changes nothing if it finds a place that the plan has
not decided. It exits with 1 if it saw writes during the swap that it could not
carry over.`,
		Example: `  dozen rekey apply users.plan.json
  dozen rekey apply users.plan.json --mapping users.ids.jsonl
  dozen rekey apply --online --max-rate 5000 users.plan.json`,
		Args:              oneArgument("the plan's file"),
		ValidArgsFunction: completeFiles,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if flags.maxRate < 0 || flags.maxLag < 0 {
				return usageError(cmd, "--max-rate and --max-lag cannot be negative")
			}
			if !flags.online && !cmd.Flags().Changed("max-lag") {
				flags.maxLag = 0
			}
			return nil
		},
		RunE: a.withPlan(func(ctx context.Context, client *mongo.Client, plan *rekey.Plan, path string) error {
			return a.rekeyApply(ctx, client, plan, path, flags)
		}),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().BoolVar(&flags.online, "online", false, "copy and follow while writers go on, until cutover")
	cmd.Flags().IntVar(&flags.maxRate, "max-rate", 0, "copy at most this `number` of documents a second")
	cmd.Flags().DurationVar(&flags.maxLag, "max-lag", defaultMaxLag,
		"with --online, pause the copy while a secondary is more than\nthis `time` behind; 0 for never")
	cmd.Flags().StringVar(&flags.mapping, "mapping", "",
		"write each old and new id to this `file`, as JSON Lines with mode 0600")
	return cmd
}

func (a *app) rekeyApply(ctx context.Context, client *mongo.Client, plan *rekey.Plan, path string, f applyFlags) error {
	if f.mapping != "" {
		if err := checkReplaceable(f.mapping); err != nil {
			return err
		}
		if _, err := readPlan(f.mapping); err == nil {
			return fmt.Errorf("--mapping %s would overwrite a plan", f.mapping)
		}
	}
	result, err := a.carryOut(ctx, client, plan, path, f)
	if err != nil {
		return err
	}
	if err := result.Summarize(a.stdout); err != nil || len(result.Changes) == 0 {
		return err
	}
	if f.mapping != "" {
		err := writePrivately(f.mapping, func(w io.Writer) error { return rekey.WriteMapping(ctx, client, plan, w) })
		if err != nil {
			return fmt.Errorf("the plan is applied, but its mapping was not written; run apply again: %w", err)
		}
		a.notef("wrote the mapping to %s; it is as sensitive as the old ids", f.mapping)
	}
	return a.adviseAfter(result, path)
}

func (a *app) carryOut(
	ctx context.Context, client *mongo.Client, plan *rekey.Plan, path string, f applyFlags,
) (rekey.Applied, error) {
	options := a.rekeyOptions()
	options.MaxRate, options.MaxLag = f.maxRate, f.maxLag
	switch {
	case !f.online:
		return rekey.Apply(ctx, client, plan, options)
	case options.Exclusive:
		return rekey.Applied{}, errors.New("no application can reach this store while apply has it open; " +
			"start dozen serve on it first, or apply without --online")
	}
	outliveReaders()
	return rekey.ApplyOnline(ctx, client, plan, options, func(lag time.Duration) error {
		_, err := fmt.Fprintf(a.stdout,
			"Ready: the copies are verified, and %v behind. To make the new ids live, run: %s\n",
			lag.Round(time.Millisecond), a.rekeyStep("cutover", path))
		return err
	})
}

// outliveReaders keeps a reader of the messages that goes away, such as tee, from ending a process that
// has writers fenced.
func outliveReaders() { signal.Ignore(syscall.SIGPIPE) }

// adviseAfter tells what is left to do once the new ids are live.
func (a *app) adviseAfter(result rekey.Applied, path string) error {
	for _, warning := range result.Warnings {
		a.notef("warning: %s", warning)
	}
	if result.Online == nil {
		a.notef("the originals are kept; to go back, before writers start, run: %s", a.rekeyStep("undo", path))
		a.notef("when you are satisfied, delete them and the mapping with: %s", a.rekeyStep("finish", path))
	} else {
		if places := result.Online.Unguarded; len(places) > 0 {
			a.notef("old ids are refused from now on, except in %s, where they cannot be told from data",
				console.Escape(console.List(places)))
		}
		if names := result.Online.Unlisted; len(names) > 0 {
			a.notef("until finish, no validator checks updates of some documents with a dangling old id in %s",
				console.Escape(console.List(names)))
		}
		a.notef("once no old copy of the application is left, delete the originals and the mapping with: %s",
			a.rekeyStep("finish", path))
	}
	if len(result.Warnings) > 0 {
		return errRejected
	}
	return nil
}

func (a *app) rekeyCutoverCommand() *cobra.Command {
	var limit time.Duration
	cmd := &cobra.Command{
		Use:   "cutover PLAN",
		Short: "Make the new ids of an online rekey live",
		Long: `Make the new ids live, once apply --online has printed Ready and while it runs.

Writers are fenced: for a moment their inserts and updates fail with code 121.
The last changes are carried over and verified, and the copies are swapped in.
From then until finish, a write with an old id fails with code 121 too.

If the swap cannot begin within the time limit, the fence is lifted, apply goes
on following, and cutover exits with 2. A transaction that holds one of the
collections, and so keeps the fence up beyond the limit, is aborted if the server
names it, and else waited for. If apply was killed with the fence up, cutover
lifts it or completes the swap.`,
		Example:           "  dozen rekey cutover users.plan.json",
		Args:              oneArgument("the plan's file"),
		ValidArgsFunction: completeFiles,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if limit <= 0 {
				return usageError(cmd, "--timeout must be more than 0, such as 5s")
			}
			return nil
		},
		RunE: a.withPlan(func(ctx context.Context, client *mongo.Client, plan *rekey.Plan, path string) error {
			outliveReaders()
			result, err := rekey.Cutover(ctx, client, plan, a.rekeyOptions(), limit)
			if err == nil {
				err = result.Summarize(a.stdout)
			}
			if err != nil {
				return err
			}
			return a.adviseAfter(result, path)
		}),
	}
	cmd.Flags().DurationVar(&limit, "timeout", rekey.DefaultLimit,
		"the longest `time` to keep the fence up before the swap")
	return cmd
}
