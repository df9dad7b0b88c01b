package audit

import (
	"fmt"
	"strings"
	"testing"
)

// counted returns documents with the ids from first to last, and the fields. In those, # is the id plus two.
func counted(first, last int, fields string) string {
	return lines(last-first+1, func(i int) string {
		return fmt.Sprintf("{_id: %d, %s}", first+i, strings.ReplaceAll(fields, "#", fmt.Sprint(first+i+2)))
	})
}

func TestAGuessIsNoBrokenReference(t *testing.T) {
	// The field has the values 1 to 22.
	few, all := counted(1, 20, "n: 1"), counted(1, 30, "n: 1")
	for _, c := range []struct {
		name, field string
		others      data
		want        string
	}{
		{"a sure name", "userId", data{"users": few, "products": all}, "userId>users=20/2"},
		{"other people", "customerId", data{"customers": few, "employees": all}, "customerId>customers=20/2"},
		{"users fit wholly", "customerId", data{"customers": few, "users": all}, "customerId>users=22/0"},
		{"a namesake fits wholly", "itemId", data{"items": few, "sale_items": all}, "itemId>sale_items=22/0"},
		{"an archive has the rest", "userId", data{"users": few, "old_users": counted(21, 25, "n: 1")}, ""},
		{"a better name matches nothing", "authorId", data{"users": few, "authors": counted(50, 60, "n: 1")}, ""},
		{"the customers are absent", "customerId", data{"users": few}, ""},
		{"the types of something else", "typeId", data{"room_types": few}, ""},
		{"its own types", "typeId", data{"sale_types": few}, "typeId>sale_types=20/2"},
		{"a warehouse's prefix", "typeId", data{"dim_type": few}, "typeId>dim_type=20/2"},
		{"a key of another type", "product", data{"products": counted(1, 20, `id: "p#"`)}, "product>products=20/2"},
		{"a natural key", "productId", data{"products": counted(1, 20, "product_id: #")}, ""},
		{"a key called id", "product", data{"products": counted(1, 20, "id: #")}, ""},
		{"id comes first", "id_cliente", data{"clientes": few}, "id_cliente>clientes=20/2"},
		{"a natural key with id first", "id_cliente", data{"clientes": counted(1, 20, "id_cliente: #")}, ""},
		{"a code comes first", "codigo_cliente", data{"clientes": counted(1, 20, "codigo: #")}, ""},
		{"a code by another word", "cod_cliente", data{"clientes": counted(1, 20, "codigo: #")}, ""},
		{"code comes first", "code_client", data{"clients": few}, "code_client>clients=20/2"},
		{"a count that begins with code", "code_reviews", data{"reviews": few}, ""},
		{"the id of an order's state", "id_estado_pedido", data{"pedidos": few}, ""},
		{"the id of a customer's type", "id_tipo_cliente", data{"clientes": few}, ""},
		{
			"the types are there", "id_tipo_cliente", data{"clientes": all, "tipos_cliente": all},
			"id_tipo_cliente>tipos_cliente=22/0",
		},
		{"id before a long name", "id_order_item", data{"order_items": few}, "id_order_item>order_items=20/2"},
		{"a warehouse's natural key", "store_id", data{"dim_store": counted(1, 20, "store_id: #")}, ""},
		{"a fuller name", "order_item_id", data{"items": few, "order_items": counted(50, 60, "n: 1")}, ""},
		{"an id with many missing", "bookId", data{"books": counted(1, 12, "n: 1")}, "bookId>books=12/10"},
		{"another system's id", "goodreads_book_id", data{"books": counted(1, 12, "n: 1")}, ""},
		{"a bare name with many missing", "floor", data{"floors": counted(1, 12, "n: 1")}, ""},
		{"a file of tokens", "author", data{"users": counted(1, 20, "fields: {user: #}"), "auth": all}, ""},
	} {
		c.others["sales"] = lines(22, func(i int) string { return fmt.Sprintf("{%s: %d}", c.field, i+1) })
		r := c.others.audit(t, Options{})
		if got := referencesOf(r, "sales"); got != c.want || c.want == "" && brief(r) != "" {
			t.Errorf("%s: got %q and %q, want %q", c.name, got, brief(r), c.want)
		}
	}
}

func TestASampledTargetLeavesNoOtherToBlame(t *testing.T) {
	d := data{
		"users": counted(1, 20, "n: 1"), "authors": counted(1, 99, "n: 1"), "books": counted(1, 20, "authorId: #"),
	}
	if got := brief(d.audit(t, Options{Sample: 30})); got != "" {
		t.Errorf("got %s", got)
	}
}

func TestObjectIDsOfAnotherCollectionDoNotDangle(t *testing.T) {
	for _, field := range []string{"userId", "ownerId"} {
		d := data{
			"users": madeIDs(10, oid), "teams": madeIDs(10, func(i int) string { return oid(10 + i) }),
			"files": lines(20, func(i int) string { return fmt.Sprintf("{%s: %s}", field, oid(i)) }),
		}
		if got := brief(d.audit(t, Options{})); got != "" {
			t.Errorf("%s: got %s", field, got)
		}
	}
}

func TestAProfileIsNoStandInForItsUser(t *testing.T) {
	orders := lines(12, func(i int) string { return "{userId: " + oid(i) + "}" })
	d := data{"users": madeIDs(10, oid), "profiles": madeIDs(12, oid), "orders": orders}
	if got := referencesOf(d.audit(t, Options{}), "orders"); got != "userId>users=10/2" {
		t.Errorf("got %s", got)
	}
}

func TestValuesThatAreNoReferences(t *testing.T) {
	number := func(i int) string { return fmt.Sprint(i + 1) }
	piped := func(i int) string { return fmt.Sprintf(`"idp|%d"`, i) }
	for _, c := range []struct {
		id       func(int) string
		value    string
		dangling int
	}{
		{number, `-99`, 0}, {number, `NaN`, 0}, {number, `"0"`, 0}, {number, `"-1"`, 0}, {number, `"NULL"`, 0},
		{number, `"\\N"`, 0}, {number, `"1,2"`, 0}, {number, `"[]"`, 0}, {number, `99`, 1}, {number, `"100"`, 1},
		{number, `"1 2"`, 0}, {number, `"1:2"`, 0}, {number, `" 1"`, 1}, {piped, `"idp|1 idp|2"`, 0},
		{oid, `ObjectId("000000000000000000000000")`, 0}, {oid, `"system"`, 0}, {oid, `"undefined"`, 1},
		{oid, `"[object Object]"`, 1}, {oid, `UUID("00000000-0000-0000-0000-000000000000")`, 0}, {piped, piped(99), 1},
	} {
		posts := lines(10, func(i int) string { return "{userId: " + c.id(i) + "}" }) + "{userId: " + c.value + "}"
		got := referencesOf(data{"users": madeIDs(10, c.id), "posts": posts}.audit(t, Options{}), "posts")
		if want := fmt.Sprintf("userId>users=10/%d", c.dangling); got != want {
			t.Errorf("%s: got %q, want %q", c.value, got, want)
		}
	}
}
