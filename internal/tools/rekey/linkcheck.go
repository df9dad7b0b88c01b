package rekey

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A linkCheck proves, from a collection as it was and as it is, that no link was cut. It uses nothing
// that the copy computed. A document is known by its content: the top-level fields that the plan leaves alone.
//
//  1. In the rekeyed collection, the document with each new id has the content that its old id had.
//     So the mapping is true, and an old id and its new id lead to the same document.
//  2. Wherever a document had a reference that is rewritten, a document of the same content now has
//     the new id at the same position.
//
// The first compares two sums of hashes. For the second, both readings add their links to one sort.
type linkCheck struct {
	ids     *links.Table
	finder  *links.Finder
	places  []links.Place
	request Request
	rekeys  bool // this is the collection whose ids change
	hasText bool

	seed     maphash.Seed
	touched  map[string]bool // for some names of top-level fields, whether the plan may change them
	walker   links.Walker
	content  uint64 // of the current document
	idAsText []byte

	// What has been seen: a hash for each id as it was, less one for each as it is; and the links.
	idSum   uint64
	records []byte
	// The same, once it has been taken. A fork has none.
	idTotal uint64
	sorter  *extsort.Sorter
}

const linkRecordSize = 8 + 1 // a hash and a reading

// The two readings. A link that is present sorts just before the same link as it is expected.
const (
	present  byte = 0
	expected byte = 1
)

func (s *survey) newLinkCheck(ns namespace) (*linkCheck, error) {
	finder, err := s.finder(ns)
	if err != nil {
		return nil, err
	}
	c := &linkCheck{
		ids: s.ids, finder: finder, places: s.plan.rewritten(ns),
		request: s.plan.Request, rekeys: ns == s.plan.target(), seed: maphash.MakeSeed(),
		sorter: extsort.New(extsort.Options{MemoryLimit: sortMemory}),
	}
	c.setUp()
	return c, nil
}

// workers returns a function that makes workers for one of the two readings, each with a fork of c.
func (c *linkCheck) workers(add func(*linkCheck, rawbson.Doc) error) func() worker {
	return func() worker {
		ids := c.ids.Reader()
		fork := &linkCheck{
			ids: ids, finder: c.finder.Fork(ids), places: c.places, request: c.request, rekeys: c.rekeys, seed: c.seed,
		}
		fork.setUp()
		return worker{
			prepare: func(doc rawbson.Doc) error { return add(fork, doc) },
			commit:  func([]byte) error { return c.takeFrom(fork) },
		}
	}
}

// takeFrom moves into c's sums and sort what a fork has seen, or c itself.
func (c *linkCheck) takeFrom(fork *linkCheck) error {
	c.idTotal += fork.idSum
	for record := range slices.Chunk(fork.records, linkRecordSize) {
		if err := c.sorter.Add(record, nil); err != nil {
			return err
		}
	}
	fork.idSum, fork.records = 0, fork.records[:0]
	return nil
}

func (c *linkCheck) setUp() {
	c.touched = map[string]bool{}
	class := links.SchemaName
	for _, p := range c.places {
		c.hasText = c.hasText || p.Form == links.Text
		if p.Form == links.MapKey {
			class = links.SpelledName
		}
	}
	c.walker.InsideDBRefs = true
	c.walker.Classify = func([]byte, rawbson.Element) links.NameClass { return class }
}

func (c *linkCheck) isTouched(name []byte) bool {
	const mostRemembered = 10_000
	touched, known := c.touched[string(name)]
	if known {
		return touched
	}
	text := string(name)
	touched = c.rekeys && (text == "_id" || text == c.request.KeepAs) ||
		slices.ContainsFunc(c.places, func(p links.Place) bool { return mayLieIn(p, text) })
	if len(c.touched) < mostRemembered {
		c.touched[text] = touched
	}
	return touched
}

func (c *linkCheck) setContent(doc rawbson.Doc) {
	c.content = 0
	for it := doc.Iter(); it.Next(); {
		if !c.isTouched(it.Name) {
			c.content = maphash.Comparable(c.seed, [2]uint64{c.content, maphash.Bytes(c.seed, it.Data)})
		}
	}
}

