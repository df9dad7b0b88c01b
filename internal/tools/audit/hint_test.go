package audit

import (
	"fmt"
	"testing"
)

func TestHintsAreFollowedOnlyWhereEveryValueMatches(t *testing.T) {
	number := func(i int) string { return fmt.Sprint(i + 1) }
	code := func(i int) string { return fmt.Sprintf(`"K%03d"`, i) }
	for _, c := range []struct {
		field, target string
		id            func(int) string
		isFollowed    bool
	}{
		{"order_id", "orders_clean", number, true},
		{"promo_id", "promotions", number, true},
		{"id_material", "materiales_limpio", number, true},
		{"team_name", "teams", code, true},
		{"franchID", "clubs", code, true},
		{"shop_id", "shopping_carts", number, false},
		{"order_type_id", "orders", number, false},
		{"order_total", "orders", number, false},
		{"franchID", "clubs", number, false},
		{"label", "clubs", code, false},
	} {
		// The one value that dangles is too rare to be sampled.
		rows := lines(2000, func(i int) string { return fmt.Sprintf("{%s: %s}", c.field, c.id(i%20)) })
		d, want := data{c.target: madeIDs(20, c.id), "sales": rows}, ""
		if c.isFollowed {
			want = c.field + ">" + c.target + "=2000/0"
		}
		if got := referencesOf(d.audit(t, Options{Reveal: true}), "sales"); got != want {
			t.Errorf("%s to %s: got %q, want %q", c.field, c.target, got, want)
		}
		d["sales"] += fmt.Sprintf("{%s: %s}", c.field, c.id(99))
		if got := referencesOf(d.audit(t, Options{}), "sales"); got != "" {
			t.Errorf("%s to %s, with a value that is no id: got %q", c.field, c.target, got)
		}
	}
}

func TestTheCloserNameWinsATie(t *testing.T) {
	small, large := counted(1, 30, "n: 1"), counted(1, 60, "n: 1")
	for field, c := range map[string]struct{ closer, other string }{
		"reason_category_id": {"reason_categories", "categories"},
		"status_id":          {"sale_statuses", "ticket_statuses"},
		"employee_id":        {"raw_employees", "raw_customers"},
	} {
		d := data{c.closer: small, c.other: large, "sales": counted(1, 20, field+": #")}
		if got := referencesOf(d.audit(t, Options{Reveal: true}), "sales"); got != field+">"+c.closer+"=20/0" {
			t.Errorf("got %q", got)
		}
	}
}
