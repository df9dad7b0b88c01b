//go:build peers

package guard

import (
	"context"
	"testing"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/testkit/peer"
)

func TestPeerMongod(t *testing.T) {
	client, err := mongo.Connect(options.Client().ApplyURI(peer.Mongod(t).URI()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Disconnect(context.Background()) })
	runCases(t, client)
}
