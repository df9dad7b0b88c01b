// Package report holds what an audit found, and writes it as text, JSON or HTML.
//
// A Report holds no value that should be masked: the audit masks before it
// fills one in. The writers see to it that what is left stays text.
package report

import (
	"encoding/json"
	"io"
	"slices"
)

// A Severity ranks findings.
type Severity int

// The severities, in ascending order.
const (
	Low Severity = iota
	Medium
	High
)

var severityNames = [...]string{"low", "medium", "high"}

func (s Severity) String() string { return severityNames[s] }

// MarshalText returns the severity's name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// ParseSeverity is the inverse of [Severity.String].
func ParseSeverity(name string) (s Severity, ok bool) {
	i := slices.Index(severityNames[:], name)
	return Severity(i), i >= 0
}

// A Report is the result of one audit.
type Report struct {
	Source      string       `json:"source"`
	Masked      bool         `json:"masked"`
	Rejected    int64        `json:"rejected"` // records that could not be read
	Ignored     int          `json:"ignored"`  // findings that were silenced
	Notes       []string     `json:"notes,omitempty"`
	Collections []Collection `json:"collections"`
}

// A Collection is what is known of one collection's ids.
type Collection struct {
	Name       string           `json:"name"`
	Database   string           `json:"database,omitempty"`
	File       string           `json:"file,omitempty"`
	Documents  int64            `json:"documents"`
	Sampled    int64            `json:"sampled,omitempty"` // how many were read, if not all
	Types      map[string]int64 `json:"types"`             // by the names of $type, and "missing"
	Timeline   *Timeline        `json:"timeline,omitempty"`
	Risk       *Risk            `json:"risk,omitempty"`
	Follows    string           `json:"follows,omitempty"` // the collection whose ids it shares
	References []Reference      `json:"references,omitempty"`
	Notes      []string         `json:"notes,omitempty"`
	Findings   []Finding        `json:"findings"` // the most severe first
}

// Risk is the chance that random ids repeat.
type Risk struct {
	Bits     float64 `json:"bits"`
	Now      float64 `json:"now"`
	At10x    float64 `json:"at10x"`
	At100x   float64 `json:"at100x"`
	MaxRisk  float64 `json:"maxRisk"`
	SafeSize float64 `json:"safeSize"` // the number of ids at which the chance passes MaxRisk
}

// A Reference is a field that holds the ids of a collection.
type Reference struct {
	Field     string    `json:"field"`
	Keys      bool      `json:"keys,omitempty"` // the ids are the keys of the map in Field
	When      Condition `json:"when,omitzero"`
	Target    string    `json:"target"`
	Good      int64     `json:"good"`
	WrongType int64     `json:"wrongType"`
	Dangling  int64     `json:"dangling"`
}

// A Condition limits a reference to the values beside which another field holds one kind.
type Condition struct{ Field, Kind string }

// MarshalJSON writes the condition as a rekey plan does: {"onType": "Project"}.
func (c Condition) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]string{c.Field: c.Kind})
}

// A Finding is one rule's complaint about one collection.
type Finding struct {
	Rule      string   `json:"rule"`
	Severity  Severity `json:"severity"`
	Count     int64    `json:"count"`
	Estimated bool     `json:"estimated,omitempty"` // Count or a figure comes from a sample
	Kinds     []string `json:"kinds,omitempty"`
	Summary   string   `json:"summary"`
	Evidence  []string `json:"evidence"`
	Examples  []string `json:"examples"`
	// Advice is the next step. If a command applies, it follows on a line of its own.
	Advice string `json:"advice"`

	*Copies
	*Risk
	*Reference
}

// Copies tells the ids whose documents are all the same from the others.
type Copies struct {
	Identical int64 `json:"identical"`
	Differing int64 `json:"differing"`
}

// Count returns the number of findings of a severity.
func (r *Report) Count(s Severity) (n int) {
	for _, c := range r.Collections {
		for _, f := range c.Findings {
			if f.Severity == s {
				n++
			}
		}
	}
	return n
}

// Reaches reports whether there is a finding at or above a severity.
func (r *Report) Reaches(least Severity) bool {
	return r.Count(least) > 0 || least < High && r.Reaches(least+1)
}

// WriteJSON writes the report as one JSON object.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}
