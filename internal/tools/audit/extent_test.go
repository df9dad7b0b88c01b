package audit

import (
	"fmt"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/dozentest"
)

func TestOneCollectionIsJudgedAsInTheWholeDatabase(t *testing.T) {
	late := func(fields string) string { return counted(1, 150, "n: 1") + counted(151, 200, fields) }
	sales := func(field string) string { return counted(180, 200, field+": #") }
	for name, c := range map[string]struct {
		data
		want string
	}{
		"a sure name": {
			data{"products": late("n: 2"), "sales": sales("productId")}, "productId>products=19/2",
		},
		"a second key in late documents": {data{"products": late("product_id: #"), "sales": sales("productId")}, ""},
		"a late number":                  {data{"products": late("number: #"), "sales": sales("productNumber")}, ""},
		"a rival that fits": {
			data{"items": late("n: 2"), "sale_items": counted(1, 300, "n: 1"), "sales": sales("itemId")},
			"itemId>sale_items=21/0",
		},
	} {
		db := dozentest.New(t)
		for collection, text := range c.data {
			insert(t, db.Collection(collection), text)
		}
		for _, o := range []Options{{}, {Collection: "sales"}} {
			if got := referencesOf(auditStore(t, db, o), "sales"); got != c.want {
				t.Errorf("%s, with -c %q: got %q, want %q", name, o.Collection, got, c.want)
			}
		}
	}
}

// Only a field deep in a third collection shows that shops is the senior of the two.
func TestAKeyOfItsOwnIsNoBrokenReferenceInOneCollection(t *testing.T) {
	db := dozentest.New(t)
	insert(t, db.Collection("shops"), lines(20, func(i int) string {
		return fmt.Sprintf("{_id: %s, inbox: %s}", oid(i), email(i))
	}))
	insert(t, db.Collection("logins"), madeIDs(18, email))
	insert(t, db.Collection("sales"), counted(1, 150, "n: 1")+"{_id: 151, shopId: "+oid(1)+"}")
	unique := mongo.IndexModel{Keys: bson.D{{Key: "inbox", Value: 1}}, Options: options.Index().SetUnique(true)}
	must[string](t)(db.Collection("shops").Indexes().CreateOne(t.Context(), unique))
	for _, o := range []Options{{}, {Collection: "shops"}} {
		if got := referencesOf(auditStore(t, db, o), "shops"); got != "" {
			t.Errorf("with -c %q: got %q", o.Collection, got)
		}
	}
}
