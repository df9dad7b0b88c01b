// Bench measures dozen beside mongod, through the official driver. It builds
// dozen, starts fresh servers on loopback for each suite, and checks every answer.
//
//	go run ./internal/testkit/bench [-scale F] [-only NAME,NAME] [SUITE...]
//
// The suites, all of which run by default:
//
//	wire       14 workloads over TCP; -scale and -only apply
//	hard       62 figures for planning, large documents, long writes and queues; -scale and -only apply
//	inprocess  single calls through Connect, against mongod over TCP
//	replicaset two-document transactions, and an event's way to its watcher, against a one-node replica set
//	indexes    builds, inserts and queries for text, wildcard, collated and geospatial indexes; -scale and -only apply
//	startup    time to the first ping, idle memory, and dozen new as a process
//	ids        insert rate and disk size for four choices of id
//	growth     10 million documents against 1 million, on dozen alone
//
// It needs mongod on PATH, and Linux to read memory use.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
)

type suite struct {
	name string
	run  func(*harness) error
}

var suites = []suite{
	{"wire", wire}, {"hard", hard}, {"inprocess", inProcess}, {"replicaset", replicaSet},
	{"indexes", indexes}, {"startup", startup}, {"ids", idCosts}, {"growth", growth},
}

func main() {
	scale := flag.Float64("scale", 1, "multiply all document and operation counts by `F`")
	only := flag.String("only", "", "comma-separated `names` out of: "+strings.Join(workloadNames(), ", "))
	flag.Parse()
	debug.SetGCPercent(400) // The client shares its cores with the servers.
	if err := run(*scale, *only, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(scale float64, only string, names []string) (err error) {
	chosen, err := choose(only)
	if err != nil {
		return err
	}
	if !(scale > 0 && scale <= 100) {
		return errors.New("-scale must be above 0 and at most 100")
	}
	for _, name := range names {
		if !slices.ContainsFunc(suites, func(s suite) bool { return s.name == name }) {
			return fmt.Errorf("unknown suite %q", name)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "dozen-bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	h := &harness{ctx: ctx, dir: dir, scale: scale, chosen: chosen}
	if err := h.install(); err != nil {
		return err
	}
	for _, s := range suites {
		if len(names) == 0 || slices.Contains(names, s.name) {
			fmt.Printf("\n== %s\n", s.name)
			if err := errors.Join(s.run(h), h.clear()); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	fmt.Println("\n== all that ran over TCP")
	printMean(h.scores)
	return nil
}
