// Dozen makes and reads ObjectIds, runs an embedded MongoDB-compatible store,
// and imports, exports, audits and rekeys collections in it or in a real MongoDB.
//
// Run "dozen help" for the commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/dozen/dozen/internal/tools/target"
	"github.com/dozen/dozen/internal/version"
)

// Exit statuses.
const (
	exitDone     = 0
	exitRejected = 1 // done, but something was rejected or found
	exitFailed   = 2 // could not do it
)

// errRejected ends a command with exitRejected. The command has already said why.
var errRejected = errors.New("something was rejected or found")

func main() {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(a.run(context.Background(), os.Args[1:]))
}

func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if closeErr := a.close(); closeErr != nil && (err == nil || errors.Is(err, errRejected)) {
		err = closeErr
	}
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errRejected):
		return exitRejected
	}
	a.notef("%s", target.MaskPasswords(err.Error()))
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "dozen",
		Short:         "ObjectIds, an embedded MongoDB-compatible store, and tools that find and repair bad ids",
		Version:       version.String(),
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
	return root
}
