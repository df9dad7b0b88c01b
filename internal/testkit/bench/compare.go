package main

import (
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

func wire(h *harness) error {
	ours, err := h.start("dozen")
	if err != nil {
		return err
	}
	theirs, err := h.start("mongod")
	if err != nil {
		return err
	}
	return runWorkloads(h.ctx, ours.client, theirs.client, h.scale, h.workloads)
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
	chosen, err := choose("findone-id-1,insertone,updateone")
	if err != nil {
		return err
	}
	const longer = 3 // Otherwise a round is over in a few milliseconds.
	return runWorkloads(h.ctx, ours, theirs.client, longer*h.scale, chosen)
}

func workloadNames() []string {
	var names []string
	for _, w := range workloads {
		names = append(names, w.name)
	}
	return names
}

// choose returns the workloads named in a comma-separated list, or all of them.
func choose(only string) ([]workload, error) {
	if only == "" {
		return workloads, nil
	}
	var chosen []workload
	for name := range strings.SplitSeq(only, ",") {
		i := slices.Index(workloadNames(), strings.TrimSpace(name))
		if i < 0 {
			return nil, fmt.Errorf("unknown workload %q", name)
		}
		chosen = append(chosen, workloads[i])
	}
	return chosen, nil
}

// runWorkloads runs each workload in turn on dozen (a) and mongod (b), and prints
// their median rates and the ratios. A failure on dozen counts as ratio 0, so a
// wrong answer cannot score.
func runWorkloads(ctx context.Context, clientA, clientB *mongo.Client, scale float64, chosen []workload) error {
	a := &server{name: "dozen", db: clientA.Database("bench")}
	b := &server{name: "mongod", db: clientB.Database("bench")}
	data := newDataset(scale)
	var ratios []float64
	failed := 0
	fmt.Printf("%-18s %-5s %11s %11s %8s  %s\n", "workload", "op", "dozen/s", "mongod/s", "ratio", "rounds")
	for _, w := range chosen {
		ra, rb := compare(ctx, w, data, a, b)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		fmt.Printf("%-18s %-5s %11s %11s ", w.name, w.unit, ra, rb)
		if err := errors.Join(ra.err, rb.err); err != nil {
			fmt.Printf("%8s  %s\n", "-", strings.ReplaceAll(err.Error(), "\n", "; "))
			failed++
			if ra.err != nil {
				ratios = append(ratios, 0)
			}
			continue
		}
		perRound := make([]float64, rounds)
		for i := range perRound {
			perRound[i] = ra.rates[i] / rb.rates[i]
		}
		ratio := median(ra.rates) / median(rb.rates)
		ratios = append(ratios, ratio)
		fmt.Printf("%8.2f  %.2f-%.2f\n", ratio, slices.Min(perRound), slices.Max(perRound))
	}

	if len(ratios) == 0 {
		ratios = []float64{0}
	}
	fmt.Printf("geomean %.3f min %.3f\n", geomean(ratios), slices.Min(ratios))
	if failed > 0 {
		return fmt.Errorf("%d of %d workloads failed", failed, len(chosen))
	}
	return nil
}

// A result holds one server's rates for one workload, or why it has none.
type result struct {
	rates []float64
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
				rate, err := servers[i].measure(ctx, w, data, round)
				r.rates, r.err = append(r.rates, rate), err
			}
		}
	}
	return ra, rb
}

// A server is one side of the comparison.
type server struct {
	name         string
	db           *mongo.Database
	sharedLoaded bool // onShared has filled its collection
}

// measure runs w once and returns its operations per second.
func (s *server) measure(ctx context.Context, w workload, data *dataset, round int) (float64, error) {
	// Not a deadline, which would make the driver add maxTimeMS to commands.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(trialTimeout, cancel).Stop()

	scratch := s.db.Collection(fmt.Sprintf("%s_%d", w.name, round))
	t := &trial{ctx: ctx, server: s, data: data, round: round, scratch: scratch}
	runtime.GC()
	if err := errors.Join(w.run(t), t.scratch.Drop(ctx)); err != nil {
		return 0, fmt.Errorf("%s: %w", s.name, err)
	}
	return float64(t.ops) / t.elapsed.Seconds(), nil
}

func median(xs []float64) float64 {
	return slices.Sorted(slices.Values(xs))[len(xs)/2]
}

func geomean(xs []float64) float64 {
	sum := 0.0
	for _, x := range xs {
		sum += math.Log(x)
	}
	return math.Exp(sum / float64(len(xs)))
}
