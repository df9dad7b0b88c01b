// Dozen makes and reads ObjectIds, runs an embedded MongoDB-compatible store,
// and imports, exports, audits and rekeys collections in it or in a real MongoDB.
//
// Run "dozen help" for the commands.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/dozen/dozen"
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
		a.importCommand(), a.exportCommand(), a.auditCommand(), a.rekeyCommand(),
		a.serveCommand(), a.checkCommand(), a.backupCommand(),
	)
	addHelpCommands(root)
	return root
}
