package target

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
)

func TestMaskPasswords(t *testing.T) {
	for text, want := range map[string]string{
		"mongodb://ann:s3cret@h/db":                        "mongodb://ann:***@h/db",
		"to mongodb+srv://ann:p@ss/w:rd@h/?x=1: refused":   "to mongodb+srv://ann:***@h/?x=1: refused",
		"mongodb://h/?tlsCertificateKeyFilePassword=s&w=1": "mongodb://h/?tlsCertificateKeyFilePassword=***&w=1",
		"mongodb://h:27017/db":                             "mongodb://h:27017/db",
		"ann@example.org: 3":                               "ann@example.org: 3",
	} {
		if got := MaskPasswords(text); got != want {
			t.Errorf("MaskPasswords(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestMalformedURIKeepsItsPassword(t *testing.T) {
	_, err := New("mongodb://ann:hunter%zz@127.0.0.1:1/").Existing(t.Context())
	if err == nil || strings.Contains(err.Error(), "hunter") || strings.Contains(err.Error(), "%zz") {
		t.Errorf("got error %v", err)
	}
}

func TestWriteOptions(t *testing.T) {
	target := New("mongodb://127.0.0.1:1/?w=2&wtimeoutMS=500")
	want := bson.D{{Key: "w", Value: 2}, {Key: "wtimeout", Value: int32(500)}}
	if got := target.WriteConcern(); !slices.Equal(got, want) || !target.RetriesWrites() {
		t.Errorf("got %v, and retries are %v", got, target.RetriesWrites())
	}
	_, err := New("mongodb://127.0.0.1:1/?wtimeoutMS=5s").Existing(t.Context())
	if err == nil || !strings.Contains(err.Error(), `wtimeoutMS is "5s"`) {
		t.Errorf("got error %v", err)
	}
}

func TestDatabase(t *testing.T) {
	for location, want := range map[string]string{
		"some/dir": "test", Memory: "test", "mongodb://h": "test", "mongodb://h/?authSource=a/b": "test",
		"mongodb://a,b/shop?w=1": "shop", "mongodb+srv://u:p@h/shop": "shop", "mongodb://%2Ftmp%2Fa.sock/shop": "shop",
	} {
		if got := New(location).Database(); got != want {
			t.Errorf("the database of %s is %q, want %q", location, got, want)
		}
	}
}

func TestOnlyAWriteMakesTheStore(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	target := New(dir)
	if _, err := target.Existing(t.Context()); err == nil || !strings.Contains(err.Error(), "there is no store at") {
		t.Fatalf("Existing: %v", err)
	}
	count := func() int64 {
		client, err := target.ForReading(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		n, err := client.Database("d").Collection("c").CountDocuments(t.Context(), bson.D{})
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	n := count()
	if _, err := os.Stat(dir); n != 0 || !os.IsNotExist(err) {
		t.Fatalf("reading found %d documents, and the directory: %v", n, err)
	}
	client, err := target.ForWriting(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.Database("d").Collection("c").InsertOne(t.Context(), bson.D{}); err != nil {
		t.Fatal(err)
	}
	for range 2 { // the second time from the disk
		if n := count(); n != 1 {
			t.Errorf("found %d documents, want 1", n)
		}
		if err := target.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestExistingExpiresNothing(t *testing.T) {
	target := New(Memory)
	client, err := target.Existing(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	reply, err := client.Database("admin").RunCommand(t.Context(), bson.M{"getParameter": "*"}).Raw()
	if enabled, ok := reply.Lookup("ttlMonitorEnabled").BooleanOK(); err != nil || !ok || enabled {
		t.Errorf("the parameters are %v, %v", reply, err)
	}
	if err := target.Close(); err != nil {
		t.Error(err)
	}
}
