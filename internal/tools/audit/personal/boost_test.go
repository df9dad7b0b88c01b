package personal

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// This file fits a forest by gradient boosting on the logistic loss. Each question is the best of some that are
// drawn at random, which overfits less than the best of all would.

type boosting struct {
	trees, depth int
	questions    int     // that are drawn for a node
	rate         float64 // how far a tree goes towards its best answers
	penalty      float64 // draws the answer of a leaf with few examples towards 0
}

// A point is an example while a tree is fitted: slope and curve are the derivatives of its loss.
type point struct {
	values       []float64
	slope, curve float64
}

func (b boosting) fit(examples []example) forest {
	names := map[string]bool{}
	for _, e := range examples {
		for name := range e.own {
			names[name] = true
		}
		for name := range e.context {
			names[name] = true
		}
	}
	f := forest{names: slices.Sorted(maps.Keys(names))}
	values, odds := make([][]float64, len(examples)), make([]float64, len(examples))
	for i, e := range examples {
		values[i] = f.values(e.features())
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range b.trees {
		var points []point
		for i, e := range examples {
			chance := 1 / (1 + math.Exp(-odds[i]))
			miss := when(e.isPersonal()) - chance
			// Examples that are nearly right are sampled, and weighted up to match.
			if taken := min(1, 0.02+10*math.Abs(miss)); r.Float64() < taken {
				weight := e.weight / taken
				points = append(points, point{values[i], weight * miss, weight * chance * (1 - chance)})
			}
		}
		t := b.grow(r, points, b.depth)
		f.trees = append(f.trees, t)
		for i := range odds {
			odds[i] += t.answer(values[i])
		}
	}
	return f
}

// A total sums up some points.
type total struct {
	count        int
	slope, curve float64
}

func (t *total) add(p point) { *t = total{t.count + 1, t.slope + p.slope, t.curve + p.curve} }

// worth is how far the best answer for the points would lower their loss.
func (b boosting) worth(t total) float64 { return t.slope * t.slope / (t.curve + b.penalty) }

func (b boosting) grow(r *rand.Rand, points []point, depth int) *tree {
	var all total
	for _, p := range points {
		all.add(p)
	}
	var t *tree
	if depth > 0 && len(points) >= 2*smallestLeaf {
		t = b.bestQuestion(r, points, all)
	}
	if t == nil {
		return &tree{value: math.Round(1000*b.rate*all.slope/(all.curve+b.penalty)) / 1000}
	}
	isYes := func(p point) bool { return p.values[t.feature] > t.value }
	t.no = b.grow(r, slices.DeleteFunc(slices.Clone(points), isYes), depth-1)
	t.yes = b.grow(r, slices.DeleteFunc(points, func(p point) bool { return !isYes(p) }), depth-1)
	return t
}

const smallestLeaf = 10

// bestQuestion returns nil if none of those that it draws is worth asking.
func (b boosting) bestQuestion(r *rand.Rand, points []point, all total) (best *tree) {
	const leastGain = 0.3
	questions, answers := make([]tree, b.questions), make([]total, b.questions)
	for i := range questions {
		feature := r.IntN(len(points[0].values))
		questions[i] = tree{feature: feature, value: drawLimit(r, points, feature)}
	}
	for _, p := range points {
		for i := range questions {
			if p.values[questions[i].feature] > questions[i].value {
				answers[i].add(p)
			}
		}
	}
	bestWorth := b.worth(all) + leastGain
	for i, yes := range answers {
		no := total{all.count - yes.count, all.slope - yes.slope, all.curve - yes.curve}
		if worth := b.worth(yes) + b.worth(no); worth > bestWorth && min(yes.count, no.count) >= smallestLeaf {
			best, bestWorth = &questions[i], worth
		}
	}
	return best
}

// drawLimit returns a round number between two values of a feature.
func drawLimit(r *rand.Rand, points []point, feature int) float64 {
	const tries = 30
	draw := func() float64 { return points[r.IntN(len(points))].values[feature] }
	one, other := draw(), draw()
	for i := 0; i < tries && one == other; i++ {
		other = draw()
	}
	share := 0.1 + 0.8*r.Float64()
	return math.Round(1000*(one+share*(other-one)))/1000 + 0.0005
}

// text is the opposite of parseForest.
func (f forest) text() string {
	lines := []string{strings.Join(f.names, "\t")}
	for _, t := range f.trees {
		lines = append(lines, t.text())
	}
	return strings.Join(lines, "\n") + "\n"
}

func (t *tree) text() string {
	value := strconv.FormatFloat(t.value, 'f', -1, 32)
	if t.yes == nil {
		return value
	}
	return fmt.Sprintf("%d>%s %s %s", t.feature, value, t.no.text(), t.yes.text())
}

// Neither feature says anything by itself.
func TestBoostingLearnsWhatTwoFeaturesSayTogether(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var examples []example
	for range 400 {
		e := example{own: features{"a": r.Float64(), "b": r.Float64(), "noise": r.Float64()}, label: "none", weight: 1}
		if e.own["a"] > 0.5 != (e.own["b"] > 0.5) {
			e.label = "name"
		}
		examples = append(examples, e)
	}
	f, err := parseForest(boosting{trees: 60, depth: 3, questions: 9, rate: 0.3, penalty: 1}.fit(examples).text())
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range []float64{0.2, 0.8} {
		for _, b := range []float64{0.2, 0.8} {
			if odds := f.logOdds(features{"a": a, "b": b}); odds > 0 != (a != b) {
				t.Errorf("a = %v, b = %v: got %.1f", a, b, odds)
			}
		}
	}
}
