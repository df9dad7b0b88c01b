package personal

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// This file makes the examples that the model is fitted to.

// A labelledKey is a collection with one label for its ids.
type labelledKey struct {
	source, about string // examples from one source are not independent
	collection    string
	docs          []rawbson.Doc
	label         string
}

// An example is a plain column with its label.
type example struct {
	source, about, label string
	own, context         features
	weight               float64 // 1 only if it is a key as its source has it
}

func (e example) isPersonal() bool { return e.label != "none" }

func (e example) features() features {
	f := maps.Clone(e.own)
	maps.Copy(f, e.context)
	return f
}

func columnOf(collection string, docs []rawbson.Doc) *Column {
	c := NewColumn(collection)
	for _, doc := range docs {
		c.Add(doc.Get("_id"), doc)
	}
	return c
}

// example returns none if the model would not be asked about the key.
func (k labelledKey) example(weight float64) (examples []example) {
	rows := columnOf(k.collection, k.docs).rows()
	for _, s := range splitIDs(newProfile(k.collection, rows), rows) {
		// It is not known which member of a compound id is the personal one.
		if c := s.plainColumn(); c != nil && (s.steps == "" || k.label == "none") {
			own, context := c.ownFeatures(), c.contextFeatures(rows, labelCache{})
			examples = append(examples, example{k.source, k.collection + " " + k.about, k.label, own, context, weight})
		}
	}
	return examples
}

// examples returns the key as it is, and changed in ways that keep its label. The changes count for less.
func (k labelledKey) examples() []example {
	const changed, fewest, enough = 0.3, 5, 40
	r := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(k.source+k.collection+k.about))), 1))
	examples := k.example(1)
	k.docs = k.docs[:min(len(k.docs), enough)]
	rows := columnOf(k.collection, k.docs).rows()
	in := newProfile(k.collection, rows)
	if examples != nil {
		unnamed, few := k, k
		unnamed.collection = "t"
		few.docs = k.docs[max(0, len(k.docs)-fewest-r.IntN(8)):]
		thin := k.without(in, func(*field, bool) bool { return r.IntN(3) > 0 })
		examples = slices.Concat(examples, unnamed.example(changed), few.example(changed), thin.example(changed/2))
	}
	switch {
	case k.label != "none" && in.ownID && examples != nil:
		// A collection that is keyed by people often has no other id.
		isID := func(f *field, isFirst bool) bool { return f.isID(lexicon.Words(f.path), isFirst) }
		examples = append(examples, k.without(in, isID).example(changed)...)
	case k.label == "none" && !in.ownID && (examples == nil || k.about == "_id") && (in.people || r.IntN(3) == 0):
		// Tables have counters where collections often have random keys.
		for _, size := range []int{enough, enough / 2, fewest + r.IntN(8)} {
			k.docs = k.docs[:min(len(k.docs), size)]
			examples = append(examples, k.rekeyed(surrogateKeys(r)).example(2*changed)...)
		}
	}
	return examples
}

// without takes away the fields for which isDropped is true. It asks about each once.
func (k labelledKey) without(in profile, isDropped func(f *field, isFirst bool) bool) labelledKey {
	dropped := map[string]bool{}
	for i, f := range in.values {
		dropped[f.path] = isDropped(f, i == 0)
	}
	k.docs = slices.Clone(k.docs)
	for i, doc := range k.docs {
		var b rawbson.Builder
		for name, v := range doc.All() {
			if !dropped[string(name)] {
				b.Value(string(name), v)
			}
		}
		k.docs[i] = b.Doc()
	}
	return k
}

func (k labelledKey) rekeyed(id func(i int) rawbson.Value) labelledKey {
	k.docs = slices.Clone(k.docs)
	for i, doc := range k.docs {
		var b rawbson.Builder
		b.Value("_id", id(i))
		for name, v := range doc.All() {
			if string(name) != "_id" {
				b.Value(string(name), v)
			}
		}
		k.docs[i] = b.Doc()
	}
	return k
}

