package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/rekey"
)

func (a *app) rekeyPlanCommand() *cobra.Command {
	var request rekey.Request
	var answers rekey.Answers
	var path string
	cmd := &cobra.Command{
		Use:   "plan -c NAME [--to objectid|string|uuid] [--keep-as FIELD] -o PLAN",
		Short: "Find what a rekey would change, and write a plan; changes nothing",
		Long: `Find every place that holds a collection's ids, and write a plan. Nothing in the
store changes.

Equal values may be references or data, so you decide each place that has no
proof. On a terminal, plan asks. In a script, give --rewrite, --leave and
--leave-rest. If a place stays undecided, plan writes its file and exits with 1.

A place is a whole COLLECTION, or COLLECTION.PATH. The summary prints the
spelling of any place that needs more:

  notes.on[onType=Project]   where the field beside it holds that kind
  log.resource:text          in one form: value, dbref, key or text
  billing/invoices.user      in another database

Naming a sibling in an answer divides the field by it, if plan has not.
The narrowest answer counts. A wide --rewrite passes over ids that an earlier
rekey kept. A kind that names another collection needs an answer of its own.`,
		Example: `  dozen rekey plan -c users --keep-as email --time-from createdAt -o users.plan.json
  dozen rekey plan -c users --rewrite orders.user --leave-rest -o users.plan.json
  dozen rekey plan -c sessions --to uuid -o sessions.plan.json`,
		Args: noArgument("name the collection with -c, and the plan's file with -o"),
		RunE: interruptible(func(cmd *cobra.Command, _ []string) error {
			if request.Collection == "" || path == "" {
				return usageError(cmd, "name the collection with -c and the plan's file with -o")
			}
			request.Database = a.database()
			if isTerminal(a.stdin) && isTerminal(a.stderr) {
				answers.Ask = a.asker()
			}
			return a.rekeyPlan(cmd, request, answers, path)
		}),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&request.Collection, "collection", "c", "", "`name` of the collection whose ids change")
	flags.StringVarP(&path, "out", "o", "", "`file` to write the plan to")
	flags.StringVar((*string)(&request.To), "to", string(rekey.ToObjectID),
		"`type` of the new ids: objectid, string or uuid")
	flags.StringVar(&request.KeepAs, "keep-as", "", "keep each old id in this `field`, under a unique index")
	flags.StringVar(&request.TimeFrom, "time-from", "", "date each new ObjectId by this `field`")
	flags.StringArrayVar(&answers.Rewrite, "rewrite", nil, "this `place` holds references; may be repeated")
	flags.StringArrayVar(&answers.Leave, "leave", nil, "this `place` holds data; may be repeated")
	flags.BoolVar(&answers.LeaveRest, "leave-rest", false, "every other undecided place holds data")
	flags.StringArrayVar(&request.AlsoDatabases, "also-db", nil,
		"search the database of this `name` too; may be repeated")
	flags.StringArrayVar(&request.SkipDatabases, "skip-db", nil,
		"do not read the databases that fit this `pattern`, such as 'logs_*',\nto look for DBRefs; may be repeated")
	flags.StringVar((*string)(&request.LegacyUUID), "legacy-uuid", "",
		"the `driver` that wrote UUIDs of subtype 3: csharp, java or python")
	flags.StringArrayVar(&answers.HashShardKeys, "hash-shard-key", nil,
		"give the new `collection` a hashed shard key; may be repeated")
	flags.BoolVar(&request.AllowGuessable, "allow-guessable", false,
		"allow ObjectIds although the collection's name suggests secret tokens")
	completeWords(cmd, "to", "objectid", "string", "uuid")
	completeWords(cmd, "legacy-uuid", "csharp", "java", "python")
	return cmd
}

