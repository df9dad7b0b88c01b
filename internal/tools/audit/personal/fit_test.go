package personal

import (
	"encoding/binary"
	"flag"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

var realData = flag.String("realdata", "", "fit data/name-weights.tsv to the sets that realdata has built here")

// An example is a column of words, and whether they are names.
type example struct {
	source, about string
	features      []feature
	isName        bool
	weight        float64
}

// exampleOf returns no example if the weights would not be asked about the documents.
func exampleOf(like example, collection string, docs []rawbson.Doc) []example {
	c := NewColumn(collection)
	for _, doc := range docs {
		c.Add(doc.Get("_id"), doc)
	}
	rows := c.rows()
	for _, s := range splitIDs(newProfile(collection, rows), rows) {
		if ids := s.wordIDs(); ids != nil && s.steps == "" {
			like.features = s.nameFeatures(ids)
			return []example{like}
		}
	}
	return nil
}

// publicExamples reads the tuning part. Each key is also taken with few documents and with a collection's name that
// says nothing, so that the weights lean on neither. Those count for less.
func publicExamples(t *testing.T, dir string) (examples []example) {
	const manifest, few = "../../../testkit/realdata/", 11
	sources := readFile(t, manifest+"sources.tsv")
	keys := map[string]int{}
	for _, line := range strings.Split(readFile(t, manifest+"keys.tsv"), "\n")[1:] {
		f := strings.Split(line, "\t")
		repository, label := f[0], f[3]
		keys[repository]++
		_, source, _ := strings.Cut(sources, "\n"+repository+"\t")
		if strings.Fields(source)[1] != "tuning" || !slices.Contains([]string{"name", "user-name", "none"}, label) {
			continue
		}
		folder := filepath.Join(dir, strings.ReplaceAll(repository, "/", "+"), fmt.Sprint("key", keys[repository]))
		name, docs := readKey(t, folder)
		e := example{source: repository, about: name + " " + f[2], isName: label != "none", weight: 1}
		examples = append(examples, exampleOf(e, name, docs)...)
		e.weight = 0.4
		examples = append(examples, exampleOf(e, "t", docs)...)
		examples = append(examples, exampleOf(e, name, docs[max(0, len(docs)-few):])...)
	}
	return examples
}

func readKey(t *testing.T, folder string) (collection string, docs []rawbson.Doc) {
	files, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(filepath.Join(folder, files[0].Name()))
	if err != nil {
		t.Fatal(err)
	}
	for len(data) > 0 {
		size := binary.LittleEndian.Uint32(data)
		docs, data = append(docs, data[:size]), data[size:]
	}
	return strings.TrimSuffix(files[0].Name(), ".bson"), docs
}

func syntheticExamples(t *testing.T) (examples []example) {
	for _, c := range tuningCorpus(t) {
		if c.kinds == nil || slices.Equal(c.kinds, []string{"name"}) {
			e := example{source: c.name, about: c.note, isName: c.kinds != nil, weight: 0.9}
			examples = append(examples, exampleOf(e, c.name, documentsOf(t, c.lines))...)
		}
	}
	return examples
}

// fit runs a logistic regression by gradient descent with momentum. A penalty keeps the weights small.
func fit(examples []example) map[string]float64 {
	const rounds, rate, momentum, penalty = 3000, 0.001, 0.95, 0.15
	n := len(examples[0].features)
	weights, speeds := make([]float64, n), make([]float64, n)
	for range rounds {
		for i := range speeds {
			speeds[i] = momentum*speeds[i] - rate*penalty*weights[i]
		}
		for _, e := range examples {
			var sum float64
			for i, f := range e.features {
				sum += f.value * weights[i]
			}
			miss := e.weight * (when(e.isName) - 1/(1+math.Exp(-sum)))
			for i, f := range e.features {
				speeds[i] += rate * miss * f.value
			}
		}
		for i := range weights {
			weights[i] += speeds[i]
		}
	}
	named := map[string]float64{}
	for i, f := range examples[0].features {
		named[f.name] = weights[i]
	}
	return named
}

// crossValidate logs how weights that were fitted without a repository do on it.
func crossValidate(t *testing.T, examples []example) {
	const folds = 5
	total, reported := map[bool]int{}, map[bool]int{}
	for fold := range uint32(folds) {
		isLeftOut := func(e example) bool { return crc32.ChecksumIEEE([]byte(e.source))%folds == fold }
		weights := fit(slices.DeleteFunc(slices.Clone(examples), isLeftOut))
		for _, e := range examples {
			if !isLeftOut(e) || e.weight != 1 {
				continue
			}
			odds := logOdds(e.features, weights)
			total[e.isName]++
			reported[e.isName] += int(when(odds > 0))
			if e.isName != (odds > 0) {
				t.Logf("%+.1f for %s %s", odds, e.source, e.about)
			}
		}
	}
	t.Logf("found %d of %d; %d false alarms in %d", reported[true], total[true], reported[false], total[false])
}

func TestFitNameWeights(t *testing.T) {
	if *realData == "" {
		t.Skip("it needs -realdata")
	}
	examples := append(publicExamples(t, *realData), syntheticExamples(t)...)
	crossValidate(t, examples)
	weights := fit(examples)
	var table []byte
	for _, f := range examples[0].features {
		table = fmt.Appendf(table, "%s\t%.2f\n", f.name, weights[f.name])
	}
	if err := os.WriteFile("data/name-weights.tsv", table, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestEachFeatureHasItsWeight(t *testing.T) {
	features := new(subcolumn).nameFeatures([]personName{newPersonName(&part{}, "Ann Lee")})
	for _, f := range features {
		if nameWeights()[f.name] == 0 {
			t.Errorf("%q has no weight", f.name)
		}
	}
	if len(features) != len(nameWeights()) {
		t.Errorf("there are %d weights for %d features", len(nameWeights()), len(features))
	}
}
