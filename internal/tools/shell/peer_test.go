//go:build peers

package shell

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/testkit/peer"
)

// askMongosh pipes the inputs into the real mongosh.
func askMongosh(t *testing.T, uri string, inputs []string) []exchange {
	t.Helper()
	const prompt = "@@@> "
	cmd := peer.Mongosh(t, uri)
	cmd.Stdin = strings.NewReader(fmt.Sprintf("void (prompt = %q)\n%s\n", prompt, strings.Join(inputs, "\n")))
	printed, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	outputs := strings.Split(string(printed), prompt)[1:]
	if len(outputs) <= len(inputs) {
		t.Fatalf("mongosh answered %d of %d lines:\n%s", len(outputs), len(inputs), printed)
	}
	uncaught := regexp.MustCompile(`(?m)^Uncaught:? ?\n?|\r`)
	exchanges := make([]exchange, len(inputs))
	for i, input := range inputs {
		exchanges[i] = exchange{input, uncaught.ReplaceAllString(outputs[i], "")}
	}
	return exchanges
}

// TestPeerMongosh gives the same lines to this shell and to mongosh, on a real mongod.
func TestPeerMongosh(t *testing.T) {
	var inputs []string
	for _, name := range transcripts {
		inputs = append(inputs, "db.dropDatabase()")
		for _, e := range readTranscript(t, name) {
			inputs = append(inputs, e.input)
		}
	}
	const seed = 12
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, seed))
	for i := range 50 {
		inputs = append(inputs, "v = "+randomValue(random, 4),
			fmt.Sprintf("db.random.insertOne({_id: %d, v}); db.random.findOne({_id: %[1]d})", i))
	}
	inputs = append(inputs, "db.dropDatabase()")

	uri := peer.Mongod(t).URI()
	exchanges := askMongosh(t, uri, inputs)
	checkTranscript(t, newSession(t, uri), exchanges)
}

// randomValue writes values whose sizes lie around those at which the layout changes.
func randomValue(r *rand.Rand, depth int) string {
	several := func(most int, one func(int) string) string {
		parts := make([]string, r.IntN(most))
		for i := range parts {
			parts[i] = one(i)
		}
		return strings.Join(parts, ", ")
	}
	switch kind := r.IntN(3 + min(depth, 1)*5); kind {
	case 0:
		return strconv.Itoa(r.IntN(1 << r.IntN(24)))
	case 1:
		return strconv.Quote(strings.Repeat([]string{"x", "ab ", "日", "line\n"}[r.IntN(4)], r.IntN(1<<r.IntN(6))))
	case 2:
		return []string{"null", "true", "Long('12')", "ISODate('2020-01-01')", "-1.5"}[r.IntN(5)]
	case 3:
		return "[" + several(30, func(int) string { return randomValue(r, 0) }) + "]"
	case 4:
		return "[" + several(40, func(int) string { return strconv.Itoa(r.IntN(1 << r.IntN(16))) }) + "]"
	case 5:
		return "[" + several(2+8/depth, func(int) string { return randomValue(r, depth-1) }) + "]"
	}
	return "{" + several(5, func(i int) string {
		return fmt.Sprintf("%s%d: %s", strings.Repeat("k", 1+r.IntN(9)), i, randomValue(r, depth-1))
	}) + "}"
}
