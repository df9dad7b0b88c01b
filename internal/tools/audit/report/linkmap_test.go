package report

import (
	"fmt"
	"strings"
	"testing"
)

func TestLinkMap(t *testing.T) {
	r := Report{Collections: []Collection{
		{Database: "shop", Name: "items", References: []Reference{{Field: "orderId", Target: "orders"}}},
		{Database: "shop", Name: "orders", References: []Reference{
			{Field: "by", Target: "profiles", TargetDatabase: "auth", Dangling: 2, WrongType: 1}}},
		{Database: "shop", Name: "logs"},
		{Database: "auth", Name: "avatars", Follows: "profiles"},
		{Database: "auth", Name: "profiles", Follows: "users"},
		{Database: "auth", Name: "prefs", Findings: []Finding{{Count: 5, Followed: "users"}}},
		{Database: "auth", Name: "users", Findings: []Finding{personal("email")}},
	}}
	m := r.linkMap()
	var got strings.Builder
	for _, tree := range m.Trees {
		fmt.Fprintf(&got, "%s, personal %v, %s\n", tree.Root.Name, tree.Root.Personal, tree.Root.Reach)
		for _, b := range tree.Branches() {
			for _, n := range b.Nodes {
				fmt.Fprintf(&got, "  %s: %s|%s|%s|%s\n", b.Label, n.Name, n.Place, n.Fault, n.Anchor)
			}
		}
	}
	const want = `auth.users, personal true, held in 5 collections of 2 databases
  share the id: avatars|_id||c3
  share the id: profiles|_id||c4
  no longer share it: prefs|_id|5 detached|c5
  broken references: shop.orders|by → auth.profiles|3 broken|c1
shop.orders, personal false, held in 2 collections
  refer to it: items|orderId||c0
`
	if got.String() != want || len(m.Unlinked) != 1 || m.Unlinked[0].Name != "shop.logs" {
		t.Errorf("got\n%s%+v", got.String(), m.Unlinked)
	}
}

func TestOnlySoundTreesAreFolded(t *testing.T) {
	var r Report
	for i := range int64(40) {
		reference := Reference{Target: fmt.Sprint("target", i), Dangling: i % 2}
		r.Collections = append(r.Collections, Collection{Name: fmt.Sprint(i), References: []Reference{reference}})
	}
	if m := r.linkMap(); len(m.Trees) != 20 || len(m.Folded) != 20 || len(m.Trees[19].Broken) != 1 {
		t.Errorf("%d shown and %d folded", len(m.Trees), len(m.Folded))
	}
}

func TestALongBranchIsFoldedAndKeepsItsNames(t *testing.T) {
	var r Report
	for i := range mostNodes + 5 {
		c := Collection{Name: fmt.Sprint("_a.b_", i), References: []Reference{{Target: "users"}}}
		r.Collections = append(r.Collections, c)
	}
	var out strings.Builder
	if err := r.WriteHTML(&out); err != nil {
		t.Fatal(err)
	}
	_, folded, _ := strings.Cut(out.String(), "<summary>5 more</summary>")
	if strings.Count(folded, "<b>_a.<wbr>b_<wbr>8") != 5 {
		t.Errorf("got %s", folded)
	}
}
