//go:build peers

package differential

import (
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/testkit/conformance"
)

// A rewording returns a command that means the same as a reading one, but that mongod runs another way.
// If its two answers differ, the answer is not determined, and dozen may give either.
type rewording func(command string) string

// hasSecondOpinion reports whether mongod gives dozen's reply to a rewording of the last of commands.
func (r runner) hasSecondOpinion(commands []string, reply []byte) bool {
	command := commands[len(commands)-1]
	var c conformance.Case
	for _, earlier := range commands {
		if strings.HasPrefix(earlier, `{"insert"`) || definesView.MatchString(earlier) {
			c.Steps = append(c.Steps, conformance.Step{Run: []byte(earlier)})
		}
	}
	setup := len(c.Steps)
	for _, reword := range r.rewordings {
		c.Steps = append(c.Steps, conformance.Step{Run: []byte(reword(command))})
	}
	if len(c.Steps) == setup {
		return false
	}
	c, err := conformance.Record(r.mongod, c)
	if err != nil {
		r.t.Fatalf("rewording %s: %v", command, err)
	}
	return slices.ContainsFunc(c.Steps[setup:], func(s conformance.Step) bool {
		return r.agree(command, reply, s.Want)
	})
}

var definesView = regexp.MustCompile(`^\{"(create|collMod)":"\w+","(viewOn|pipeline)"`)

// barrier is a stage that mongod moves nothing across, and after which it uses its classic engine.
const barrier = `{"$_internalInhibitOptimization":{}}`

// inClassicEngine keeps a pipeline out of the engine that mongod prefers for a leading $group or $lookup.
// That one evaluates operands that are not needed, regroups products, and wraps a constant MinKey in a document.
func inClassicEngine(command string) string {
	return strings.Replace(command, `"pipeline":[`, `"pipeline":[`+barrier+",", 1)
}

// stageByStage makes mongod finish each stage before the next, in nested pipelines too.
// It then keeps nothing from one to another, such as the place of a field that was removed.
func stageByStage(command string) string {
	copied := func(v, inner string) string {
		return `{"$arrayToObject":{"$map":{"input":{"$objectToArray":"` + v + `"},` +
			`"in":{"k":"$$this.k","v":` + inner + `}}}}`
	}
	field := `"$$this.v"`
	for range 3 {
		field = `{"$cond":[{"$eq":[{"$type":"$$this.v"},"object"]},` + copied("$$this.v", field) + `,"$$this.v"]}`
	}
	between := barrier + `,{"$replaceWith":` + copied("$$ROOT", field) + `},` + barrier + ","
	// $graphLookup gets a pipeline of its own for each document. Otherwise it answers from
	// a cache, which lacks what an array or a pattern among the values has found.
	command = graphLookups.ReplaceAllString(command, `{"$$lookup":{"let":{"doc":"$$$$ROOT"},"as":"doc",`+
		`"pipeline":[{"$$documents":["$$$$doc"]},$0]}},{"$$replaceWith":{"$$first":"$$doc"}}`)
	return stageStarts.ReplaceAllString(command, "${1}"+strings.ReplaceAll(between, "$", "$$")+"$2")
}

var (
	graphLookups = regexp.MustCompile(`\{"\$graphLookup":\{[^{}]*\}\}`)
	stageStarts  = regexp.MustCompile(`([\[,])(\{"\$(?:project|set|unset|group|sort|sortByCount|lookup|unwind|match|` +
		`bucket|bucketAuto|count|skip|limit|replaceWith|redact|unionWith|facet)":)`)
)

// withoutIndexes leaves the command as it is, since second opinions come from a collection without indexes.
// Through a wildcard index, mongod takes a document for {} if the projection leaves out all its fields.
func withoutIndexes(command string) string { return command }

// withoutShortcuts turns off PCRE's guess at where a match can start, which misses some that begin with a lookahead.
func withoutShortcuts(command string) string {
	return strings.Replace(command, `"$regex":"`, `"$regex":"(*NO_START_OPT)`, 1)
}

// anyOf returns a tolerance that excuses what one of the given ones does.
func anyOf(all ...tolerance) tolerance {
	return func(command, dozen, mongod string) bool {
		return slices.ContainsFunc(all, func(excuses tolerance) bool { return excuses(command, dozen, mongod) })
	}
}

// equalExtremes excuses the type of a group's $min or $max. Of 2 and 2.0 one of mongod's engines
// keeps the first and the other the last, and they choose the other way round in expressions.
func equalExtremes(command, dozen, mongod string) bool {
	parse := func(reply string) rawbson.Value { return rawbson.Document(awkward.Doc(reply)) }
	return (strings.Contains(command, `"v":{"$min"`) || strings.Contains(command, `"v":{"$max"`)) &&
		sortkey.Equal(parse(dozen), parse(mongod))
}

// lastDigitOfPower excuses the rounding of $pow, which on mongod is that of the libraries that it was built with.
func lastDigitOfPower(command, dozen, mongod string) bool {
	rounded := func(reply string) json.RawMessage {
		return fractions.ReplaceAllFunc([]byte(reply), func(text []byte) []byte {
			x, _ := new(big.Float).SetPrec(128).SetString(string(text))
			return x.Append(nil, 'e', 14)
		})
	}
	return strings.Contains(command, `"$pow"`) && conformance.Same(rounded(dozen), rounded(mongod))
}

var fractions = regexp.MustCompile(`\d+\.\d{15,}(E[-+]\d+)?`)
