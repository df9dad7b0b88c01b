// Command replay records a server's replies to the conformance cases, or checks
// a server against the recorded replies.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/testkit/conformance"
)

var errUsage = errors.New("usage: replay record|check -uri URI FILE [FILE ...]")

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	verb := map[string]func(*mongo.Client, string, []conformance.Case) error{"record": record, "check": check}[args[0]]
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	uri := flags.String("uri", "", "the server's connection string")
	if flags.Parse(args[1:]) != nil || verb == nil || *uri == "" || flags.NArg() == 0 {
		return errUsage
	}
	settings := options.Client().ApplyURI(*uri).SetDirect(true).SetServerSelectionTimeout(3 * time.Second)
	client, err := mongo.Connect(settings)
	if err != nil {
		return err
	}
	if err := client.Ping(context.Background(), nil); err != nil {
		return err
	}
	var failures error
	for _, path := range flags.Args() {
		cases, err := conformance.Load(path)
		if err == nil {
			err = verb(client, path, cases)
		}
		failures = errors.Join(failures, err)
	}
	return errors.Join(failures, client.Disconnect(context.Background()))
}

// record rewrites a file, but only once all its cases have run.
func record(client *mongo.Client, path string, cases []conformance.Case) (err error) {
	for i, c := range cases {
		cases[i], err = conformance.Record(client, c)
		if err != nil {
			return fmt.Errorf("%s: %s: %w", path, c.Name, err)
		}
	}
	if err := conformance.Save(path, cases); err != nil {
		return err
	}
	fmt.Printf("%s: %d recorded\n", path, len(cases))
	return nil
}

func check(client *mongo.Client, path string, cases []conformance.Case) error {
	var failures []error
	for _, c := range cases {
		if err := conformance.Check(client, c); err != nil {
			failures = append(failures, fmt.Errorf("%s: %s: %w", path, c.Name, err))
		}
	}
	fmt.Printf("%s: %d of %d pass\n", path, len(cases)-len(failures), len(cases))
	return errors.Join(failures...)
}
