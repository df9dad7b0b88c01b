package target

import (
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
)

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
