package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"
)

// An action is what a command does.
type action = func(cmd *cobra.Command, args []string) error

// interruptible has Ctrl-C, SIGTERM and a lost terminal cancel the context of a
// command, so that it can clean up. A second Ctrl-C or SIGTERM ends the process at once.
func interruptible(run action) action {
	return func(cmd *cobra.Command, args []string) error {
		signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
		if !signal.Ignored(syscall.SIGHUP) { // Under nohup it must stay ignored.
			signals = append(signals, syscall.SIGHUP)
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), signals...)
		defer stop()
		defer context.AfterFunc(ctx, func() {
			signal.Ignore(syscall.SIGHUP) // Both the terminal and the shell may send it.
			stop()
		})()
		cmd.SetContext(ctx)
		err := run(cmd, args)
		if err != nil && ctx.Err() != nil && !errors.As(err, new(exitStatus)) {
			return interruption(err, context.Cause(ctx))
		}
		return err
	}
}

// interruption rewords the error of a command that a signal has cancelled. The driver cancels by
// closing its connection, and reports that. What the command says around the driver's words stays.
func interruption(err, cause error) error {
	const word = "interrupted"
	message := err.Error()
	for _, part := range append(connectionErrors(err), cause, context.Canceled) {
		message = strings.ReplaceAll(message, part.Error(), word)
	}
	if !strings.Contains(message, word) {
		message = word + ": " + message
	}
	return errors.New(strings.Join(slices.Compact(strings.Split(message, "\n")), "\n"))
}

// connectionErrors returns the errors inside err in which the driver says that it could not reach a server.
func connectionErrors(err error) (found []error) {
	switch e := err.(type) { //nolint:errorlint // This walks the tree, of which errors.As finds only one match.
	case mongo.CommandError:
		if e.Code == 0 {
			return []error{e}
		}
	case topology.ConnectionError, topology.ServerSelectionError, topology.WaitQueueTimeoutError:
		return []error{e}
	case interface{ Unwrap() error }:
		return connectionErrors(e.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range e.Unwrap() {
			found = append(found, connectionErrors(inner)...)
		}
	}
	return found
}
