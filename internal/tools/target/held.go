package target

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// IsHeld reports whether this process has opened the store, so that no other
// can reach it. A directory that is reached through its dozen serve is not held.
func (t *Target) IsHeld() bool { return t.db != nil }

// pauseExpiry keeps the TTL indexes of a held store from deleting anything
// until it is closed. A server is left as its owner set it.
func (t *Target) pauseExpiry(ctx context.Context) error {
	if !t.IsHeld() {
		return nil
	}
	pause := bson.D{{Key: "setParameter", Value: 1}, {Key: "ttlMonitorEnabled", Value: false}}
	return t.client.Database("admin").RunCommand(ctx, pause).Err()
}
