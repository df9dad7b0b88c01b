package rekey

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// decides checks the fields of a plan, each as "NAME MATCHES/WRONG/DANGLING REASON"
// with + before one that is rewritten.
func (f *fixture) decides(plan *Plan, want ...string) {
	f.Helper()
	var got []string
	for _, field := range plan.Fields {
		line := fmt.Sprintf("%s %d/%d/%d %s", field, field.Matches, field.WrongType, field.Dangling, field.Reason)
		if field.Rewrite {
			line = "+" + line
		}
		got = append(got, line)
	}
	f.same(got, want)
}

func (f *fixture) refusesPlan(r Request, text string) {
	f.Helper()
	_, err := f.tryPlan(r)
	f.wantError(err, text)
}

// planCases test MakePlan, on the embedded store and on mongod.
var planCases = map[string]func(*fixture){
	"distinctive ids": func(f *fixture) {
		f.shop()
		f.insert("profiles", `{_id: "ann@example.com", email: "ann@example.com", contact: "bob@example.com"},
			{_id: "bob@example.com", email: "bob@example.com", contact: "x@example.com"},
			{_id: "x@example.com", contact: "y@example.com", other: {$ref: "staff", $id: "ann@example.com"},
			 far: {$ref: "users", $id: "ann@example.com", $db: "elsewhere"}}`)
		before := f.everything()
		f.decides(f.plan(Request{Collection: "users"}, "orders.seen"),
			"+orders.lines.by 1/0/0 it is a DBRef to the collection",
			"orders.seen 2/1/0 --leave names it",
			"+orders.user 2/1/1 its values match distinctive ids",
			"orders.votes 1/0/0 the ids are map keys",
			"profiles._id 2/0/1 it is in the collection's _id",
			"profiles.contact 1/0/2 too few of its values match",
			"profiles.email 2/0/0 it copies its own document's _id",
			"+users.boss 2/0/0 its values match distinctive ids",
			"users.login 2/0/0 it copies its own document's _id")
		f.same(f.everything(), before)
	},
	"numbers": func(f *fixture) {
		f.insert("users", `{_id: 1}, {_id: 2, managerId: 1}`)
		f.insert("authors", `{_id: "a"}`)
		f.insert("orders", `{_id: 1, userId: 1, qty: 2, author: 2, x: {$ref: "users", $id: 1}}, {_id: 2, userId: "2", qty: 1}`)
		f.decides(f.plan(Request{Collection: "users"}),
			"orders._id 2/0/0 it is in the collection's _id",
			`orders.author 1/0/0 its name suits "authors" as well`,
			"orders.qty 2/0/0 numbers and short codes match by chance, and its name is no evidence",
			"+orders.userId 2/1/0 its values match, and so does its name",
			"+orders.x 1/0/0 it is a DBRef to the collection",
			"+users.managerId 1/0/0 its values match, and so does its name")
	},
	"numbers that may refer to several collections": func(f *fixture) {
		f.insert("users", `{_id: 1}, {_id: 2}`)
		f.insert("files", `{_id: 8, owner_id: 1, owner_type: "user", sender: {id: 2, kind: "group"}, userId: 1, userType: "admin"}`)
		f.decides(f.plan(Request{Collection: "users"}),
			`files.owner_id 1/0/0 "owner_type" may say that some of its values refer to another collection`,
			`files.sender.id 1/0/0 "sender.kind" may say that some of its values refer to another collection`,
			"+files.userId 1/0/0 its values match, and so does its name")
	},
	"counts, flags and positions": func(f *fixture) {
		f.insert("orders", `{_id: 1}, {_id: 2}, {_id: 3}, {_id: 4}, {_id: 5, children: 2}`)
		f.insert("shops", `{_id: "a", stats: {orders: 3}, hasOrders: 1, order: 2, last: {order: 5}, orders: [2], orderids: 2}`)
		f.decides(f.plan(Request{Collection: "orders"}),
			"orders.children 1/0/0 a single number under a plural name may be a count",
			"shops.hasOrders 1/0/0 numbers and short codes match by chance, and its name is no evidence",
			"+shops.last.order 1/0/0 its values match, and so does its name",
			"shops.order 1/0/0 its small numbers may be positions in a list",
			"+shops.orderids 1/0/0 its values match, and so does its name",
			"+shops.orders 1/0/0 its values match, and so does its name",
			"shops.stats.orders 1/0/0 a single number under a plural name may be a count")
	},
	"amounts named like a collection": func(f *fixture) {
		f.insert("discounts", `{_id: 5}`)
		f.insert("readings", `{_id: 1, reading: 2, previousReading: 2}, {_id: 2}`)
		f.insert("orders", `{_id: "a", discount: 5, discountId: 5}`)
		f.decides(f.plan(Request{Collection: "discounts"}),
			"orders.discount 1/0/0 a single number under this name may be an amount",
			"+orders.discountId 1/0/0 its values match, and so does its name")
		f.decides(f.plan(Request{Collection: "readings"}),
			"+readings.previousReading 1/0/0 its values match, and so does its name",
			"readings.reading 1/0/0 a single number under this name may be an amount")
	},
	"a map from ids to amounts": func(f *fixture) {
		f.insert("products", `{_id: 1}, {_id: 2}`)
		f.insert("carts", `{_id: "a", products: {"1": 2}, dailyProducts: {"2024-01-31": 2}}`)
		f.decides(f.plan(Request{Collection: "products"}),
			"+carts.dailyProducts.* 1/0/0 its values match, and so does its name",
			"carts.products 1/0/0 the ids are map keys",
			"carts.products.* 1/0/0 the keys of its map match too, so its numbers may be amounts")
	},
	"zero for none": func(f *fixture) {
		f.insert("users", `{_id: 1, parent_id: 0, staff: 0}, {_id: 2, parent_id: -1, staff: 1}, {_id: 3, parent_id: 2, staff: 0}`)
		f.decides(f.plan(Request{Collection: "users"}),
			"+users.parent_id 1/0/2 its values match, and so does its name", "users.staff 1/0/2 too few of its values match")
	},
	"ones and zeros under a name for an id": func(f *fixture) {
		f.insert("pages", `{_id: 1, parent_id: 0}, {_id: 2, parent_id: 0}, {_id: 3, parent_id: 1}`)
		f.decides(f.plan(Request{Collection: "pages"}), "+pages.parent_id 1/0/2 its values match, and so does its name")
	},
	"the order of a payment is no position": func(f *fixture) {
		f.insert("orders", `{_id: 1}, {_id: 2}, {_id: 3}`)
		f.insert("payments", `{_id: "a", order: 1}`)
		f.decides(f.plan(Request{Collection: "orders"}), "+payments.order 1/0/0 its values match, and so does its name")
	},
	"user names": func(f *fixture) {
		f.insert("users", `{_id: "ann"}`)
		f.insert("posts", `{_id: 1, username: "ann"}`)
		f.insert("settings", `{_id: "ann", username: "ann"}`)
		f.decides(f.plan(Request{Collection: "users"}), "+posts.username 1/0/0 its values match, and so does its name",
			"settings._id 1/0/0 it is in the collection's _id", "settings.username 1/0/0 it copies its own document's _id")
	},
	"numbers that refer to their own collection": func(f *fixture) {
		f.insert("users", `{_id: 1}, {_id: 2}`)
		f.insert("employees", `{_id: 7, employeeId: 1, managerId: 2, createdBy: 1}`)
		f.decides(f.plan(Request{Collection: "users"}),
			"+employees.createdBy 1/0/0 its values match, and so does its name",
			`employees.employeeId 1/0/0 its name suits "employees" as well`,
			`employees.managerId 1/0/0 its name suits "employees" as well`)
	},
	"a second key beside the _id": func(f *fixture) {
		f.insert("invoices", `{_id: 1, invoiceNumber: 1, code: 1}, {_id: 2, invoiceNumber: 1, code: 2}`)
		f.insert("payments", `{_id: 9, invoiceId: 2, invoice_number: 1, invoiceCode: 2}`)
		f.decides(f.plan(Request{Collection: "invoices"}),
			"invoices.code 2/0/0 it copies its own document's _id",
			`invoices.invoiceNumber 2/0/0 it may hold the "invoiceNumber" of a document, and not its _id`,
			"+payments.invoiceCode 1/0/0 its values match, and so does its name",
			"+payments.invoiceId 1/0/0 its values match, and so does its name",
			`payments.invoice_number 1/0/0 it may hold the "invoiceNumber" of a document, and not its _id`)
	},
	"a type field that names collections": func(f *fixture) {
		f.insert("items", `{_id: 1}`)
		f.insert("users", `{_id: "ann@example.com"}`)
		f.insert("versions", `{_id: 8, item_id: 1, item_type: "User", on: "ann@example.com", onModel: "User", to: "ann@example.com", toType: "mail"},
			{_id: 9, on: "a post", onModel: "Post", to: "a street", toType: "post"}`)
		f.decides(f.plan(Request{Collection: "items"}),
			`versions.item_id 1/0/0 "item_type" may say that some of its values refer to another collection`)
		f.decides(f.plan(Request{Collection: "users"}),
			`+versions.on 1/0/1 some of its values match distinctive ids, and "onModel" names the collection`,
			"versions.to 1/0/1 too few of its values match")
	},
	"two collections with the same ids": func(f *fixture) {
		f.insert("users", `{_id: "ann@example.com"}`)
		f.insert("profiles", `{_id: "ann@example.com"}`)
		f.insert("posts", `{_id: 1, author: "ann@example.com", profileId: "ann@example.com"}`)
		f.decides(f.plan(Request{Collection: "users"}),
			"+posts.author 1/0/0 its values match distinctive ids",
			`posts.profileId 1/0/0 its name suits "profiles", which has the same ids and will keep them`,
			"profiles._id 1/0/0 it is in the collection's _id")
		f.decides(f.plan(Request{Collection: "profiles"}),
			`posts.author 1/0/0 its name suits "users", which has the same ids and will keep them`,
			"+posts.profileId 1/0/0 its values match distinctive ids",
			"users._id 1/0/0 it is in the collection's _id")
	},
	"names that begin with a digit": func(f *fixture) {
		f.insert("users", `{_id: "ann@example.com"}`)
		f.insert("cards", `{_id: 1, "2faOwner": "ann@example.com", "3ds": "no", seats: {"12B": "ann@example.com", "7": "ann@example.com"}}`)
		f.decides(f.plan(Request{Collection: "users"}),
			"+cards.2faOwner 1/0/0 its values match distinctive ids", "+cards.seats.* 2/0/0 its values match distinctive ids")
	},
	"words as map keys": func(f *fixture) {
		f.insert("users", `{_id: "ann"}, {_id: "bob"}`)
		f.insert("posts", `{_id: 1, likes: {ann: true, bob: true, eve: true}, meta: {title: "x"}}`)
		f.decides(f.plan(Request{Collection: "users"}), "posts.likes 2/0/1 the ids are map keys")
	},
	"a path spells no id": func(f *fixture) {
		f.insert("users", `{_id: "ann"}, {_id: "bob"}, {_id: "owner"}`)
		f.insert("teams", `{_id: 1, managers: {ann: "bob", bob: "ann"}, meta: {owner: "ann"}}`)
		plan := f.plan(Request{Collection: "users"})
		f.decides(plan, "teams.managers 2/0/0 the ids are map keys", "+teams.managers.* 2/0/0 its values match, and so does its name",
			"teams.meta 1/0/0 the ids are map keys", "+teams.meta.owner 1/0/0 its values match, and so does its name")
		f.steps(plan, apply)
		f.holds(f.outcome(plan), "teams document", `{_id: 1, managers: {ann: {for: "bob"}, bob: {for: "ann"}}, meta: {owner: {for: "ann"}}}`)
	},
	"a copy of a distinctive _id is left, whatever its name": func(f *fixture) {
		f.insert("users", `{_id: "ann@example.com"}`)
		f.insert("settings", `{_id: "ann@example.com", user: "ann@example.com"}`)
		f.decides(f.plan(Request{Collection: "users"}),
			"settings._id 1/0/0 it is in the collection's _id", "settings.user 1/0/0 it copies its own document's _id")
	},
	"two ids would become one": func(f *fixture) {
		f.insert("a", `{_id: "507f1f77bcf86cd799439011"}, {_id: ObjectId("507f1f77bcf86cd799439011")}`)
		f.insert("b", `{_id: "507f1f77bcf86cd799439011"}, {_id: "507F1F77BCF86CD799439011"}`)
		f.insert("c", `{_id: 7}, {_id: "7"}`)
		for _, r := range []Request{{Collection: "a"}, {Collection: "a", To: ToString}, {Collection: "b"}, {Collection: "c", To: ToString}} {
			f.refusesPlan(r, "would become one")
		}
	},
	"a document would pass 16 MiB": func(f *fixture) {
		const overhead, growth = 24, 8 // of {_id: 1, pad: ""}, and from an int to an ObjectId
		for name, size := range map[string]int{"fits": rawbson.MaxSize - growth, "grows": rawbson.MaxSize - growth + 1} {
			_, err := f.db.Collection(name).InsertOne(f.Context(),
				bson.D{{Key: "_id", Value: 1}, {Key: "pad", Value: strings.Repeat("x", size-overhead)}})
			f.must(err)
		}
		f.refusesPlan(Request{Collection: "grows"}, "16777217 bytes, past the limit")
		f.do(`{drop: "grows"}`)
		f.steps(f.plan(Request{Collection: "fits"}), apply)
	},
	"the keep-as field holds something else": func(f *fixture) {
		f.insert("users", `{_id: "ann@example.com", same: "ann@example.com", other: null},
			{same: "new@example.com", taken: "ann@example.com", twice: 1}, {twice: 1.0}`)
		for _, field := range []string{"other", "taken", "twice"} {
			f.refusesPlan(Request{Collection: "users", KeepAs: field}, "already holds something else")
		}
		f.do(`{createIndexes: "users", indexes: [{key: {same: 1}, name: "same_1"}]}`)
		f.steps(f.plan(Request{Collection: "users", KeepAs: "same"}), apply)
	},
	"an empty timestamp": func(f *fixture) {
		f.insert("a", `{_id: Timestamp(0, 0)}`)
		f.refusesPlan(Request{Collection: "a", KeepAs: "was"}, "cannot be copied faithfully")
		f.insert("b", `{_id: 1}`)
		f.do(`{update: "b", updates: [{q: {}, u: {$set: {t: Timestamp(0, 0)}}}]}`)
		f.refusesPlan(Request{Collection: "b"}, `Timestamp(0, 0) in "t"`)
	},
	"secret tokens": func(f *fixture) {
		f.insert("password_resets", `{_id: "k8Zq2LmW9xTb4RvN7cYd"}`)
		f.refusesPlan(Request{Collection: "password_resets"}, "secret tokens")
		f.plan(Request{Collection: "password_resets", To: ToUUID})
		f.plan(Request{Collection: "password_resets", AllowGuessable: true})
	},
	"bad requests": func(f *fixture) {
		f.insert("users", `{_id: 1}`)
		for text, r := range map[string]Request{
			"there is no collection":       {Collection: "user"},
			"belongs to the server":        {Collection: "system.views"},
			"want objectid, string":        {Collection: "users", To: "int"},
			"want a top-level field":       {Collection: "users", KeepAs: "a.b"},
			"needs --to objectid":          {Collection: "users", To: ToUUID, TimeFrom: "at"},
			"a date of birth":              {Collection: "users", TimeFrom: "birthDate"},
			"no document that gets a new ": {Collection: "users", TimeFrom: "at"},
		} {
			f.refusesPlan(r, text)
		}
		for _, path := range []string{"userdob", "bornOn", "profile.bday", "Geburtsdatum", "date_naissance"} {
			f.refusesPlan(Request{Collection: "users", TimeFrom: path}, "a date of birth")
		}
		_, err := f.tryPlan(Request{Collection: "users"}, "nothing")
		f.wantError(err, "no such collection or field")
	},
}