// hash stands for an id, or its text, at a slot of the current document.
func (c *linkCheck) hash(slot uint64, form links.Form, id []byte) uint64 {
	return maphash.Comparable(c.seed, [4]uint64{c.content, slot, uint64(form), maphash.Bytes(c.seed, id)})
}

func (c *linkCheck) add(reading byte, slot uint64, form links.Form, id []byte) {
	c.records = append(binary.BigEndian.AppendUint64(c.records, c.hash(slot, form, id)), reading)
}

// addOriginal takes a document as it was.
func (c *linkCheck) addOriginal(doc rawbson.Doc) error {
	c.setContent(doc)
	if c.rekeys {
		if pair, fit := c.ids.Find(doc.Get("_id")); fit == links.Exact {
			c.idSum += c.hash(0, links.Plain, pair.New().Data)
		}
	}
	return c.finder.Find(doc, c.expect)
}

func (c *linkCheck) expect(m *links.Match) {
	switch {
	case !m.Changes():
	case m.IsText():
		c.idAsText = links.AppendText(c.idAsText[:0], m.Pair.New())
		c.add(expected, m.Slot, m.Tally.Form, c.idAsText)
	default:
		c.add(expected, m.Slot, links.Plain, m.Pair.New().Data)
	}
}

// addRewritten takes a document as it is. It notes everything that could be a new id, whatever the plan says.
func (c *linkCheck) addRewritten(doc rawbson.Doc) error {
	c.setContent(doc)
	if c.rekeys {
		c.idSum -= c.hash(0, links.Plain, doc.Get("_id").Data)
	}
	if len(c.places) > 0 {
		c.walker.Walk(doc, c.notice)
	}
	return nil
}

func (c *linkCheck) notice(site *links.Site) {
	if site.InID && (c.rekeys || !c.isTouched([]byte("_id"))) {
		return
	}
	if site.Form == links.MapKey {
		c.noticeText(site, links.MapKey)
		return
	}
	if site.Value.Type == c.request.To.bsonType() {
		c.add(present, site.Slot, links.Plain, site.Value.Data)
	}
	if c.hasText && site.Value.IsText() {
		c.noticeText(site, links.Text)
	}
}

// noticeText notes a text, and each ObjectId and UUID in it.
func (c *linkCheck) noticeText(site *links.Site, form links.Form) {
	c.add(present, site.Slot, form, site.Value.TextBytes())
	const objectIDLength, uuidLength = 24, 36
	for text := site.Value.TextBytes(); len(text) >= objectIDLength; text = text[1:] {
		if _, _, ok := idtext.MatchBytes(text[:objectIDLength]); ok {
			c.add(present, site.Slot, form, text[:objectIDLength])
		} else if _, ok := idtext.UUID(text[:min(len(text), uuidLength)]); ok {
			c.add(present, site.Slot, form, text[:uuidLength])
		}
	}
}

// conclude returns the number of links that lead where they did, or a refusal if one does not.
func (c *linkCheck) conclude(ns namespace) (verified int64, err error) {
	if err := c.takeFrom(c); err != nil {
		return 0, err
	}
	if c.idTotal != 0 {
		return 0, refusef("verification failed: not every document of %q has the id that the mapping gave it",
			qualifiedName(ns))
	}
	var cut int64
	var lastPresent []byte
	for {
		record, _, ok, err := c.sorter.Next()
		switch last := len(record) - 1; {
		case err != nil:
			return 0, err
		case !ok && cut > 0:
			return 0, refusef("verification failed: %d of the %d rewritten references in %q "+
				"do not lead to their documents", cut, cut+verified, qualifiedName(ns))
		case !ok:
			return verified, nil
		case record[last] == present:
			lastPresent = append(lastPresent[:0], record[:last]...)
		case bytes.Equal(record[:last], lastPresent):
			verified++
		default:
			cut++
		}
	}
}
