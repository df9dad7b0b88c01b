package dozen_test

import (
	"errors"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen"
)

// A program may keep the options with which it reaches its cluster.
func TestConnectIgnoresWhereAndHow(t *testing.T) {
	db, _ := openBooks(t, t.TempDir())
	for _, uri := range []string{
		"mongodb://ann:secret@a.invalid,b.invalid/?replicaSet=rs&tls=true",
		"mongodb://a.invalid/?loadBalanced=true",
		"mongodb://a.invalid/?directConnection=false&compressors=zstd,snappy",
		"mongodb://a.invalid/?retryWrites=true&w=majority&readPreference=secondaryPreferred",
	} {
		opts := options.Client().ApplyURI(uri).SetServerAPIOptions(options.ServerAPI(options.ServerAPIVersion1))
		client, err := db.Connect(opts)
		if err != nil {
			t.Errorf("%s: %v", uri, err)
			continue
		}
		books := client.Database("shop").Collection("books")
		_, err = books.InsertOne(t.Context(), bson.M{"_id": uri})
		if err = errors.Join(err, books.FindOne(t.Context(), bson.M{"_id": uri}).Err()); err != nil {
			t.Errorf("%s: %v", uri, err)
		}
		if opts.Dialer != nil || opts.Hosts[0] != "a.invalid" {
			t.Errorf("%s: Connect changed its caller's options", uri)
		}
	}
}

func TestConnectRefusals(t *testing.T) {
	db, _ := openBooks(t, t.TempDir())
	if _, err := db.Connect(options.Client().ApplyURI("mongodb://a.invalid/?maxPoolSize=many")); err == nil {
		t.Error("a bad option was accepted")
	}
	noError(t, db.Close())
	if _, err := db.Connect(); !errors.Is(err, dozen.ErrClosed) {
		t.Errorf("after Close: got %v", err)
	}
}
