package rekey

import (
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/drivertest"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/xoptions"
)

// Only Atlas has search indexes, so a mock gives its answer to $listSearchIndexes.
func TestSearchIndexesAreRefused(t *testing.T) {
	atlas := drivertest.NewMockDeployment(bson.D{{Key: "ok", Value: 1}, {Key: "cursor", Value: bson.M{
		"id": int64(0), "ns": "shop.users", "firstBatch": bson.A{bson.M{"name": "byName"}},
	}}})
	settings := options.Client()
	if err := xoptions.SetInternalClientOptions(settings, "deployment", atlas); err != nil {
		t.Fatal(err)
	}
	client, err := mongo.Connect(settings)
	if err != nil {
		t.Fatal(err)
	}
	listed := listing{"": {{Name: "users", Type: "collection"}}}
	_, err = newServer(client, "shop", Options{}).replaceable(t.Context(), listed, users, users.target())
	if !isRefusal(err) || !strings.Contains(err.Error(), `Atlas Search index "byName"`) {
		t.Errorf("got %v", err)
	}
}
