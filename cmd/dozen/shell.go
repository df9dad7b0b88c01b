package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dozen/dozen/internal/tools/shell"
)

// addShell adds the shell command, and makes it what bare "dozen" runs.
func (a *app) addShell(root *cobra.Command) {
	cmd := &cobra.Command{
		Use:   "shell [--eval JS] [FILE]",
		Short: "Run JavaScript against the store, as mongosh does",
		Long: `Run JavaScript against the store, as mongosh does. Bare "dozen" is this command too.

With --eval or a file, the shell runs that and stops at the first error. Otherwise it
prompts, or reads piped input, printing the value of each statement and going on after
an error. A store on disk is made by the first write. As in mongosh, a URI may come
before the file.

The exit status is 1 if JavaScript or a command failed, and 2 if the store could not be
opened or the script could not be read.`,
		Example: `  dozen shell
  dozen shell --eval 'ObjectId("5349b4ddd2781d08c09890f4").getTimestamp()'
  dozen shell --store mongodb://localhost/shop report.js
  echo 'db.books.find()' | dozen shell`,
		ValidArgsFunction: completeFiles,
	}
	var scripts []string
	var quiet bool
	for _, c := range []*cobra.Command{cmd, root} {
		c.Flags().StringArrayVar(&scripts, "eval", nil, "run `JS` and print its value; may be repeated")
		c.Flags().BoolVar(&quiet, "quiet", false, "leave out the shell's greeting")
		c.RunE = func(cmd *cobra.Command, files []string) error {
			return shellStatus(a.runShell(cmd.Context(), scripts, files, quiet))
		}
	}
	root.Args = scriptsOnly
	root.AddCommand(cmd)
}

// scriptsOnly tells a mistyped command from the script of a bare "dozen".
func scriptsOnly(root *cobra.Command, args []string) error {
	if len(args) == 0 || strings.ContainsAny(args[0], `./\`) {
		return nil
	}
	return unknownCommand(root, args[0])
}

func (a *app) runShell(ctx context.Context, scripts, files []string, quiet bool) error {
	if len(files) > 0 && strings.Contains(files[0], "://") { // mongosh takes its URI here
		if a.storeFlag != "" {
			return errors.New("the store is named twice: by a URI, and by --store")
		}
		a.storeFlag, files = files[0], files[1:]
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	sh := shell.New(shell.Config{
		Store: a.target(), Database: a.database(), Stdout: a.stdout, Stderr: a.stderr, Interrupts: interrupts,
	})
	defer sh.Close()

	for i, script := range scripts {
		if err := sh.Eval(ctx, script, i == len(scripts)-1); err != nil {
			return err
		}
	}
	for _, file := range files {
		if err := sh.RunFile(ctx, file); err != nil {
			return err
		}
	}
	switch {
	case len(scripts)+len(files) > 0:
		return nil
	case !isTerminal(a.stdin) || !isTerminal(a.stdout):
		return sh.RunPiped(ctx, a.stdin)
	case !quiet:
		fmt.Fprintf(a.stderr, "dozen shell on %s. Type help for help, and exit to leave.\n", a.target())
	}
	return sh.RunInteractive(ctx, shell.DefaultHistoryFile())
}

// shellStatus turns how the shell ended into how the command ends.
func shellStatus(err error) error {
	if errors.Is(err, shell.ErrFailed) {
		return errRejected
	}
	if status, quit := errors.AsType[shell.Exit](err); quit {
		return exitStatus(status)
	}
	return err
}
