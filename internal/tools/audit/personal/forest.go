package personal

import (
	_ "embed"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
)

// forestText is the model that judges a plain column: boosted decision trees, which TestFitModel writes.
// The first line names the features, with tabs between them. Each other line is a tree, with its nodes in preorder:
// FEATURE>LIMIT is followed by the branches for no and for yes, and a leaf is a number.
//
//go:embed data/forest.txt
var forestText string

var model = sync.OnceValue(func() forest {
	f, _ := parseForest(forestText) // A test checks the text.
	return f
})

// A forest is a sum of decision trees.
type forest struct {
	names []string // of its features
	trees []*tree
}

// A tree asks whether a feature is above a limit. A leaf has no branches, and its value is its answer.
type tree struct {
	feature int
	value   float64
	no, yes *tree
}

// logOdds returns the natural logarithm of the odds that ids with these features are personal.
func (f forest) logOdds(of features) (sum float64) {
	values := f.values(of)
	for _, t := range f.trees {
		sum += t.answer(values)
	}
	return sum
}

// values puts features in the forest's order.
func (f forest) values(of features) []float64 {
	values := make([]float64, len(f.names))
	for i, name := range f.names {
		values[i] = of[name]
	}
	return values
}

func (t *tree) answer(values []float64) float64 {
	for t.yes != nil {
		if values[t.feature] > t.value {
			t = t.yes
		} else {
			t = t.no
		}
	}
	return t.value
}

func parseForest(text string) (forest, error) {
	header, body, _ := strings.Cut(text, "\n")
	f := forest{names: strings.Split(strings.TrimSpace(header), "\t")}
	for nodes := strings.Fields(body); len(nodes) > 0; {
		t, rest, err := parseTree(nodes, len(f.names))
		if err != nil {
			return forest{}, fmt.Errorf("tree %d: %w", len(f.trees)+1, err)
		}
		f.trees, nodes = append(f.trees, t), rest
	}
	return f, nil
}

// parseTree reads the first tree of the nodes, and returns those that are left.
func parseTree(nodes []string, featureCount int) (t *tree, rest []string, err error) {
	if len(nodes) == 0 {
		return nil, nil, io.ErrUnexpectedEOF
	}
	t = &tree{}
	feature, limit, asks := strings.Cut(nodes[0], ">")
	if !asks {
		t.value, err = strconv.ParseFloat(nodes[0], 64)
		return t, nodes[1:], err
	}
	t.feature, err = strconv.Atoi(feature)
	if err != nil || t.feature < 0 || t.feature >= featureCount {
		return nil, nil, fmt.Errorf("%q names no feature", nodes[0])
	}
	t.value, err = strconv.ParseFloat(limit, 64)
	if err == nil {
		t.no, rest, err = parseTree(nodes[1:], featureCount)
	}
	if err == nil {
		t.yes, rest, err = parseTree(rest, featureCount)
	}
	return t, rest, err
}
