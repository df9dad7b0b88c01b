package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

const (
	corpusDocs = 100_000 // at scale 1
	vocabulary = 20_000
	bodyWords  = 20
	attributes = 12     // of which a document has 4
	levels     = 10_000 // distinct values of an attribute
)

// A corpus holds documents for every kind of index, and what they were made of, from which the
// right answers are worked out. The _id of each is its position.
type corpus struct {
	words    []string // the common ones first
	articles []article
	docs     []bson.Raw
}

type article struct {
	body     []int // positions in the vocabulary
	attrs    map[int]int32
	name     string
	lng, lat float64
}

func newCorpus(size int) *corpus {
	rng := rand.New(rand.NewPCG(4, 5))
	c := new(corpus)
	for i := range vocabulary {
		// Each is its own stem, has the vowel that a stemmer wants before an ending, and
		// differs from the others in its digits.
		c.words = append(c.words, fmt.Sprintf("%sa%dk", letters(rng, 2), i))
	}
	for n := range size {
		a := article{attrs: map[int]int32{}, name: letters(rng, 12)}
		a.lng, a.lat = 10*rng.Float64(), 40+10*rng.Float64()
		var body []string
		for range bodyWords {
			word := int(math.Pow(vocabulary, rng.Float64())) - 1 // Zipf's law
			a.body = append(a.body, word)
			body = append(body, c.words[word]+[]string{"", "", "s", "ing"}[rng.IntN(4)])
		}
		var b rawbson.Builder
		b.Int32("_id", int32(n))
		b.String("body", strings.Join(body, " "))
		b.StartDoc("attrs")
		for _, i := range rng.Perm(attributes)[:4] {
			a.attrs[i] = rng.Int32N(levels)
			b.Int32(fmt.Sprint("a", i), a.attrs[i])
		}
		b.End()
		b.String("name", a.name)
		b.Value("at", rawbson.ArrayOf(rawbson.Double(a.lng), rawbson.Double(a.lat)))
		c.articles, c.docs = append(c.articles, a), append(c.docs, bson.Raw(b.Doc()))
	}
	return c
}

// where returns the ids of the articles that pass the test.
func (c *corpus) where(test func(*article) bool) []int32 {
	var ids []int32
	for n := range c.articles {
		if test(&c.articles[n]) {
			ids = append(ids, int32(n))
		}
	}
	return ids
}

// score returns the textScore of an article for one word.
func (a *article) score(word int) float64 {
	count := 0.0
	for _, w := range a.body {
		if w == word {
			count++
		}
	}
	return (2 - math.Pow(2, 1-count)) * (0.5*count/bodyWords + 0.5)
}

// angle returns how far an article is from a point on the sphere, in radians.
func (a *article) angle(lng, lat float64) float64 {
	const radians = math.Pi / 180
	north, east := math.Sin((a.lat-lat)*radians/2), math.Sin((a.lng-lng)*radians/2)
	return 2 * math.Asin(math.Sqrt(north*north+math.Cos(a.lat*radians)*math.Cos(lat*radians)*east*east))
}
