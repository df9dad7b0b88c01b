// Package target turns the value of --store into a client of the official driver.
package target

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"github.com/dozen/dozen"
	"github.com/dozen/dozen/internal/storedir"
)

// Memory is the location of a store that lives only as long as the process.
const Memory = ":memory:"

const connectTimeout = 5 * time.Second

// cacheSize is that of a store that a tool opens. Tools mostly read each block once, and promise bounded memory.
const cacheSize = 96 << 20

// A Target is a store directory, a store in memory, or a server. Nothing is
// opened or made until a client is asked for. It is not for concurrent use; its
// clients are.
type Target struct {
	location    string
	client      *mongo.Client
	db          *dozen.DB // set if this process holds the store
	placeholder bool      // db is an empty store in memory, in place of one that is not there

	parsed         *connstring.ConnString // nil until uri is called
	readPreference *readpref.ReadPref     // the URI's, if it has one
	retrier        Retrier
}

// New returns the target at a location: a directory, ":memory:", or a URI.
func New(location string) *Target { return &Target{location: location} }

// String returns the location, with any password masked.
func (t *Target) String() string {
	if t.IsURI() {
		return maskURI(t.location)
	}
	return t.location
}

// IsURI reports whether the location names a server rather than an embedded store.
func (t *Target) IsURI() bool { return strings.Contains(t.location, "://") }

// IsHeld reports whether this process has opened the store, so that no other
// can reach it. A directory that is reached through its dozen serve is not held.
func (t *Target) IsHeld() bool { return t.db != nil }

// Database returns the database that the URI names, or else "test".
func (t *Target) Database() string {
	_, rest, _ := strings.Cut(t.location, "://")
	rest, _, _ = strings.Cut(rest, "?")
	_, path, _ := strings.Cut(rest[strings.LastIndex(rest, "@")+1:], "/")
	if name, err := url.PathUnescape(path); err == nil && name != "" {
		return name
	}
	return "test"
}

// Existing returns a client of a store that is already there. If this process
// holds it, no document expires, so that only the caller's commands change it.
func (t *Target) Existing(ctx context.Context) (*mongo.Client, error) {
	switch absent, err := t.absent(); {
	case err != nil:
		return nil, err
	case absent:
		const advice = "name one with --store, or make it with dozen import or dozen shell"
		return nil, fmt.Errorf("there is no store at %s; %s", t, advice)
	}
	client, err := t.ForWriting(ctx)
	if err != nil || !t.IsHeld() { // A server's expiry is left as its owner set it.
		return client, err
	}
	pauseExpiry := bson.D{{Key: "setParameter", Value: 1}, {Key: "ttlMonitorEnabled", Value: false}}
	return client, client.Database("admin").RunCommand(ctx, pauseExpiry).Err()
}

// ForScanning is like Existing, for a tool that only reads. The database that it
// returns follows the URI's readPreference and readConcernLevel.
func (t *Target) ForScanning(ctx context.Context, database string) (*mongo.Database, error) {
	client, err := t.Existing(ctx)
	if err != nil {
		return nil, err
	}
	settings := options.Database().SetReadPreference(t.readPreference).SetReadConcern(t.readConcern())
	return client.Database(database, settings), nil
}

// ForReading is like Existing, but a store that is not there reads as an empty
// one. Ask again before each command: the client changes once the store is made.
func (t *Target) ForReading(ctx context.Context) (*mongo.Client, error) {
	absent, err := t.absent()
	switch {
	case err != nil:
		return nil, err
	case !absent:
		return t.ForWriting(ctx)
	case t.client == nil:
		err = t.embed(dozen.OpenMemory())
		t.placeholder = err == nil
	}
	return t.client, err
}

// ForWriting returns a client, making the store if it is not there.
func (t *Target) ForWriting(ctx context.Context) (*mongo.Client, error) {
	var err error
	if t.placeholder {
		err = t.Close()
	}
	switch {
	case err != nil || t.client != nil:
	case t.IsURI():
		err = t.dial(ctx, t.location)
	case t.location == Memory:
		err = t.embed(dozen.OpenMemory())
	default:
		err = t.embed(dozen.Open(t.location, dozen.WithCacheSize(cacheSize)))
		if errors.Is(err, dozen.ErrLocked) {
			if uri := storedir.Server(t.location); uri != "" {
				err = t.dial(ctx, uri)
			}
		}
	}
	return t.client, err
}

func (t *Target) absent() (bool, error) {
	if t.client != nil && !t.placeholder || t.IsURI() || t.location == Memory {
		return false, nil
	}
	exists, err := storedir.Exists(t.location)
	if err != nil {
		return false, fmt.Errorf("open store %s: %w", t, err)
	}
	return !exists, nil
}

func (t *Target) embed(db *dozen.DB, err error) error {
	if err != nil {
		return err
	}
	client, err := db.Connect()
	if err != nil {
		return errors.Join(err, db.Close())
	}
	t.client, t.db = client, db
	return nil
}

// dial connects to a server. The client reads the newest data from the primary,
// whatever the URI says, so that a tool always sees its own writes.
func (t *Target) dial(ctx context.Context, uri string) error {
	if _, err := writeTimeout(t.uri()); err != nil {
		return err
	}
	settings := options.Client().ApplyURI(uri)
	t.readPreference = settings.ReadPreference
	client, err := mongo.Connect(settings.SetReadPreference(readpref.Primary()).SetReadConcern(readconcern.Local()))
	if err == nil {
		if err = ping(ctx, client, settings); err != nil {
			err = errors.Join(err, client.Disconnect(ctx))
		}
	}
	if err != nil {
		return fmt.Errorf("connect to %s: %w", t, withoutPassword(err, uri))
	}
	t.client = client
	return nil
}

// ping gives up soon on an address where no server answers. Later commands wait for
// a server as long as the driver does, which is long enough for an election.
func ping(ctx context.Context, client *mongo.Client, settings *options.ClientOptions) error {
	if settings.ServerSelectionTimeout == nil {
		soon, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		err := client.Ping(soon, readpref.PrimaryPreferred())
		if soon.Err() == nil || errors.As(err, new(topology.ServerSelectionError)) {
			return err
		}
	}
	return client.Ping(ctx, readpref.PrimaryPreferred())
}

// Close disconnects, and closes a store that this process opened.
func (t *Target) Close() error {
	client, db := t.client, t.db
	*t = Target{location: t.location}
	switch {
	case db != nil:
		return db.Close()
	case client != nil:
		ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
		defer cancel()
		return client.Disconnect(ctx)
	}
	return nil
}
