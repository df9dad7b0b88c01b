package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen"
)

const (
	rounds       = 5
	trialTimeout = 5 * time.Minute // for one workload, once, on one server
)

func wire(h *harness) error { return h.compareOverTCP(newDataset(h.scale), h.only(workloads)) }

// compareOverTCP runs workloads on a fresh dozen serve and a fresh mongod.
func (h *harness) compareOverTCP(data *dataset, chosen []workload) error {
	ours, err := h.start("dozen")
	if err != nil {
		return err
	}
	theirs, err := h.start("mongod")
	if err != nil {
		return err
	}
	return h.runWorkloads(ours.server("dozen"), theirs.server("mongod"), data, chosen)
}

// inProcess uses a store on disk, as durable as a served one.
func inProcess(h *harness) (err error) {
	theirs, err := h.start("mongod")
	if err != nil {
		return err
	}
	db, err := dozen.Open(filepath.Join(h.dir, "inprocess"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	ours, err := db.Connect()
	if err != nil {
		return err
	}
	chosen := named(workloads, "findone-id-1", "insertone", "updateone")
	const longer = 3 // Otherwise a round is over in a few milliseconds.
	embedded := &server{name: "dozen", db: ours.Database("bench")}
	scores := h.scores
	defer func() { h.scores = scores }() // The mean over all suites is of servers over TCP.
	return h.runWorkloads(embedded, theirs.server("mongod"), newDataset(longer*h.scale), chosen)
}

func workloadNames() []string {
	var names []string
	for _, w := range slices.Concat(workloads, indexWorkloads(nil)) {
		names = append(names, w.name)
	}
	for _, w := range hardWorkloads(hardDocs) {
		names = append(names, w.name)
	}
	return names
}

// choose returns the names of workloads in a comma-separated list.
func choose(only string) ([]string, error) {
	names := strings.Fields(strings.ReplaceAll(only, ",", " "))
	for _, name := range names {
		if !slices.Contains(workloadNames(), name) {
			return nil, fmt.Errorf("unknown workload %q", name)
		}
	}
	return names, nil
}

// only returns those of a suite's workloads that -only has chosen.
func (h *harness) only(all []workload) []workload {
	if len(h.chosen) == 0 {
		return all
	}
	return named(all, h.chosen...)
}

func named(all []workload, names ...string) []workload {
	return slices.DeleteFunc(slices.Clone(all), func(w workload) bool { return !slices.Contains(names, w.name) })
}

// runWorkloads runs each workload in turn on dozen (a) and mongod (b), and prints
// their median rates and the ratios. A failure on dozen counts as ratio 0, so a
// wrong answer cannot score.
func (h *harness) runWorkloads(a, b *server, data *dataset, chosen []workload) error {
	first, failed := len(h.scores), 0
	fmt.Printf("%-18s %-5s %11s %11s %8s  %s\n", "workload", "op", "dozen/s", "mongod/s", "ratio",
		"rounds     CPU s, dozen and mongod")
	for _, w := range chosen {
		ra, rb := compare(h.ctx, w, data, a, b)
		if h.ctx.Err() != nil {
			return errors.New("interrupted")
		}
		fmt.Printf("%-18s %-5s %11s %11s ", w.name, w.unit, ra, rb)
		if err := errors.Join(ra.err, rb.err); err != nil {
			fmt.Printf("%8s  %s\n", "-", strings.ReplaceAll(err.Error(), "\n", "; "))
			failed++
			if ra.err != nil {
				h.scores = append(h.scores, score{w.name, 0})
			}
			continue
		}
		perRound := make([]float64, rounds)
		for i := range perRound {
			perRound[i] = ra.rates[i] / rb.rates[i]
		}
		ratio := median(ra.rates) / median(rb.rates)
		h.scores = append(h.scores, score{w.name, ratio})
		fmt.Printf("%8.2f  %.2f-%.2f  %.2f %.2f\n",
			ratio, slices.Min(perRound), slices.Max(perRound), ra.cpu.Seconds(), rb.cpu.Seconds())
	}
	printMean(h.scores[first:])
	if failed > 0 {
		return fmt.Errorf("%d of %d workloads failed", failed, len(chosen))
	}
	return nil
}

// A result holds one server's rates for one workload, or why it has none.
type result struct {
	rates []float64
	cpu   time.Duration // of all rounds
	err   error
}

func (r result) String() string {
	if r.err != nil {
		return "FAILED"
	}
	return fmt.Sprintf("%.0f", median(r.rates))
}

// compare runs w on both servers in the order a b, b a, a b, and so on.
func compare(ctx context.Context, w workload, data *dataset, a, b *server) (ra, rb result) {
	servers, results := [2]*server{a, b}, [2]*result{&ra, &rb}
	for round := range rounds {
		for turn := range servers {
			i := (round + turn) % 2
			if r := results[i]; r.err == nil {
				rate, cpu, err := servers[i].measure(ctx, w, data, round)
				r.rates, r.cpu, r.err = append(r.rates, rate), r.cpu+cpu, err
			}
		}
	}
	return ra, rb
}

// A server is one side of the comparison.
type server struct {
	name         string
	db           *mongo.Database
	pid          int  // 0 if it runs in this process
	sharedLoaded bool // onShared has filled its collection
}

// measure runs w once and returns its operations per second, and the server's CPU time.
func (s *server) measure(ctx context.Context, w workload, data *dataset, round int) (float64, time.Duration, error) {
	// Not a deadline, which would make the driver add maxTimeMS to commands.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(trialTimeout, cancel).Stop()

	scratch := s.db.Collection(fmt.Sprintf("%s_%d", w.name, round))
	t := &trial{ctx: ctx, server: s, data: data, round: round, scratch: scratch}
	runtime.GC()
	if err := errors.Join(w.run(t), t.scratch.Drop(ctx)); err != nil {
		return 0, 0, fmt.Errorf("%s: %w", s.name, err)
	}
	return float64(t.ops) / t.elapsed.Seconds(), t.cpu, nil
}

func median(xs []float64) float64 {
	return slices.Sorted(slices.Values(xs))[len(xs)/2]
}

// A score says how many times as fast as mongod dozen was in one workload.
type score struct {
	name  string
	ratio float64
}

func printMean(scores []score) {
	if len(scores) == 0 {
		return
	}
	sum := 0.0
	for _, s := range scores {
		sum += math.Log(s.ratio)
	}
	slowest := slices.MinFunc(scores, func(a, b score) int { return cmp.Compare(a.ratio, b.ratio) })
	fmt.Printf("geomean %.3f over %d figures; min %.3f, %s\n",
		math.Exp(sum/float64(len(scores))), len(scores), slowest.ratio, slowest.name)
}
