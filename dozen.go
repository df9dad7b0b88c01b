// Package dozen is an embedded document store that keeps MongoDB's _id rules and
// speaks its wire protocol. A program uses it through the official driver:
//
//	db, err := dozen.Open("app.db")
//	...
//	defer db.Close()
//	client, err := db.Connect()
//	...
//	books := client.Database("shop").Collection("books")
//
// To move to a real MongoDB, get the client from mongo.Connect instead.
//
// A write that has been acknowledged survives the death of the process. It reaches
// the disk within 100 ms, or before the acknowledgement if its write concern is
// j: true or w: "majority".
//
// dozen presents itself as a standalone MongoDB 7.0 that also has transactions and
// change streams. What it lacks, it refuses by name; see docs/compatibility.md.
// Package dozentest gives a test a store of its own.
package dozen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/dozen/dozen/internal/engine/command"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/regex"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/engine/wire"
)

var (
	// ErrLocked is in the error of [Open] for a store that is open already, in
	// this process or another.
	ErrLocked = storage.ErrLocked
	// ErrDamaged is in the error of [Open] for a store whose files are too
	// damaged, or too incomplete, to be opened.
	ErrDamaged = storage.ErrDamaged
	// ErrClosed is in the error of a method that is called after [DB.Close].
	ErrClosed = wire.ErrClosed
)

// A DB is an open store, with any number of databases. It is safe for concurrent use.
type DB struct {
	store     *storage.Store
	executor  *command.Executor
	server    *wire.Server
	protected bool // it has credentials

	mu      sync.Mutex
	closed  bool
	clients []*localClient
	close   func() error
}

// Version returns the release of dozen that the program holds, or "(devel)".
func Version() string { return command.Version() }

// An Option changes how a store is opened.
type Option func(*settings)

type settings struct {
	log        *slog.Logger
	passwords  map[string]string
	replicaSet command.ReplicaSet
	cacheSize  int64
}

// WithLogger has the store log its failures, and refused connections and
// passwords. The log holds no document values. By default nothing is logged.
func WithLogger(log *slog.Logger) Option {
	return func(s *settings) { s.log = log }
}

// WithCredentials makes the clients of [DB.Serve] authenticate, with SCRAM-SHA-256.
// Give it once for each user; every user may do everything. Nothing of it is
// stored, and the clients of [DB.Connect] need no password.
func WithCredentials(user, password string) Option {
	return func(s *settings) { s.passwords[user] = password }
}

// WithReplicaSet presents the store as a one-node replica set, for clients that insist on one.
// Transactions and change streams do not need it.
//
// Such clients go on to dial the address that the set announces. That is host, as HOST:PORT,
// or if host is "" the address on which [DB.Serve] accepted their connection.
func WithReplicaSet(name, host string) Option {
	return func(s *settings) { s.replicaSet = command.ReplicaSet{Name: name, Host: host} }
}

// WithCacheSize bounds how many bytes of its files the store keeps in memory. By default that is an eighth
// of the machine's memory, the container's limit or GOMEMLIMIT, whichever is least, and at most 8 GiB.
func WithCacheSize(bytes int64) Option {
	return func(s *settings) { s.cacheSize = bytes }
}

// Open opens the store in dir, and makes one if dir is missing or empty. Only one
// DB can hold a store at a time. A directory that holds something else, or a store
// of a newer format, is left untouched.
func Open(dir string, opts ...Option) (*DB, error) {
	if dir == "" {
		return nil, errors.New("open store: no directory was named")
	}
	db, err := open(opts, dir)
	switch {
	case errors.Is(err, ErrLocked):
		return nil, fmt.Errorf("open store %s: %w; stop that one, or share the store with dozen serve", dir, err)
	case err != nil:
		return nil, fmt.Errorf("open store %s: %w", dir, err)
	}
	return db, nil
}

// OpenMemory opens an empty store that lives in memory until it is closed.
func OpenMemory(opts ...Option) (*DB, error) { return open(opts, "") }

// open opens the store in dir, or one in memory if dir is "".
func open(opts []Option, dir string) (_ *DB, err error) {
	s := settings{passwords: map[string]string{}}
	for _, apply := range opts {
		apply(&s)
	}
	s.log = cmp.Or(s.log, slog.New(slog.DiscardHandler))
	var users *command.Users
	if len(s.passwords) > 0 {
		users, err = command.NewUsers(s.passwords)
		if err != nil {
			return nil, err
		}
	}
	db := &DB{protected: users != nil}
	options := storage.Options{Logger: s.log, CacheSize: s.cacheSize}
	if dir == "" {
		db.store, err = storage.Open(options)
	} else {
		db.store, err = storage.OpenDir(dir, options)
	}
	if err != nil {
		return nil, err
	}
	db.executor = command.New(db.store, users, s.log)
	db.executor.PresentAs(s.replicaSet)
	db.server = wire.NewServer(db.executor, wire.DefaultLimits(), s.log)
	db.close = sync.OnceValue(db.shutDown)
	return db, nil
}

// Serve answers the drivers and tools that connect to l, and closes l. It returns
// nil once the store or l is closed.
//
// Unless the store was opened [WithCredentials], l must be on a loopback address
// or a Unix socket. For TLS, pass a listener from [crypto/tls.NewListener].
func (db *DB) Serve(l net.Listener) error {
	if !db.protected && !wire.IsLocal(l.Addr()) {
		err := fmt.Errorf("refusing to serve on %s, which other machines can reach, without credentials", l.Addr())
		return errors.Join(err, l.Close())
	}
	return db.server.Serve(l)
}

// Backup copies the store, as it is at one moment, into dir, which must be new or
// empty. Reads and writes go on meanwhile. The copy is a store that [Open] opens.
func (db *DB) Backup(ctx context.Context, dir string) error {
	err := db.server.Do(ctx, func(ctx context.Context) error {
		var check interrupt.Checker
		check.Reset(ctx, time.Time{})
		return db.store.Backup(&check, dir)
	})
	if err != nil {
		return fmt.Errorf("back up: %w", errors.Join(err, ctx.Err()))
	}
	return nil
}

// Close gives running commands a few seconds to end and interrupts the rest, ends
// all connections, disconnects the clients from [DB.Connect], and puts everything
// on the disk. Further calls return the same result.
func (db *DB) Close() error { return db.close() }

func (db *DB) shutDown() error {
	db.mu.Lock()
	db.closed = true
	clients := db.clients
	db.mu.Unlock()
	db.executor.StopWaiting()
	db.server.Close()
	var disconnecting sync.WaitGroup
	for _, c := range clients {
		disconnecting.Go(c.disconnect)
	}
	disconnecting.Wait()
	defer regex.StopClock()
	return errors.Join(db.executor.Close(), db.store.Close())
}