const goodPlan = `{"version": 1, "id": "0123abcd", "database": "d", "collection": "c", "to": "uuid", "keepAs": "was",
	"fields": [{"collection": "c", "path": "boss", "form": "value", "rewrite": true}]}`

func TestReadPlanRefuses(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{`"version": 1`, `"version": 2, "more": 1`, "use a newer dozen"},
		{`"version": 1,`, ``, `no valid "version"`},
		{`true`, `yes`, "line 2"},
		{`true`, `"no"`, "rewrite"},
		{`"rewrite"`, `"rewite"`, `unknown field "rewite"`},
		{`0123abcd`, `0123abcd.`, `"id" must be`},
		{`"value"`, `"values"`, `"form" of value, dbref or key`},
		{`"value"`, `"key"`, "the ids are map keys"},
		{`"boss"`, `"_id.a"`, "in the collection's _id"},
		{`"boss"`, `"was"`, "--keep-as field"},
		{`true}`, `true}, {"collection": "c", "path": "boss", "form": "value"}`, "listed twice"},
	} {
		_, err := ReadPlan(strings.NewReader(strings.Replace(goodPlan, c.from, c.to, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %q", c.to, err, c.want)
		}
	}
}

func FuzzReadPlan(f *testing.F) {
	f.Add(goodPlan)
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := ReadPlan(strings.NewReader(text))
		if err != nil {
			return
		}
		var file bytes.Buffer
		if err := plan.Write(&file); err != nil {
			t.Fatal(err)
		}
		if again, err := ReadPlan(&file); err != nil || !reflect.DeepEqual(again, plan) {
			t.Errorf("%+v came back as %+v, %v", plan, again, err)
		}
	})
}
