package personal

import (
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

var realData = flag.String("realdata", "", "fit data/forest.txt to the sets that realdata has built here")

func fitModel(examples []example) forest {
	b := boosting{trees: 1500, depth: 6, questions: 50, rate: 0.05, penalty: 2}
	return b.fit(slices.Concat(examples, transplants(examples)))
}

// A tally counts keys and those that were reported: first the others, then the personal ones.
type tally [2]struct{ all, reported int }

func (s *tally) add(isPersonal, isReported bool) {
	counts := &s[int(when(isPersonal))]
	counts.all++
	counts.reported += int(when(isReported))
}

func (s tally) share(ofPersonal bool) float64 {
	counts := s[int(when(ofPersonal))]
	return float64(counts.reported) / float64(counts.all)
}

func (s tally) String() string {
	return fmt.Sprintf("found %d of %d; %d false alarms in %d", s[1].reported, s[1].all, s[0].reported, s[0].all)
}

// crossValidate logs how a model does on the public keys of owners that it was fitted without. It leaves out the
// rules, which find some of its misses, and the keys that it is never asked about.
func crossValidate(t *testing.T, public, others []example) {
	const folds = 5
	var s tally
	for fold := range uint32(folds) {
		isLeftOut := func(e example) bool {
			owner, _, _ := strings.Cut(e.source, "/")
			return crc32.ChecksumIEEE([]byte(owner))%folds == fold
		}
		f := fitModel(slices.Concat(slices.DeleteFunc(slices.Clone(public), isLeftOut), others))
		for _, e := range public {
			if !isLeftOut(e) || e.weight != 1 {
				continue
			}
			odds := f.logOdds(e.features())
			s.add(e.isPersonal(), odds > 0)
			if e.isPersonal() != (odds > 0) {
				t.Logf("%+.1f for %s %s", odds, e.source, e.about)
			}
		}
	}
	t.Log(s)
}

func TestFitModel(t *testing.T) {
	if *realData == "" {
		t.Skip("it needs -realdata")
	}
	var public []example
	publicKeys(t, *realData, func(k labelledKey) { public = append(public, k.examples()...) })
	others := syntheticExamples(t)
	for _, k := range writtenKeys(t) {
		others = append(others, k.examples()...)
	}
	text := fitModel(slices.Concat(public, others)).text()
	if err := os.WriteFile("data/forest.txt", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if !testing.Short() {
		crossValidate(t, public, others)
	}
}

// A feature that is added or renamed needs a new fit.
func TestModelKnowsEachFeature(t *testing.T) {
	t.Parallel()
	f, err := parseForest(forestText)
	if err != nil {
		t.Fatal(err)
	}
	measured := features{}
	for _, k := range writtenKeys(t)[:400] {
		for _, e := range k.example(1) {
			maps.Copy(measured, e.features())
		}
	}
	if names := slices.Sorted(maps.Keys(measured)); !slices.Equal(names, f.names) {
		t.Errorf("the model knows\n%q\nbut is asked about\n%q", f.names, names)
	}
}

func FuzzParseForest(f *testing.F) {
	for _, seed := range []string{"a\tb\n1>0.5 -1 0>2 0 1\n0.25\n", "a\n0>1 2", "a\n7>1 0 0", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseForest(text)
		if err != nil {
			return
		}
		parsed.logOdds(features{"a": 1})
		if again, err := parseForest(parsed.text()); err != nil || len(again.trees) != len(parsed.trees) {
			t.Errorf("%q is read back as %d trees, %v", parsed.text(), len(again.trees), err)
		}
	})
}
