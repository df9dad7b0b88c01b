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

// Version is that of the JSON report. It rises when a key changes its meaning, and not for a new key.
// Reports that have none are of version 1.
const Version = 1

// A Report is the result of one audit.
type Report struct {
	Version     int          `json:"version"`
	Source      string       `json:"source"`
	Masked      bool         `json:"masked"`
	Rejected    int64        `json:"rejected"`         // records that could not be read
	Denied      int          `json:"denied,omitempty"` // collections that the user may not read
	Ignored     int          `json:"ignored"`          // findings that were silenced
	Baseline    *Comparison  `json:"baseline,omitempty"`
	Notes       []string     `json:"notes,omitempty"`
	Collections []Collection `json:"collections"`
}

// A Collection is what is known of one collection's ids.
type Collection struct {
	Name            string           `json:"name"`
	Database        string           `json:"database,omitempty"`
	File            string           `json:"file,omitempty"`
	Documents       int64            `json:"documents"`
	Sampled         int64            `json:"sampled,omitempty"` // how many were read, if not all
	Types           map[string]int64 `json:"types"`             // by the names of $type, and "missing"
	Timeline        *Timeline        `json:"timeline,omitempty"`
	Risk            *Risk            `json:"risk,omitempty"`
	Follows         string           `json:"follows,omitempty"`         // the collection whose ids it shares
	FollowsDatabase string           `json:"followsDatabase,omitempty"` // if it is another
	References      []Reference      `json:"references,omitempty"`
	Notes           []string         `json:"notes,omitempty"`
	Findings        []Finding        `json:"findings"` // the most severe first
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
	Field          string    `json:"field"`
	Keys           bool      `json:"keys,omitempty"` // the ids are the keys of the map in Field
	When           Condition `json:"when,omitzero"`
	Target         string    `json:"target"`
	TargetDatabase string    `json:"targetDatabase,omitempty"` // if it is another
	Personal       bool      `json:"personal,omitempty"`       // the target's ids are
	Rank           string    `json:"rank,omitempty"`           // "2 of 3" that masks make alike, by their real names
	Good           int64     `json:"good"`
	WrongType      int64     `json:"wrongType"`
	Dangling       int64     `json:"dangling"`
	Expired        int64     `json:"expired,omitempty"` // in place of Dangling, if the target is capped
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
	New       bool     `json:"new,omitempty"`       // the baseline lacks it
	Kinds     []string `json:"kinds,omitempty"`
	Causes    []string `json:"causes,omitempty"` // of a rule that has several
	Summary   string   `json:"summary"`
	Evidence  []string `json:"evidence"`
	Examples  []string `json:"examples"`
	// Advice is the next step. If a command applies, it follows on a line of its own.
	Advice string `json:"advice"`

	Plan             string `json:"plan,omitempty"`             // of an unfinished rekey
	Followed         string `json:"followed,omitempty"`         // the collection from which ids are detached
	FollowedDatabase string `json:"followedDatabase,omitempty"` // if it is another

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

// Reaches reports whether there is a finding at or above a severity. With a baseline, it must be new.
func (r *Report) Reaches(least Severity) bool {
	return slices.ContainsFunc(r.Collections, func(c Collection) bool {
		return slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Severity >= least && !r.isKnown(f) })
	})
}

func (r *Report) isKnown(f Finding) bool { return r.Baseline != nil && !f.New }

// IsIncomplete reports whether a record or a collection could not be read.
// With a baseline, there must be more than it had.
func (r *Report) IsIncomplete() bool {
	if r.Baseline != nil {
		return r.Rejected > r.Baseline.Rejected || r.Denied > r.Baseline.Denied
	}
	return r.Rejected > 0 || r.Denied > 0
}

// WriteJSON writes the report as one JSON object.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}
