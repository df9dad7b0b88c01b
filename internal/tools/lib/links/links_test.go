package links

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

const sample = `{"_id": {"user": 1}, "a": "x", "none": null, "empty": "", "ok": true, "list": [1, [2], {"b": 3}],
	"ref": {"$ref": "users", "$id": 4, "$db": "shop", "note": 5}, "a.b": 6, "map": {"ann@example.com": {"by": 7}}}`

func TestWalk(t *testing.T) {
	doc := awkward.Doc(sample)
	var got []string
	new(Walker).Walk(doc, func(s *Site) {
		got = append(got, fmt.Sprintf("%s %s %v %t %s %s", s.Path, s.Form, s.Value, s.InID, s.Collection, s.Database))
		if s.Form != MapKey && !bytes.HasPrefix(doc[s.Offset:], s.Value.Data) {
			t.Errorf("%s: the value is not at offset %d", s.Path, s.Offset)
		}
	})
	want := []string{
		`_id.user value 1 true  `, `a value "x" false  `,
		`list value 1 false  `, `list value 2 false  `, `list.b value 3 false  `,
		`ref dbref 4 false users shop`, `ref.note value 5 false  `, `a\.b value 6 false  `,
		`map key "ann@example.com" false  `, `map.*.by value 7 false  `,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestWalkDocuments(t *testing.T) {
	var got []string
	w := Walker{Documents: true}
	w.Walk(awkward.Doc(`{"a": [{"b": 1}], "r": {"$ref": "c", "$id": {"b": 1}}}`), func(s *Site) {
		got = append(got, fmt.Sprintf("%s %v", s.Path, s.Value))
	})
	if want := []string{"a { b: 1 }", "a.b 1", "r { b: 1 }"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoAllocations(t *testing.T) {
	doc := awkward.Doc(`{"a": ["7", "507f1f77bcf86cd799439011", "zzzzzzzzzzzzzzzzzzzzzzzz",
		"3b241101-e2bb-4255-8caf-4136c566a962"], "map": {"ann@example.com": {"$ref": "c", "$id": 1}}}`)
	var w Walker
	var key []byte
	visit := func(s *Site) { key = AppendKey(key[:0], s.Value) }
	if n := testing.AllocsPerRun(10, func() { w.Walk(doc, visit) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestAppendKey(t *testing.T) {
	const oid = `{"$oid": "507f1f77bcf86cd799439011"}`
	for _, c := range []struct {
		a, b string
		meet bool
	}{
		{oid, `"507F1F77BCF86CD799439011"`, true},
		{oid, `"ObjectId(\"507f1f77bcf86cd799439011\")"`, true},
		{oid, `"507f1f77bcf86cd799439012"`, false},
		{`{"$uuid": "3b241101-e2bb-4255-8caf-4136c566a962"}`, `"3B241101-e2bb-4255-8caf-4136c566a962"`, true},
		{`7.0`, `"7"`, true},
		{`-7`, `"-7"`, true},
		{`0`, `"0"`, true},
		{`0`, `"-0"`, false},
		{`7`, `"007"`, false},
		{`9223372036854775807`, `"9223372036854775807"`, true},
		{`-9223372036854775808`, `"9223372036854775808"`, false},
		{`"ann"`, `"Ann"`, false},
	} {
		if got := bytes.Equal(AppendKey(nil, awkward.Value(c.a)), AppendKey(nil, awkward.Value(c.b))); got != c.meet {
			t.Errorf("%s meets %s: %t", c.a, c.b, got)
		}
	}
}

func TestDistinctive(t *testing.T) {
	for text, want := range map[string]bool{
		"ann@example.com": true, "507f1f77bcf86cd799439011": true, "3b241101-e2bb-4255-8caf-4136c566a962": true,
		"078-05-1120": true, "+14155550123": true, "cus_9s6XKzkNRiz8i3": true,
		"NMAsNzWutmscqxDgf": true, "PremiumPlusMonthly": false, "AWAITING_PAYMENT": false,
		"7": false, "1700000000000": false, "SKU-12": false, "pending": false, "2024-01-31": false,
		"2024-01-31T10:00:00Z": false, "united-kingdom": false,
	} {
		if got := Distinctive(rawbson.String(text)); got != want {
			t.Errorf("%q: %t", text, got)
		}
	}
	if Distinctive(rawbson.Int64(1<<60)) || !Distinctive(awkward.Value(`{"n": 1, "e": "a@b.c"}`)) {
		t.Error("a number is never distinctive, and a document is if a part of it is")
	}
}

func TestNamingOf(t *testing.T) {
	for _, c := range []struct {
		from, path, to string
		want           Naming
	}{
		{"orders", "user", "users", ByName},
		{"orders", "userIDs", "users", ByName},
		{"orders", "userid", "users", ByName},
		{"orders", "lines.product._id", "products", ByName},
		{"orders", "billing_address_id", "addresses", ByName},
		{"posts", "categories.*", "category", ByName},
		{"returns", "orderItemId", "order_items", ByName},
		{"user_settings", "_id", "users", ByName},
		{"returns", "item", "order_items", ByRole},
		{"posts", "createdBy", "users", ByRole},
		{"nodes", "parent_id", "nodes", ByRole},
		{"employees", "ReportsTo", "employees", ByRole},
		{"tasks", "assigned_to_id", "users", ByRole},
		{"img.chunks", "files_id", "img.files", ByName},
		{"img.chunks", "files_id", "fs.files", Unnamed},
		{"img.chunks", "files_id", "files", Unnamed},
		{"users", "is_staff", "users", Unnamed},
		{"departments", "manager_id", "departments", Unnamed},
		{"users", "legacy_user_id", "users", Unnamed},
		{"messages", "receiverId", "users", ByRole},
		{"todos", "list_id", "lists", ByName},
		{"todos", "list._id", "lists", ByName},
		{"orders", "couponCode", "coupon_codes", ByName},
		{"users", "externalAccountId", "external_accounts", ByName},
		{"teams", "userList", "lists", Unnamed},
		{"orders", "cust_id", "customers", ByRole},
		{"posts", "user_name", "users", ByRole},
		{"posts", "authorName", "users", Unnamed},
		{"answers", "quizId", "quizzes", ByName},
		{"books", "shelf_id", "shelves", ByName},
		{"samples", "analysis", "analyses", ByName},
		{"counters", "incrementBy", "users", Unnamed},
		{"payments", "accountNumber", "users", Unnamed},
		{"salaries", "emp_no", "employees", ByRole},
		{"posts", "parent_id", "nodes", Unnamed},
		{"orders", "_id", "users", Unnamed},
		{"orders", "qty", "products", Unnamed},
		{"orders", "product.qty", "products", Unnamed},
		{"plans", "maxUsers", "users", Unnamed},
		{"plans", "user_count", "users", Unnamed},
		{"menu", "sortOrder", "orders", Unnamed},
	} {
		if got := NamingOf(c.from, c.path, c.to); got != c.want {
			t.Errorf("%s.%s to %s: %d, want %d", c.from, c.path, c.to, got, c.want)
		}
	}
}

func TestNamesQuantity(t *testing.T) {
	for _, c := range []struct {
		from, to, quantities, references string
	}{
		{"posts", "comments", "comments stats.comments comments.* topComment",
			"comment commentIDs commentids comments.id"},
		{"posts", "users", "activeUsers staff", "createdBy assignedUser user userList"},
		{"homes", "rooms", "livingRoom rooms", "room parentRoom livingRoomId"},
		{"devices", "levels", "level batteryLevel", "levelId"},
		{"menus", "orders", "order tabOrder", "order_no"},
		{"order_items", "orders", "orders", "order"},
		{"returns", "order_items", "orderItems", "orderItem"},
		{"people", "addresses", "addresses", "address"},
		{"readings", "readings", "reading", "parent"},
	} {
		for _, path := range strings.Fields(c.quantities + " " + c.references) {
			want := slices.Contains(strings.Fields(c.quantities), path)
			if got := namesQuantity(c.from, path, c.to); got != want {
				t.Errorf("%s.%s to %s: %t", c.from, path, c.to, got)
			}
		}
	}
}

func TestNamesKey(t *testing.T) {
	for _, c := range []struct {
		path, key string
		want      bool
	}{
		{"invoiceNumber", "number", true},
		{"paid.invoice.no", "invoice_no", true},
		{"userId", "id", true},
		{"invoiceNumber", "orderNumber", false},
		{"commentId", "commentId", false},
		{"parent", "parent", false},
		{"invoiceNumber", "invoice.number", false},
	} {
		if got := NamesKey(c.path, c.key); got != c.want {
			t.Errorf("%s for %s: %t", c.path, c.key, got)
		}
	}
}

func TestVerdict(t *testing.T) {
	for _, c := range []struct {
		Evidence
		want Verdict
	}{
		{Evidence{Values: 9}, NoMatch},
		{Evidence{Form: DBRef, Values: 9}, IsReference},
		{Evidence{Values: 100, Matches: 90, Distinctive: 90}, IsReference},
		{Evidence{Values: 3, Matches: 2, Distinctive: 2}, IsReference},
		{Evidence{Values: 100, Matches: 60, Distinctive: 60}, FewMatches},
		{Evidence{Naming: ByRole, Values: 100, Matches: 60, Distinctive: 60}, IsReference},
		{Evidence{Naming: ByName, Values: 100, Matches: 10, Distinctive: 10}, IsReference},
		{Evidence{Values: 100, Matches: 100}, MayBeData},
		{Evidence{Naming: ByName, Values: 100, Matches: 60}, IsReference},
		{Evidence{Naming: ByName, Values: 100, Matches: 10}, FewMatches},
		{Evidence{Naming: ByName, Values: 100, Matches: 100, Distinctive: 100, ownID: 98}, MayBeData},
	} {
		if got := c.Verdict(); got != c.want {
			t.Errorf("%+v: %d, want %d", c.Evidence, got, c.want)
		}
	}
}

func TestSplice(t *testing.T) {
	doc := awkward.Doc(`{"a": null, "b": [1, {"c": 2, "c": 1}], "d": {"e": 1}, "f": {"$ref": "x", "$id": 1}}`)
	var edits []Edit
	w := Walker{Documents: true}
	w.Walk(doc, func(s *Site) {
		if string(s.Path) == "d" || s.Value.Identical(rawbson.Int32(1)) {
			edits = append(edits, Edit{Offset: s.Offset, Value: rawbson.String("new")})
		}
	})
	want := awkward.Doc(`{"a": null, "b": ["new", {"c": 2, "c": "new"}], "d": "new", "f": {"$ref": "x", "$id": "new"}}`)
	if got, _ := Splice(nil, doc, edits); !bytes.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// FuzzWalk checks that replacing each site with itself changes nothing.
func FuzzWalk(f *testing.F) {
	f.Add([]byte(awkward.Doc(sample)))
	f.Add([]byte(rawbson.Field("a", rawbson.ArrayOf(awkward.Values()...))))
	f.Fuzz(func(t *testing.T, doc []byte) {
		if rawbson.Validate(doc, rawbson.MaxDepth) != nil {
			return
		}
		var edits []Edit
		new(Walker).Walk(doc, func(s *Site) {
			AppendKey(nil, s.Value)
			if s.Form != MapKey {
				edits = append(edits, Edit{Offset: s.Offset, Value: s.Value})
			}
		})
		if got, _ := Splice(nil, doc, edits); !bytes.Equal(got, doc) {
			t.Errorf("got %x, want %x", got, doc)
		}
	})
}
