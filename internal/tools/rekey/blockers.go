package rekey

import (
	"context"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A blocker is a transaction that holds the lock of one of a run's collections, while a command waits for that lock.
// Only the command lockInfo tells which collections a transaction holds. It takes the role clusterMonitor, and
// the mongos of 7.0 lacks it. Without it no transaction is known to be a blocker, and none is aborted.

// A lockReport is the reply to lockInfo. That of a mongos has one from each shard.
type lockReport struct {
	Locks  []lockState           `bson:"lockInfo"`
	Shards map[string]lockReport `bson:"raw"`
}

type lockState struct {
	Resource string        `bson:"resourceId"` // such as "{83…: Collection, 14…, shop.users}"
	Granted  []lockRequest `bson:"granted"`
	Pending  []lockRequest `bson:"pending"`
}

type lockRequest struct {
	// Text has the id of an idle transaction's session, in a form that differs between versions.
	Text   string `bson:"debugInfo"`
	Client struct {
		Operation int64 `bson:"opid"` // 0 unless a command is running
	} `bson:"clientInfo"`
}

// isOf reports whether the request is that of a transaction, as $currentOp lists it.
func (r lockRequest) isOf(transaction rawbson.Doc) bool {
	if operation, ok := transaction.Get("opid").AsInt64(); ok && operation == r.Client.Operation {
		return true
	}
	id := transaction.Get("lsid").Doc().Get("id")
	return id.IsUUID() && strings.Contains(r.Text, id.UUIDText())
}

// contested returns the granted requests for those of some collections, by their full names, that are waited for.
func (r lockReport) contested(collections []string) (granted []lockRequest) {
	for _, shard := range r.Shards {
		granted = append(granted, shard.contested(collections)...)
	}
	for _, state := range r.Locks {
		_, hashAndName, _ := strings.Cut(state.Resource, ": Collection, ")
		_, name, _ := strings.Cut(strings.TrimSuffix(hashAndName, "}"), ", ")
		if len(state.Pending) > 0 && slices.Contains(collections, name) {
			granted = append(granted, state.Granted...)
		}
	}
	return granted
}

// contestedLocks asks the server who holds those of the run's collections for which a command waits.
func (s *session) contestedLocks(ctx context.Context) ([]lockRequest, error) {
	reply, err := s.call(ctx, "admin", bareCommand("lockInfo"))
	if err != nil {
		return nil, err
	}
	var report lockReport
	if err := bson.Unmarshal(reply, &report); err != nil {
		return nil, err
	}
	var collections []string
	for _, p := range s.run.Parts {
		collections = append(collections, s.fullName(p.live()))
	}
	return report.contested(collections), nil
}

// blockers returns the sessions of the blockers that are not quick. It leaves out the server's own transactions.
func (s *session) blockers(ctx context.Context) (idSet, error) {
	granted, err := s.contestedLocks(ctx)
	if len(granted) == 0 {
		return nil, err
	}
	sessions := idSet{}
	err = s.eachTransaction(ctx, overtime, func(transaction rawbson.Doc) error {
		lsid := transaction.Get("lsid")
		isClients := lsid.Type == rawbson.TypeDocument && lsid.Doc().Get("txnUUID").Missing()
		if isClients && slices.ContainsFunc(granted, func(r lockRequest) bool { return r.isOf(transaction) }) {
			sessions.add(lsid)
		}
		return nil
	})
	return sessions, err
}

// abortBlockers ends the blockers, and counts them. Nothing of them has been acknowledged, and drivers run them
// again. If the server does not name them or refuses to end them, the waiting goes on.
func (s *session) abortBlockers(ctx context.Context) (aborted int64) {
	sessions, err := s.blockers(ctx)
	if err != nil {
		return 0
	}
	for _, lsid := range sessions {
		if ctx.Err() != nil { // Nothing waits any more.
			break
		}
		if err := s.killSession(ctx, lsid); err == nil || ctx.Err() != nil { // What waited may end first.
			aborted++
		}
	}
	return aborted
}

// killSession ends any user's session if that is allowed, and else only one of its own user.
func (s *server) killSession(ctx context.Context, lsid rawbson.Value) error {
	var anyUsers, own rawbson.Builder
	anyUsers.Value("killAllSessionsByPattern", rawbson.ArrayOf(field("lsid", lsid)))
	own.Value("killSessions", rawbson.ArrayOf(lsid))
	_, err := s.call(ctx, "admin", &anyUsers)
	if mongoerr.Received(err, mongoerr.Unauthorized) {
		_, err = s.call(ctx, "admin", &own)
	}
	return err
}
