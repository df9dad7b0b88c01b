// Dozen makes and reads ObjectIds, runs an embedded MongoDB-compatible store,
// and imports, exports, audits, rekeys and guards collections in it or in a real MongoDB.
//
// Run "dozen help" for the commands.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/dozen/dozen"
	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/target"
)

// Exit statuses.
const (
	exitDone     = 0
	exitRejected = 1 // done, but something was rejected or found
	exitFailed   = 2 // could not do it
)

// An exitStatus ends a command with that status. The command has already said why.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

const errRejected = exitStatus(exitRejected)

func main() {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(a.run(context.Background(), os.Args[1:]))
}

func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	status := exitStatus(exitDone)
	if errors.As(err, &status) {
		err = nil
	}
	if err = cmp.Or(err, a.close()); err == nil {
		return int(status)
	}
	a.notef("%s", target.MaskPasswords(err.Error()))
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "dozen",
		Long: `ObjectIds, an embedded MongoDB-compatible store, and tools that find and repair bad ids.
With no command, dozen opens its shell.

Exit status 0 means done; 1, done, but something was rejected or found; 2, could not do it.`,
		Example: `  dozen new
  dozen inspect 5349b4ddd2781d08c09890f4
  dozen import users.json
  dozen shell --eval 'db.users.findOne()'
  dozen audit --store mongodb://localhost/shop`,
		Version:       dozen.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	a.addStoreFlags(root)
	a.addShell(root)
	root.AddCommand(
		a.newCommand(), a.inspectCommand(), a.rangeCommand(),
		a.importCommand(), a.exportCommand(), a.auditCommand(), a.rekeyCommand(), a.guardCommand(),
		a.serveCommand(), a.checkCommand(), a.backupCommand(),
	)
	addHelpCommands(root)
	return root
}

const defaultStore = "./dozen.db"

// An app holds what all commands share: the standard streams and the store.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	storeFlag, dbFlag string
	opened            *target.Target
}

func (a *app) addStoreFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.storeFlag, "store", "",
		"the store's `location`: a directory, :memory:, or a mongodb:// URI;\n"+
			"also --uri (default $DOZEN_STORE, else "+defaultStore+")")
	flags.StringVarP(&a.dbFlag, "db", "d", "", "database `name` (default the URI's, else test)")
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "uri" {
			name = "store"
		}
		return pflag.NormalizedName(name)
	})
}

// location returns the store that the user chose.
func (a *app) location() string { return cmp.Or(a.storeFlag, os.Getenv("DOZEN_STORE"), defaultStore) }

// target returns the store, which is closed when the command ends.
func (a *app) target() *target.Target {
	if a.opened == nil {
		a.opened = target.New(a.location())
	}
	return a.opened
}

// database returns the name of the database that the user chose.
func (a *app) database() string { return cmp.Or(a.dbFlag, a.target().Database()) }

func (a *app) close() error {
	if a.opened == nil {
		return nil
	}
	return a.opened.Close()
}

// notef writes a line for a person to standard error.
func (a *app) notef(format string, args ...any) {
	fmt.Fprintf(a.stderr, "dozen: "+format+"\n", args...)
}

// progress returns where to draw bars: nowhere, unless standard error is a terminal.
func (a *app) progress() *console.Progress {
	if !isTerminal(a.stderr) {
		return nil
	}
	return console.NewProgress(a.stderr)
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
