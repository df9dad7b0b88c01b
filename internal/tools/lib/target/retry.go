package target

import (
	"context"
	"errors"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
)

// IsTransient reports whether err comes from an election, a shutdown or the network,
// so that the same command may succeed on the next primary.
func IsTransient(err error) bool {
	switch {
	case err == nil || errors.Is(err, context.DeadlineExceeded): // The URI's timeoutMS is for all attempts together.
		return false
	case mongo.IsNetworkError(err), errors.As(err, new(topology.ConnectionError)),
		errors.As(err, new(driver.RetryablePoolError)):
		return true
	}
	return mongoerr.Received(err,
		mongoerr.HostUnreachable, mongoerr.HostNotFound, mongoerr.NetworkTimeout, mongoerr.SocketException,
		mongoerr.ShutdownInProgress, mongoerr.InterruptedAtShutdown, mongoerr.ExceededTimeLimit,
		mongoerr.PrimarySteppedDown, mongoerr.InterruptedDueToReplStateChange, mongoerr.NotWritablePrimary,
		mongoerr.NotPrimaryNoSecondaryOk, mongoerr.NotPrimaryOrSecondary,
		mongoerr.FailedToSatisfyReadPreference, mongoerr.MajorityNotAvailableYet)
}

// Retry calls f, which must be safe to repeat, until its error is not transient. A few
// attempts are enough, since in each the driver waits until there is a primary.
func Retry(ctx context.Context, f func() error) error {
	const attempts, pause = 5, 100 * time.Millisecond
	err := f()
	for attempt := 1; attempt < attempts && IsTransient(err); attempt++ {
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
			err = f()
		}
	}
	return err
}

// A Retrier sends ready-made commands as retryable writes, which a replica set applies once however
// often they arrive. The driver does that only for commands that it builds itself, and those
// encode every document again and cannot carry a wtimeout.
//
// The zero value is ready. It serves one client, and one command at a time.
type Retrier struct {
	// Repeated says that the last write was sent more than once.
	Repeated bool

	asked     bool           // whether the server has retryable writes
	session   *mongo.Session // nil if it has none
	txnNumber int64
}

// Write runs an insert, a findAndModify, or an update or delete whose statements each
// change at most one document. A server that is not replicated gets it only once.
func (r *Retrier) Write(ctx context.Context, db *mongo.Database, command rawbson.Doc) (bson.Raw, error) {
	if err := r.start(ctx, db); err != nil {
		return nil, err
	}
	if r.session == nil {
		return db.RunCommand(ctx, bson.Raw(command)).Raw()
	}
	r.txnNumber++
	command = withField(command, "txnNumber", rawbson.Int64(r.txnNumber))
	var reply bson.Raw
	attempts := 0
	err := Retry(ctx, func() (err error) {
		attempts++
		reply, err = db.RunCommand(mongo.NewSessionContext(ctx, r.session), bson.Raw(command)).Raw()
		return err
	})
	r.Repeated = attempts > 1
	return reply, err
}

// start takes a session from the driver for good. The driver does not know of our numbers, so
// it must not get the session back, and they begin above any that it can have used.
func (r *Retrier) start(ctx context.Context, db *mongo.Database) error {
	if r.asked {
		return nil
	}
	var server catalog.Server
	err := Retry(ctx, func() (err error) {
		server, err = catalog.DescribeServer(ctx, db)
		return err
	})
	if err == nil && server.Replicated {
		r.session, err = db.Client().StartSession(options.Session().SetCausalConsistency(false))
		r.txnNumber = time.Now().UnixMicro()
	}
	r.asked = err == nil
	return err
}

func withField(command rawbson.Doc, name string, v rawbson.Value) rawbson.Doc {
	var b rawbson.Builder
	b.Elements(command)
	b.Value(name, v)
	return b.Doc()
}
