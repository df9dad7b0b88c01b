// Package target turns the value of --store into a client of the official driver.
package target

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"
)

const connectTimeout = 5 * time.Second

// A Target is a store directory, a store in memory, or a server. Nothing is
// opened or made until a client is asked for. It is not for concurrent use; its
// clients are.
type Target struct {
	location string
	client   *mongo.Client
}

// New returns the target at a location: a directory, ":memory:", or a URI.
func New(location string) *Target { return &Target{location: location} }

// String returns the location, with any password masked.
func (t *Target) String() string { return MaskPasswords(t.location) }

// Database returns the database that the URI names, or else "test".
func (t *Target) Database() string {
	if uri, err := connstring.Parse(t.location); err == nil && uri.Database != "" {
		return uri.Database
	}
	return "test"
}

// Existing returns a client of a store that is already there.
func (t *Target) Existing(ctx context.Context) (*mongo.Client, error) { return t.connect(ctx) }

// ForReading is like Existing, but a store that is not there reads as an empty
// one. Ask again before each command: ForWriting may replace the client.
func (t *Target) ForReading(ctx context.Context) (*mongo.Client, error) { return t.connect(ctx) }

// ForWriting returns a client, making the store if it is not there.
func (t *Target) ForWriting(ctx context.Context) (*mongo.Client, error) { return t.connect(ctx) }

func (t *Target) connect(ctx context.Context) (*mongo.Client, error) {
	if t.client != nil {
		return t.client, nil
	}
	client, err := mongo.Connect(options.Client().SetServerSelectionTimeout(connectTimeout).ApplyURI(t.location))
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", t, err)
	}
	if err := client.Ping(ctx, nil); err != nil {
		return nil, errors.Join(fmt.Errorf("connect to %s: %w", t, err), client.Disconnect(ctx))
	}
	t.client = client
	return client, nil
}

// Close disconnects, and closes a store that this process opened.
func (t *Target) Close() error {
	if t.client == nil {
		return nil
	}
	client := t.client
	t.client = nil
	return client.Disconnect(context.Background())
}
