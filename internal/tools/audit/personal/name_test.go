package personal

import (
	"fmt"
	"strings"
	"testing"
)

// These are cases of which public data has many.
func TestShortColumns(t *testing.T) {
	const births = "1984-07-03 1987-01-21 1990-06-02 1991-11-30 1993-02-14 1986-09-09"
	for _, c := range []struct{ collection, ids, rest, want string }{
		{"customers", "Emma Lisa Maria Dmytro Noah Oluwaseun", "", "name"},
		{"exports", "Johnson Anderson Garcia Meyer Silva Brown", "", "name"},
		{"cities", "Jackson Austin Lincoln Madison Eugene Irving", "", ""},
		{"tags", "red urgent draft rose summer archive", "", ""},
		{"users", "trogersxy lmillerdv michaelw valenciajennifer sgarciaq emmac", "", "name"},
		{"customers", "555-0102 555-0106 555-0110 555-0190 555-0133", "", "phone"},
		{"parts", "555-0102 555-0106 555-0110 555-0190 555-0133", "", ""},
		{"employees", births, "", "birth-date"},
		{"employees", births, `, "birthDate": "1960-01-01"`, ""},
		{"patients", "11/07/2022 11/22/2022 12/10/2022 12/11/2022 12/19/2022", "", ""},
		{"users", "mellowfield99 urbananchor93 forestyard tidyharvest6x quietriver", "", "name"},
		{"tenants", "mellowfield urbananchor forestyard tidyharvest quietriver", "", ""},
		{"users", "user1 user2 user3 user4 user5 user6", "", ""},
		{"leads", "Skitral", `, "email": "eskitral1@example.com"`, "name"},
		{"logins", "zorblax77", `, "username": "zorblax77"`, "name"},
	} {
		var docs []string
		for id := range strings.FieldsSeq(c.ids) {
			docs = append(docs, fmt.Sprintf(`{"_id": %q%s}`, id, c.rest))
		}
		if got := strings.Join(verdictOn(t, c.collection, docs...).Kinds.Names(), ","); got != c.want {
			t.Errorf("%s with %s: got %q, want %q", c.collection, docs[0], got, c.want)
		}
	}
}
