package rekey

import (
	"context"
	"errors"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

const (
	pollInterval = 50 * time.Millisecond
	// A request lapses if it is not repeated, so that one whose process was killed sets nothing off later.
	requestLife    = 3 * time.Second
	repeatInterval = requestLife / 6
	// readyWait is how long a cut-over waits for copies that were ready, and are being checked again.
	readyWait = time.Minute
)

const (
	stillOld      = "no fence is up, and the old ids are still live"
	applyIsSilent = "writers may be fenced, and apply --online is silent; taking over when its lock runs out"
)

var (
	errStopped      = errors.New("stopped by dozen rekey undo, from another terminal")
	errNotFollowing = errors.New("no cut-over: apply --online is not running; start it again, " +
		"and wait until it prints Ready\n" + stillOld)
)

// A request asks the process that follows a run to cut over, or to stop. That process has the mapping and the
// change streams at hand, and it outlives whoever asks.
type request struct {
	ID    string        `bson:"id"`
	Stop  bool          `bson:"stop"`
	Limit time.Duration `bson:"limit"`
	Asked time.Time     `bson:"asked"` // when it was last repeated, by the server's clock
	Taken bool          `bson:"taken"` // the cut-over is under way, and can no longer be called off
	// Failure says why there was no cut-over. Success shows in the run's phase.
	Failure string `bson:"failure"`
}

// isOpen reports whether the state has a request that is being served, or still waits to be.
func (s *state) isOpen() bool {
	r := s.Request
	return r != nil && s.Lock != nil && r.Failure == "" && (r.Taken || s.Lock.Renewed.Sub(r.Asked) < requestLife)
}

// listen passes on the requests for a cut-over whenever the follower is free, until ctx ends.
func (s *session) listen(ctx context.Context, requests chan<- request, stop context.CancelCauseFunc) {
	for sleep(ctx, 2*pollInterval) == nil {
		current, err := s.readState(ctx, "")
		switch {
		case err != nil || !current.isOpen() || current.Request.Taken: // The follower meets any failure too.
		case current.Request.Stop:
			stop(errStopped)
		default:
			select {
			case requests <- *current.Request:
			case <-ctx.Done():
			case <-time.After(repeatInterval):
			}
		}
	}
}

// claim marks a request as taken, or as waiting again. It reports false if the request has been withdrawn.
func (s *session) claim(ctx context.Context, r request, taken bool) (found bool, err error) {
	filter := bson.M{"_id": stateID, "lock.attempt": s.attempt, "request.id": r.ID, "request.failure": ""}
	err = s.persist(ctx, func() error {
		doc, err := s.modifyState(ctx, filter, bson.M{"$set": bson.M{"request.taken": taken}})
		found = doc != nil
		return err
	})
	return found, err
}

// answer tells whoever has asked for a cut-over why there was none, if the request fits a filter.
func (s *session) answer(ctx context.Context, filter bson.M, cause error) error {
	filter["_id"], filter["lock.attempt"], filter["request.failure"] = stateID, s.attempt, ""
	return s.persist(ctx, func() error {
		_, err := s.modifyState(ctx, filter, bson.M{"$set": bson.M{"request.failure": cause.Error()}})
		return err
	})
}