func (a *app) rekeyPlan(cmd *cobra.Command, request rekey.Request, answers rekey.Answers, path string) error {
	ctx := cmd.Context()
	client, err := a.target().Existing(ctx)
	if err != nil {
		return err
	}
	if err := checkReplaceable(path); err != nil {
		return err
	}
	if earlier, err := readPlan(path); err == nil {
		begun, err := rekey.Begun(ctx, client, earlier)
		if err != nil {
			return err
		}
		if begun {
			return fmt.Errorf("%s is the plan of a rekey that has begun, and undo and finish need it; "+
				"choose another -o", path)
		}
	}
	plan, changes, err := rekey.MakePlan(ctx, client, request, answers, a.rekeyOptions())
	if err != nil {
		if plan != nil && answers.Ask != nil && len(plan.AnswerFlags(false)) > 0 {
			a.notef("to plan again with the answers so far, run:\n%s", a.planCommandLine(cmd, plan.AnswerFlags(false)))
		}
		return err
	}
	if err := writePrivately(path, plan.Write); err != nil {
		return err
	}
	if err := plan.Summarize(a.stdout, changes); err != nil {
		return err
	}
	if len(plan.Undecided()) > 0 {
		a.notef("wrote the plan, but it needs answers. The suggestions are guesses from names and counts; "+
			"correct them and run:\n%s", a.planCommandLine(cmd, plan.AnswerFlags(true)))
		return errRejected
	}
	a.notef("wrote the plan; read it, stop every writer, and run: %s", a.rekeyStep("apply", path))
	if !a.target().IsHeld() {
		a.notef("or, to let the writers go on, run: %s", a.rekeyStep("apply --online", path))
	}
	return nil
}

// planCommandLine returns the command that was run, with these answers in place of its own.
func (a *app) planCommandLine(cmd *cobra.Command, answers [][2]string) string {
	var line strings.Builder
	line.WriteString("dozen rekey plan" + a.storeArgument())
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		name := "--" + flag.Name
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand
		}
		list, isList := flag.Value.(pflag.SliceValue)
		switch {
		case flag.Name == "store" || flag.Name == "rewrite" || flag.Name == "leave" || flag.Name == "leave-rest":
		case flag.Value.Type() == "bool":
			line.WriteString(" " + name + "=" + flag.Value.String())
		case isList:
			for _, value := range list.GetSlice() {
				line.WriteString(" " + name + " " + console.ShellWord(value))
			}
		default:
			line.WriteString(" " + name + " " + console.ShellWord(flag.Value.String()))
		}
	})
	for _, answer := range answers {
		line.WriteString(" " + answer[0] + " " + console.ShellWord(answer[1]))
	}
	return line.String()
}

// asker returns a function that puts a question to the person at the terminal. An
// empty line is no answer, so that no suggestion is taken by accident.
func (a *app) asker() func(context.Context, rekey.Question) (*bool, error) {
	input := bufio.NewReader(a.stdin)
	return func(ctx context.Context, q rekey.Question) (*bool, error) {
		if q.Number == 1 {
			fmt.Fprintf(a.stderr, "The ids are in %s that may hold references, which get the new ids,\n"+
				"or data, which stays as it is.\n", console.Count(q.Total, "place"))
		}
		fmt.Fprintf(a.stderr, "\n%s\n", q)
		for {
			fmt.Fprint(a.stderr, "Rewrite it? [y]es, [n]o, [q]uit asking: ")
			line, err := readLine(ctx, input)
			if err != nil {
				fmt.Fprintln(a.stderr)
				return nil, ctx.Err() // The end of the input ends only the questions.
			}
			switch strings.ToLower(strings.TrimSpace(line)) {
			case "y", "yes", "r", "rewrite":
				return new(true), nil
			case "n", "no", "l", "leave":
				return new(false), nil
			case "q", "quit":
				return nil, nil
			}
		}
	}
}

// readLine reads a line, unless the context ends first. The process must then end too, since the read goes on.
func readLine(ctx context.Context, input *bufio.Reader) (string, error) {
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = input.ReadString('\n')
		done <- err
	}()
	select {
	case err := <-done:
		return line, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
