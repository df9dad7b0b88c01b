//go:build peers

package collation

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/testkit/peer"
)

var (
	thorough = flag.Bool("thorough", false, "compare every character of each table, and more strings")
	record   = flag.Bool("record", false, "rewrite "+recordedKeys+" with mongod's keys")
)

func mongod(t *testing.T) *mongo.Database {
	uri := os.Getenv("DOZEN_MONGO8")
	if uri == "" {
		dir := t.TempDir()
		server, err := peer.Start("mongod8", dir, "--dbpath", dir)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(server.Kill)
		uri = server.URI()
	}
	return peer.Connect(t, uri).Database("collation")
}

// mongodKeys asks for the index keys of strings. Each is ICU's key, after one byte and before two.
func mongodKeys(t *testing.T, db *mongo.Database, c *Collation, texts []string) (keys [][]byte) {
	key := bson.M{"$_internalKeyStringValue": bson.M{"input": "$$this", "collation": bson.Raw(c.Doc())}}
	all := bson.M{"keys": bson.M{"$map": bson.M{"input": bson.M{"$literal": texts}, "in": key}}}
	cursor, err := db.Aggregate(t.Context(), bson.A{bson.M{"$documents": bson.A{all}}})
	var results []struct{ Keys [][]byte }
	if err == nil {
		err = cursor.All(t.Context(), &results)
	}
	if err != nil {
		t.Fatalf("%s: %v", c.Doc(), err)
	}
	for _, key := range results[0].Keys {
		keys = append(keys, key[1:len(key)-2])
	}
	return keys
}

func compareKeys(t *testing.T, db *mongo.Database, c *Collation, texts []string) {
	wrong := 0
	for batch := range slices.Chunk(texts, 50_000) {
		for i, want := range mongodKeys(t, db, c, batch) {
			if got := c.appendText(nil, []byte(batch[i])); !bytes.Equal(got, want) {
				wrong++
				if wrong == 1 {
					t.Errorf("%v: %+q has the key %x, want %x", c.settings, batch[i], got, want)
				}
			}
		}
	}
	if wrong > 1 {
		t.Errorf("%s: %d of %d keys are wrong", c.settings.locale, wrong, len(texts))
	}
}

// mappedTexts returns the characters that tailoring maps in another way than base, alone and in each context.
func mappedTexts(tailoring, base *table) (texts []string) {
	for n, page := range tailoring.pages {
		for i := 0; page != base.pages[n] && i < pageSize; i++ {
			r := rune(n*pageSize + i)
			if m := page[i]; m.contexts != nil || !slices.Equal(m.elements, base.mapping(r).elements) {
				texts = append(texts, string(r))
			}
			for _, c := range page[i].contexts {
				texts = append(texts, string(c.prefix)+string(r)+string(c.suffix))
			}
		}
	}
	return texts
}

func allCharacters(below rune) (texts []string) {
	for r := range below {
		if utf8.ValidRune(r) {
			texts = append(texts, string(r))
		}
	}
	return texts
}

func randomTexts(random *rand.Rand, count int, alphabets ...[]string) []string {
	texts := make([]string, count)
	for i := range texts {
		for range 1 + random.IntN(6) {
			alphabet := alphabets[random.IntN(len(alphabets))]
			texts[i] += alphabet[random.IntN(len(alphabet))]
		}
	}
	return texts
}

// TestPeerKeys compares keys with mongod's, byte for byte, for every table and with random options.
func TestPeerKeys(t *testing.T) {
	db, root := mongod(t), locales()["en"].table()
	rounds, count := 1, 100
	if *thorough {
		rounds, count = 12, 500
		compareKeys(t, db, parsed(t, `{"locale":"en"}`), allCharacters(utf8.MaxRune+1))
	}
	everything, seen := mappedTexts(root, new(table)), map[*table]bool{}
	for i, name := range slices.Sorted(maps.Keys(locales())) {
		tailoring, random := locales()[name].table(), rand.New(rand.NewPCG(1, uint64(i)))
		if seen[tailoring] {
			if *thorough {
				compareKeys(t, db, parsed(t, fmt.Sprintf(`{"locale":%q}`, name)), allCharacters(0x250))
			}
			continue
		}
		seen[tailoring] = true
		own := append(mappedTexts(tailoring, root), "a")
		if *thorough {
			sample := everything
			if !strings.HasPrefix(name, "zh") && !strings.HasPrefix(name, "ja") && !strings.HasPrefix(name, "ko") {
				sample = randomTexts(random, 1000, everything)
			}
			texts := slices.Concat(own, allCharacters(0x2000), sample, words())
			compareKeys(t, db, parsed(t, fmt.Sprintf(`{"locale":%q}`, name)), texts)
		}
		for range rounds {
			texts := randomTexts(random, count, own, own, own, everything, awkwardParts(), awkwardParts(), words())
			compareKeys(t, db, parsed(t, randomSpec(random, name)), texts)
		}
	}
}

// TestPeerRecord does nothing without -record.
func TestPeerRecord(t *testing.T) {
	if !*record {
		t.Skip("it needs -record")
	}
	db := mongod(t)
	var lines strings.Builder
	for _, spec := range recordedSpecs() {
		fmt.Fprintf(&lines, "%s %s\n", spec, digest(mongodKeys(t, db, parsed(t, spec), recordedTexts())))
	}
	if err := os.WriteFile(recordedKeys, []byte(lines.String()), 0o644); err != nil {
		t.Fatal(err)
	}
}
