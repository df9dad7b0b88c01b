package rekey

import (
	"slices"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// The replies have the forms that these versions give.
func TestOnlyHoldersOfAContestedCollectionAreBlockers(t *testing.T) {
	const (
		holder = "409fd085-5c5f-4e2b-a460-6ddf1ddb5627"
		other  = "b98d33b0-ad20-42d3-adcf-b3bb1dca26e4"
	)
	locks := func(request func(id string) string) string {
		const waiter = `{mode: "X", debugInfo: "", clientInfo: {opid: 280}}`
		lock := func(resource, id, pending string) string {
			return `{resourceId: "{83: ` + resource + `}", granted: [` + request(id) + `], pending: [` + pending + `]}`
		}
		return `{lockInfo: [` + lock("Collection, 14, shop.users", holder, waiter) + `, ` +
			lock("Collection, 15, shop.orders", other, "") + `, ` +
			lock("Collection, 16, shop.weather", other, waiter) + `, ` +
			lock("Database, 17, shop", other, waiter) + `]}`
	}
	seven := func(id string) string { return `{debugInfo: "lsid: { id: UUID(\"` + id + `\"), uid: … }"}` }
	eight := func(id string) string { return `{debugInfo: "lsid: ` + id + `, 47DE…, (None), (None)"}` }
	for version, reply := range map[string]string{
		"mongod 7.0": locks(seven),
		"mongod 8.3": locks(eight),
		"mongos 8.3": `{raw: {"a/a:27018": {lockInfo: []}, "b/b:27018": ` + locks(eight) + `}}`,
	} {
		var report lockReport
		doc, err := extjson.ParseDoc([]byte(reply))
		if err == nil {
			err = bson.Unmarshal(doc, &report)
		}
		if err != nil {
			t.Fatalf("%s: %v", version, err)
		}
		granted := report.contested([]string{"shop.users", "shop.orders"})
		for id, want := range map[string]bool{holder: true, other: false} {
			transaction, err := extjson.ParseDoc([]byte(`{lsid: {id: UUID("` + id + `")}}`))
			if err != nil {
				t.Fatal(err)
			}
			got := slices.ContainsFunc(granted, func(r lockRequest) bool { return r.isOf(transaction) })
			if got != want {
				t.Errorf("%s: %s is a blocker: %v", version, id, got)
			}
		}
	}
}
