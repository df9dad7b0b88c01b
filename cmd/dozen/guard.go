package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/tools/guard"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

func (a *app) guardCommand() *cobra.Command {
	var request guard.Request
	var apply, remove bool
	cmd := &cobra.Command{
		Use:   "guard -c NAME [--apply | --remove]",
		Short: "Make validators that keep bad ids out of a collection and its references",
		Long: `Make validators that hold a collection's ids, and the references to them, to
their present type and shape. They are plain MongoDB, and need no dozen running.

Without --apply, guard changes nothing, and prints a collMod command for each
collection. It refuses if a document that is there would fail.

A place is guarded if the data proves that it holds references, or if --include
names it. The summary prints the spelling of each place, and which are left out.`,
		Example: `  dozen guard -c users
  dozen guard -c users --include orders.user --apply
  dozen guard -c users --remove`,
		Args: noArgument("name the collection with -c"),
		RunE: interruptible(func(cmd *cobra.Command, _ []string) error {
			switch {
			case request.Collection == "":
				return usageError(cmd, "name the collection with -c")
			case remove && (apply || len(request.Include)+len(request.Leave) > 0):
				return usageError(cmd, "--remove cannot be combined with --apply, --include or --leave")
			}
			request.Database, request.Progress = a.database(), a.progress()
			client, err := a.target().Existing(cmd.Context())
			if err != nil {
				return err
			}
			if remove {
				return a.removeGuard(cmd.Context(), client, request)
			}
			g, err := guard.Inspect(cmd.Context(), client, request)
			if err != nil {
				return err
			}
			if apply {
				return a.installGuard(cmd.Context(), g)
			}
			return a.printGuard(g)
		}),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&request.Collection, "collection", "c", "", "`name` of the collection whose ids are guarded")
	flags.BoolVar(&apply, "apply", false, "install the guard beside the validators that are there")
	flags.BoolVar(&remove, "remove", false, "take the guard off every collection, and leave the rest")
	flags.StringArrayVar(&request.Include, "include", nil, "guard this `place` too; may be repeated")
	flags.StringArrayVar(&request.Leave, "leave", nil, "do not guard this `place` or collection; may be repeated")
	return cmd
}

// guardStep returns the command line that prints the guard of a collection.
func (a *app) guardStep(database, collection string) string {
	return "dozen guard -d " + console.ShellWord(database) + " -c " + console.ShellWord(collection) + a.storeArgument()
}

func (a *app) printGuard(g *guard.Guard) error {
	if err := g.Summarize(a.stderr); err != nil {
		return err
	}
	if err := g.Obstacles(); err != nil {
		a.notef("%v", err)
		return errRejected
	}
	if err := g.WriteCommands(a.stdout); err != nil {
		return err
	}
	a.notef("every document passes, and nothing was changed; add --apply to install the guard")
	return nil
}

func (a *app) installGuard(ctx context.Context, g *guard.Guard) error {
	if err := g.Summarize(a.stdout); err != nil {
		return err
	}
	changed, err := g.Install(ctx)
	switch {
	case err != nil:
	case len(changed) == 0:
		_, err = fmt.Fprintln(a.stdout, "\nAlready guarded, so nothing was changed.")
	default:
		_, err = fmt.Fprintf(a.stdout, "\nInstalled in %s.\n", listQuoted(changed))
	}
	return err
}

func (a *app) removeGuard(ctx context.Context, client *mongo.Client, r guard.Request) error {
	changed, err := guard.Remove(ctx, client, r.Database, r.Collection)
	switch {
	case err != nil:
	case len(changed) == 0:
		_, err = fmt.Fprintf(a.stdout, "Nothing to remove: the database %q has no guard of %q.\n",
			r.Database, r.Collection)
	default:
		_, err = fmt.Fprintf(a.stdout, "Removed from %s.\n", listQuoted(changed))
	}
	return err
}

func listQuoted(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return console.List(quoted)
}
