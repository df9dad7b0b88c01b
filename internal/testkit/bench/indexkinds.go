package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// Calls are counted so that each workload takes mongod a few tenths of a second.
func indexKinds() []indexKind {
	return []indexKind{
		{name: "text", key: field("body", "text"), queries: []indexQuery{
			{"word", 400, rareWord}, {"best", 40, bestOfTwoWords}, {"without", 100, wordWithoutAnother},
		}},
		{name: "wildcard", key: field("attrs.$**", 1), queries: []indexQuery{
			{"equal", 800, attributeEquals}, {"range", 400, attributeInOrder},
		}},
		{name: "collated", key: field("name", 1), collation: &options.Collation{Locale: "en", Strength: 2},
			queries: []indexQuery{{"equal", 800, nameInCapitals}, {"range", 400, namesInOrder}}},
		{name: "2dsphere", key: field("at", "2dsphere"), queries: []indexQuery{
			{"within", 200, withinCap}, {"near", 100, nearOnSphere},
		}},
		{name: "2d", key: field("at", "2d"), queries: []indexQuery{
			{"within", 200, withinBox}, {"near", 100, nearOnPlane},
		}},
	}
}

func search(words string) bson.D { return field("$text", field("$search", words)) }

// rareWord finds about 20 documents in 100,000.
func rareWord(c *corpus, rng *rand.Rand) question {
	word := vocabulary/4 + rng.IntN(vocabulary/2)
	has := func(a *article) bool { return slices.Contains(a.body, word) }
	return question{filter: search(c.words[word]), matches: c.where(has)}
}

// bestOfTwoWords finds the best 10 of about 3,000.
func bestOfTwoWords(c *corpus, rng *rand.Rand) question {
	one, other := 50+rng.IntN(100), 150+rng.IntN(100)
	has := func(a *article) bool { return slices.Contains(a.body, one) || slices.Contains(a.body, other) }
	return question{
		filter: search(c.words[one] + " " + c.words[other]), sort: field("s", field("$meta", "textScore")), limit: 10,
		matches: c.where(has),
		rank:    func(a *article) float64 { return -a.score(one) - a.score(other) },
	}
}

// wordWithoutAnother reads about 200 documents, and turns down a third of them.
func wordWithoutAnother(c *corpus, rng *rand.Rand) question {
	word, common := 800+rng.IntN(400), 2+rng.IntN(3)
	has := func(a *article) bool { return slices.Contains(a.body, word) && !slices.Contains(a.body, common) }
	return question{filter: search(c.words[word] + " -" + c.words[common]), matches: c.where(has)}
}

func attributeEquals(c *corpus, rng *rand.Rand) question {
	i, level := rng.IntN(attributes), 1+rng.Int32N(levels-1)
	has := func(a *article) bool { return a.attrs[i] == level }
	return question{filter: field(fmt.Sprint("attrs.a", i), level), matches: c.where(has)}
}

func attributeInOrder(c *corpus, rng *rand.Rand) question {
	i, level := rng.IntN(attributes), rng.Int32N(levels/2)
	path := fmt.Sprint("attrs.a", i)
	return question{
		filter: field(path, field("$gt", level)), sort: field(path, 1), limit: 50,
		matches: c.where(func(a *article) bool { return a.attrs[i] > level }),
		rank:    func(a *article) float64 { return float64(a.attrs[i]) },
	}
}

func nameInCapitals(c *corpus, rng *rand.Rand) question {
	name := c.articles[rng.IntN(len(c.articles))].name
	has := func(a *article) bool { return a.name == name }
	return question{filter: field("name", strings.ToUpper(name)), matches: c.where(has)}
}

func namesInOrder(c *corpus, rng *rand.Rand) question {
	from := letters(rng, 3)
	return question{
		filter: field("name", field("$gte", strings.ToUpper(from))), sort: field("name", 1), limit: 50,
		matches: c.where(func(a *article) bool { return a.name >= from }),
		rank: func(a *article) (rank float64) {
			for _, letter := range a.name[:10] {
				rank = 26*rank + float64(letter-'a')
			}
			return rank
		},
	}
}

func somewhere(rng *rand.Rand) (lng, lat float64) { return 1 + 8*rng.Float64(), 41 + 8*rng.Float64() }

// withinCap finds about 60 documents.
func withinCap(c *corpus, rng *rand.Rand) question {
	const radius = 0.002
	lng, lat := somewhere(rng)
	return question{
		filter:  field("at", field("$geoWithin", field("$centerSphere", bson.A{bson.A{lng, lat}, radius}))),
		matches: c.where(func(a *article) bool { return math.Abs(a.lat-lat) < 1 && a.angle(lng, lat) <= radius }),
	}
}

func nearOnSphere(c *corpus, rng *rand.Rand) question {
	lng, lat := somewhere(rng)
	point := bson.D{{Key: "type", Value: "Point"}, {Key: "coordinates", Value: bson.A{lng, lat}}}
	return question{
		filter: field("at", field("$near", field("$geometry", point))), limit: 20,
		matches: c.around(lng, lat), rank: func(a *article) float64 { return a.angle(lng, lat) },
	}
}

// around returns far more than the 20 nearest articles to a point.
func (c *corpus) around(lng, lat float64) []int32 {
	return c.where(func(a *article) bool { return math.Abs(a.lng-lng) < 2 && math.Abs(a.lat-lat) < 2 })
}

// withinBox finds about 60 documents.
func withinBox(c *corpus, rng *rand.Rand) question {
	const side = 0.25
	x, y := somewhere(rng)
	inside := func(a *article) bool { return a.lng >= x && a.lng <= x+side && a.lat >= y && a.lat <= y+side }
	return question{
		filter:  field("at", field("$geoWithin", field("$box", bson.A{bson.A{x, y}, bson.A{x + side, y + side}}))),
		matches: c.where(inside),
	}
}

func nearOnPlane(c *corpus, rng *rand.Rand) question {
	x, y := somewhere(rng)
	return question{
		filter: field("at", field("$near", bson.A{x, y})), limit: 20,
		matches: c.around(x, y), rank: func(a *article) float64 { return math.Hypot(a.lng-x, a.lat-y) },
	}
}
