//go:build peers

package differential

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestPeerGeoPredicates(t *testing.T) {
	comparison{rounds: 3, generate: func(random *Generator) (r round) {
		g := newGeoGenerator(random)
		switch g.IntN(3) {
		case 0:
			r.setup = []string{g.insert(60, g.anyLocation)}
		case 1:
			r.setup = []string{g.sphereIndex(), g.insert(60, g.anyLocation)}
		default:
			r.setup = []string{g.planeIndex(), g.insert(60, g.flatLocation)}
		}
		for range 50 {
			filter := g.Pick(`{"l":%s}`, `{"l":%s,`+g.otherCondition()+`}`, `{"l":{"$not":%s}}`,
				`{"$or":[{"l":%s},{"_id":1}]}`)
			filter = fmt.Sprintf(filter, g.predicate())
			// Through a 2d index, mongod misses points of a disc that nears a pole or the antimeridian.
			if !strings.Contains(r.setup[0], `"2d"`) || !strings.Contains(filter, "$centerSphere") {
				r.commands = append(r.commands, `{"find":"c","projection":{"_id":1},"filter":`+filter+`}`)
			}
		}
		return r
	}}.run(t)
}

var doubleText = regexp.MustCompile(`\{"\$numberDouble":"([^"]*)"\}`)

// differsByRounding reports whether distances differ only far down. The sine in
// mongod's C library is not the nearest float64 about once in a thousand times.
func differsByRounding(_, dozen, mongod string) bool {
	if doubleText.ReplaceAllString(dozen, "") != doubleText.ReplaceAllString(mongod, "") {
		return false
	}
	want := doubleText.FindAllStringSubmatch(mongod, -1)
	for i, got := range doubleText.FindAllStringSubmatch(dozen, -1) {
		a, _ := strconv.ParseFloat(got[1], 64)
		b, _ := strconv.ParseFloat(want[i][1], 64)
		if math.Abs(a-b) > 1e-8*b {
			return false
		}
	}
	return true
}

func TestPeerGeoNear(t *testing.T) {
	comparison{rounds: 3, tolerate: differsByRounding, generate: func(random *Generator) (r round) {
		g := newGeoGenerator(random)
		flat := g.OneIn(3)
		r.setup = []string{g.sphereIndex(), g.insert(60, g.anyLocation)}
		if flat {
			r.setup = []string{g.planeIndex(), g.insert(60, g.flatLocation)}
		}
		for range 15 {
			near, distance := g.loosePair(), g.degrees
			switch {
			case flat:
			case g.OneIn(2):
				near, distance = near+`,"spherical":true`, g.radians
			default:
				near, distance = geoJSON("Point", near), func() float64 { return g.degrees() * 111e3 }
			}
			options := g.Pick("", fmt.Sprintf(`,"maxDistance":%v`, distance())) +
				g.Pick("", fmt.Sprintf(`,"minDistance":%v`, distance()/2)) +
				g.Pick("", `,"distanceMultiplier":0.001`) +
				g.Pick("", `,"query":{`+g.otherCondition()+`}`, `,"query":{`+g.otherCondition()+`}`)
			rest := g.Pick(`{"$project":{"d":1}}`, `{"$limit":7},{"$group":{"_id":null,"d":{"$push":"$d"}}}`)
			r.commands = append(r.commands, fmt.Sprintf(
				`{"aggregate":"c","cursor":{},"pipeline":[{"$geoNear":{"distanceField":"d","near":%s%s}},%s]}`,
				near, options, rest))
		}
		return r
	}}.run(t)
}

func TestPeerMinMax(t *testing.T) {
	comparison{rounds: 2, generate: func(g *Generator) round {
		key := g.Pick(`{"a":1}`, `{"a":-1}`, `{"a":1,"b":-1}`, `{"a":-1,"b":1}`)
		r := round{setup: []string{createIndex(key, g.Pick("", `,"sparse":true`))}}
		id := 0
		r.setup = append(r.setup, `{"insert":"c","documents":[`+g.List(30, 30, func() string {
			id++
			return fmt.Sprintf(`{"_id":%d,"a":%s,"b":%s}`, id, g.Value(), g.Everyday())
		})+`]}`)
		bound := func(name string) string {
			if len(key) > len(`{"a":-1}`) {
				return fmt.Sprintf(`,%q:{"a":%s,"b":%s}`, name, g.Value(), g.Everyday())
			}
			return fmt.Sprintf(`,%q:{"a":%s}`, name, g.Value())
		}
		for range 40 {
			r.commands = append(r.commands, `{"find":"c","hint":"i"`+
				g.Pick(bound("min"), bound("max"), bound("min")+bound("max"))+
				g.Pick("", `,"filter":{"b":{"$gte":1}}`, `,"sort":{"b":1,"_id":-1},"skip":1,"limit":5`)+`}`)
		}
		return r
	}}.run(t)
}
