// Package rekey changes the ids of a collection, and every reference to them.
//
// [MakePlan] finds the places that hold the ids, and writes into a [Plan] which of them are
// references. Only a proof or a person decides that. [Apply] carries the plan out, [Undo] reverses
// that, and [Finish] makes it final. Each of those three can be killed at any moment and run again.
//
// No document is ever changed in place. Each collection that the plan touches is
// copied into a shadow, rewritten on the way, and then two renames put the
// original aside and the shadow in its place. So an id is never mapped twice,
// unique indexes are no obstacle, and undoing is a rename. A run's collections are
//
//	_rekey.state                      the lock, and each run's phase and digests
//	_rekey.PLAN.map.ATTEMPT           the mapping from old ids to new
//	_rekey.PLAN.new.ATTEMPT.NAME      a shadow, in the database of NAME
//	_rekey.PLAN.old.NAME              an original, likewise
//	_rekey.PLAN.mark.ATTEMPT          the markers of an online run, in each of its databases
//
// ATTEMPT differs for each process, so a late write by a dead one lands in a
// collection that nobody uses. Which renames have happened is read from the names
// that exist, and is not recorded.
//
// [ApplyOnline] does the same while writers go on, until [Cutover]. See online.go.
//
// Old ids may be personal data. A plan holds none, and a message only masked ones.
package rekey

import (
	"errors"
	"fmt"
	"time"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// sortMemory bounds each sort that a step runs beside the table of ids.
const sortMemory = 24 << 20

// Options are the surroundings of a command. The zero value is silent and safe.
type Options struct {
	Progress *console.Progress
	// Notef is told what the command is waiting for, and that writers must stop.
	Notef func(format string, args ...any)
	// Exclusive says that no other process can have the store open, so that a
	// lock found in it is a dead run's.
	Exclusive bool
	// WriteTimeout limits the wait for a majority to acknowledge a write. Zero means no limit.
	WriteTimeout time.Duration
	// MaxRate limits the documents that are copied in a second. Zero means no limit.
	MaxRate int
	// MaxLag pauses the copy while a secondary is further behind. Zero means no limit.
	MaxLag time.Duration
	// Force lets Finish delete the mapping although references with old ids have got past an online run's validators.
	Force bool

	lease      time.Duration // how long a silent lock holder is taken to be alive; 0 means defaultLease
	patience   time.Duration // how long passing failures are waited out; for an online rekey, 0 means defaultPatience
	leastRange int64         // the fewest documents that are worth a range of their own; 0 means defaultLeastRange
	leastShare int           // the fewest bytes that are worth a worker of their own; 0 means defaultLeastShare
	workers    int           // those of a scan; 0 means one for each core

	refreshMemory int // the bytes of documents beyond which a refresh is halved; 0 means defaultRefreshMemory
	maxObstacles  int // the documents that a follower tries over and over; 0 means defaultMaxObstacles
}

func (o Options) notef(format string, args ...any) {
	if o.Notef != nil {
		o.Notef(format, args...)
	}
}

// A refusal is an error that lies in the data or the plan, unlike a lost
// connection. Apply answers it by putting everything back.
type refusal struct{ error }

func refusef(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

func isRefusal(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

// masked describes an id without giving it away.
func masked(id rawbson.Value) string {
	if id.IsText() {
		return fmt.Sprintf("%.60q", links.Mask(id.Text()))
	}
	if id.Type == rawbson.TypeObjectID && !idtext.Printable(id.ObjectID()) {
		return fmt.Sprintf("ObjectId(\"%x\")", id.Data)
	}
	return "of type " + id.Type.String()
}
