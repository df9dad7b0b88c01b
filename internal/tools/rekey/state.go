package rekey

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
)

const (
	// Format 2 has no online runs. In format 1, runs are not Loose either, and keep to one database.
	stateVersion = 3
	stateID      = "state"
)

// The pieces of the names of a run's collections, which the package comment lists.
const (
	stateCollection = catalog.RekeyPrefix + "state"
	mappingKind     = ".map."
	shadowKind      = ".new."
	originalKind    = ".old."
	markerKind      = ".mark."

	maxNamespace = 255
	nameOverhead = len(catalog.RekeyPrefix) + 2*tokenSize + len(shadowKind) + 2*tokenSize + len(".")
)

// A state is the one document of the state collection. The lock and the runs
// share it so that one atomic update can check the first and change the second.
// It holds no ids, and the collection is dropped with the last run.
type state struct {
	Version int    `bson:"version"`
	Runs    []*run `bson:"runs"`
	Lock    *lock  `bson:"lock"`
	// Request is written by another process than the lock's holder.
	Request *request `bson:"request"`
}

type lock struct {
	Attempt string    `bson:"attempt"`
	Renewed time.Time `bson:"renewed"` // by the server's clock
}

// A phase is how far a run has come. Each is stored before its work begins.
//
//	copying → swapping → verified → applied → finishing → (gone)
//	   └──────────┴──────────┴─────────┴────→ undoing ──→ (gone)
//
// An online run has two more between copying and swapping, and goes back from the second to the first:
//
//	copying → following ⇄ fenced → swapping
type phase string

const (
	copying   phase = "copying"   // TTL indexes are suspended, unless it is online; nothing has been renamed
	following phase = "following" // the copies have caught up, at least once
	fenced    phase = "fenced"    // any of the fences may be up
	swapping  phase = "swapping"  // any of the renames may have happened
	verified  phase = "verified"  // all have; fences are being lifted, and TTL indexes restored
	applied   phase = "applied"   // at rest
	undoing   phase = "undoing"   // originals are being renamed back
	finishing phase = "finishing" // originals are being dropped
)

// command returns the subcommand that brings a run in this phase to rest.
func (p phase) command() string {
	switch p {
	case undoing:
		return "undo"
	case finishing:
		return "finish"
	}
	return "apply"
}

// A run is a plan that has begun, and is neither undone nor finished.
type run struct {
	Plan       string  `bson:"plan"`
	Decisions  string  `bson:"decisions"`
	Collection string  `bson:"collection"`
	Phase      phase   `bson:"phase"`
	TTLs       []ttl   `bson:"ttls"`
	Mapping    string  `bson:"mapping"` // its collection, once it is whole
	IDs        int64   `bson:"ids"`     // the number of pairs in it
	Parts      []*part `bson:"parts"`
	// Loose says that the run rewrites values that fit an id only loosely. One that began in format 1 does not.
	Loose bool `bson:"loose"`
	// Unanswered are the places with old ids that the plan does not cover, and that could no longer stop the run.
	Unanswered []string `bson:"unanswered"`
	// Remains is what the search of Finish found, kept for when it is run again without the mapping.
	Remains []string `bson:"remains"`
	// Online is nil for a run that needs writers stopped.
	Online *onlineRun `bson:"online,omitempty"`
}

// A part is a collection that a run replaces.
type part struct {
	Change   `bson:",inline"`
	Original string      `bson:"original"`
	Shadow   string      `bson:"shadow"` // set once it is whole and verified
	Before   fingerprint `bson:"before"`
	After    fingerprint `bson:"after"`
	Links    int64       `bson:"links"` // those that were verified
	// What the last verification of Apply found, if writers were not stopped.
	LateWrites  bool `bson:"lateWrites"`  // the collection was written to after its swap
	StrayWrites bool `bson:"strayWrites"` // the original was, just before
	// Online is set in an online run once the shadow and the original have been created, empty.
	Online *onlinePart `bson:"online,omitempty"`
}

func (p *part) original() namespace { return namespace{Database: p.Database, Collection: p.Original} }

func (p *part) shadow() namespace { return namespace{Database: p.Database, Collection: p.Shadow} }

func (r *run) mapping() namespace { return namespace{Collection: r.Mapping} }

// part returns the part that replaces a collection, or nil.
func (r *run) part(ns namespace) *part {
	if i := slices.IndexFunc(r.Parts, func(p *part) bool { return p.live() == ns }); i >= 0 {
		return r.Parts[i]
	}
	return nil
}

func (r *run) prefix(kind string) string { return catalog.RekeyPrefix + r.Plan + kind }

func (r *run) interrupted() error {
	command := r.Phase.command()
	if r.Online != nil && command == "apply" {
		command += " --online"
	}
	return fmt.Errorf("a rekey of %q (plan %s) is under way or was interrupted; "+
		"complete it with 'dozen rekey %s' and its plan", r.Collection, r.Plan, command)
}

func (s *state) run(plan string) *run {
	if i := slices.IndexFunc(s.Runs, func(r *run) bool { return r.Plan == plan }); i >= 0 {
		return s.Runs[i]
	}
	return nil
}

// checkSettled fails if a run other than the given plan's is not at rest, for
// then collections may be missing, and TTL indexes not as their owner made them.
func (s *state) checkSettled(plan string) error {
	for _, r := range s.Runs {
		if r.Plan != plan && r.Phase != applied {
			return r.interrupted()
		}
	}
	return nil
}

// readState returns the state that a database stores. Its version is 0 if there is none.
func (s *server) readState(ctx context.Context, database string) (*state, error) {
	current := new(state)
	err := s.each(ctx, database, command("find", stateCollection), current.decode)
	return current, err
}

func (s *state) decode(doc rawbson.Doc) error {
	if version, _ := doc.Get("version").AsInt64(); version < 1 || version > stateVersion {
		return fmt.Errorf("%q has format version %d, and this dozen reads up to %d; "+
			"use the dozen that began that rekey", stateCollection, version, stateVersion)
	}
	if err := bson.Unmarshal(doc, s); err != nil {
		return fmt.Errorf("read %q: %w", stateCollection, err)
	}
	return nil
}

// Begun reports whether a plan has been begun, and neither undone nor finished,
// so that its file is still needed.
func Begun(ctx context.Context, client *mongo.Client, plan *Plan) (bool, error) {
	current, err := newServer(client, plan.Database, Options{}).readState(ctx, "")
	return current.run(plan.ID) != nil, err
}