// surrogateKeys picks one of the ways in which programs make keys.
func surrogateKeys(r *rand.Rand) func(i int) rawbson.Value {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	prefix := ""
	if r.IntN(4) == 0 {
		prefix = pick("u", "user", "usr", "cus", "CUST", "EMP", "ID", "c", "P", "acct", "member") + pick("_", "-", "")
	}
	number := func(n int64, width int) rawbson.Value {
		if prefix == "" && width == 0 {
			return rawbson.Int(n)
		}
		return rawbson.String(fmt.Sprintf("%s%0*d", prefix, width, n))
	}
	switch r.IntN(6) {
	case 0:
		first, step, width := r.Int64N(1<<(10+r.IntN(30))), 1+r.IntN(2)*r.IntN(20), r.IntN(2)*(6+r.IntN(6))
		return func(i int) rawbson.Value { return number(first+int64(i*step), width) }
	case 1: // A provider counts for all its customers.
		first := int64(math.Pow(10, 6+12*r.Float64()))
		span := first / (1 + r.Int64N(50))
		return func(int) rawbson.Value { return number(first+r.Int64N(span), 0) }
	case 2, 3:
		limits := []int64{1e6, 1e7, 1e8, 1e9, 1 << 31, 1 << 32, 1e10, 1e10, 1e11, 1e12, 1e16, 1 << 53, 1<<63 - 1}
		limit := limits[r.IntN(len(limits))]
		low, width := limit/10*r.Int64N(2), r.IntN(2)*len(fmt.Sprint(limit-1))
		return func(int) rawbson.Value { return number(low+r.Int64N(limit-low), width) }
	}
	alphabet := pick(lower, upper, lower+decimal, upper+decimal, decimal+"abcdef", decimal+"ABCDEF",
		lower+upper+decimal, lower+upper+decimal+"-_")
	pattern := prefix + pick(strings.Repeat("#", 6+r.IntN(6)), strings.Repeat("#", 6+r.IntN(24)), "####-####-####")
	return func(int) rawbson.Value { return drawn(r, pattern, alphabet) }
}

// transplants puts personal ids into other documents that had ids of the same kind, which keeps the model from
// learning a table by heart. Rare kinds are moved more often. Dates mean nothing without their own documents.
func transplants(examples []example) (moved []example) {
	const weight, often = 0.2, 4
	hosts := map[string][]example{}
	for _, e := range examples {
		if e.weight == 1 {
			hosts[e.label] = append(hosts[e.label], e)
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	for _, e := range examples {
		if !e.isPersonal() || e.weight < syntheticWeight || e.own["dates"] == 1 || hosts[e.label] == nil {
			continue
		}
		for i := range often {
			if i == 0 || e.label != "name" {
				e.context, e.weight = hosts[e.label][r.IntN(len(hosts[e.label]))].context, weight
				moved = append(moved, e)
			}
		}
	}
	return moved
}

// publicKeys reads the tuning part of the sets that the realdata program has built.
func publicKeys(t *testing.T, dir string, use func(labelledKey)) {
	const manifest = "../../../testkit/realdata/"
	sources := readFile(t, manifest+"sources.tsv")
	counts := map[string]int{}
	for _, line := range strings.Split(readFile(t, manifest+"keys.tsv"), "\n")[1:] {
		f := strings.Split(line, "\t")
		repository, column, label := f[0], f[2], f[3]
		counts[repository]++
		_, source, _ := strings.Cut(sources, "\n"+repository+"\t")
		if strings.SplitN(source, "\t", 3)[1] == "tuning" && label != "unclear" {
			folder := filepath.Join(dir, strings.ReplaceAll(repository, "/", "+"))
			collection, docs := readKey(t, filepath.Join(folder, fmt.Sprint("key", counts[repository])))
			use(labelledKey{repository, column, collection, docs, label})
		}
	}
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

const syntheticWeight = 0.7

// syntheticExamples leaves out the personal ids that rules are there to find: the model would learn from them
// that any long number is personal.
func syntheticExamples(t *testing.T) (examples []example) {
	for _, c := range tuningCorpus(t) {
		k := labelledKey{c.name, c.note, c.name, documentsOf(t, c.lines), strings.Join(c.kinds, ",")}
		switch k.label {
		case "":
			k.label = "none"
			examples = append(examples, k.example(syntheticWeight)...)
		case "name", "address", "birth-date":
			examples = append(examples, slices.DeleteFunc(k.example(syntheticWeight), func(e example) bool {
				return e.own["numbers"] == 1 || e.own["spelled at random"] > 0.5
			})...)
		}
	}
	return examples
}
