package main

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/target"
)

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
