package differential

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

// TestGeoIndexesChangeNoAnswer compares a geospatial index with a scan, and a limited search with a whole one.
func TestGeoIndexesChangeNoAnswer(t *testing.T) {
	seed := setting(t, "DOZEN_SEED", 1)
	for n := range setting(t, "DOZEN_ROUNDS", 4) {
		t.Run(fmt.Sprintf("seed %d, round %d", seed, n), func(t *testing.T) {
			g := newGeoGenerator(NewGenerator(seed, n))
			w := &twins{t: t, db: dozentest.New(t)}
			index, location := g.sphereIndex(), g.anyLocation
			switch g.IntN(3) {
			case 0:
				location = g.pair
			case 1:
				index, location = g.planeIndex(), g.flatLocation
			}
			w.must(index)
			_, _ = w.run(g.insert(300, location)) // The index refuses some.
			for range 25 {
				filter := fmt.Sprintf(`{"find":"c","sort":{"_id":1},"batchSize":999,"filter":{"l":%s,%s}`,
					g.predicate(), g.otherCondition())
				if _, err := w.run(filter + "}"); err == nil {
					w.same(filter+"}", filter+`,"hint":{"$natural":1}}`)
				}
			}
			for range 5 {
				w.askNear(g, strings.Contains(index, `"2d"`) && g.OneIn(2))
			}
			if reply, err := w.run(`{"validate":"c"}`); err != nil || !reply.Get("valid").Truthy() {
				t.Errorf("validate: %s, %v", reply, err)
			}
		})
	}
}

// askNear checks that a search comes in order, finds all that a scan does, and keeps to its distances.
func (w *twins) askNear(g geoGenerator, flat bool) {
	center, other, distance, disc := g.loosePair(), g.otherCondition(), g.radians(), "$centerSphere"
	if flat {
		distance, disc = g.degrees(), "$center"
	}
	pipeline := func(options, rest string) string {
		return fmt.Sprintf(`{"aggregate":"c","cursor":{"batchSize":999},"pipeline":[{"$geoNear":`+
			`{"near":%s,"spherical":%t,"distanceField":"d","query":{%s}%s}},%s]}`, center, !flat, other, options, rest)
	}
	w.same(pipeline(fmt.Sprintf(`,"minDistance":%v,"maxDistance":%v`, distance/2, distance), `{"$project":{"d":1}}`),
		pipeline("", fmt.Sprintf(
			`{"$match":{"d":{"$gte":%v,"$lte":%v}}},{"$sort":{"d":1,"_id":1}},{"$project":{"d":1}}`,
			distance/2, distance)))
	w.same(pipeline("", `{"$sort":{"_id":1}},{"$project":{"_id":1}}`), fmt.Sprintf(
		`{"find":"c","filter":{"l":{"$geoWithin":{%q:[%s,9999]}},%s},"hint":{"$natural":1},`+
			`"batchSize":999,"projection":{"_id":1}}`, disc, center, other))
}

func (w *twins) same(command, reference string) {
	got, err := w.run(command)
	want, referenceErr := w.run(reference)
	if err != nil || referenceErr != nil || !sortkey.Equal(answer(got), answer(want)) {
		w.t.Errorf("%s\ngives %s, %v\n%s\ngives %s, %v", command, got, err, reference, want, referenceErr)
	}
}
