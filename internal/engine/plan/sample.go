package plan

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// sampleRoute returns the route to a random sample of the collection, or nil if it is better read whole.
func (p *Plan) sampleRoute() (route, error) {
	ids, err := p.tx.Sample(p.collection, p.Sample)
	if ids == nil {
		return nil, err
	}
	return route{{index: p.collection.Indexes[0], source: &sample{left: ids}}}, nil
}

// A sample is a source, and its own entries.
type sample struct {
	left    [][]byte
	current []byte
}

func (s *sample) open(*Plan, *access) entries { return s }
func (s *sample) answers() query.Op           { return query.OpOther }
func (s *sample) ID() ([]byte, error)         { return s.current, nil }
func (s *sample) Close() error                { return nil }

func (s *sample) next() (bool, error) {
	if len(s.left) == 0 {
		return false, nil
	}
	s.current, s.left = s.left[0], s.left[1:]
	return true, nil
}

func (s *sample) stages(e explainer, _ *access) rawbson.Doc {
	return e.stage("SAMPLE", e.matched, nil, e.count("docsExamined", e.docsExamined))
}
