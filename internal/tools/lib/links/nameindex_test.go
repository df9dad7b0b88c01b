package links

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestNameIndexAgreesWithNamingOf(t *testing.T) {
	collections := strings.Fields("users people staff user_settings profiles order_items orders categories shelves " +
		"customers lists coupon_codes external_accounts img.files img.chunks nodes departments 2024")
	paths := strings.Fields("_id _id.user user userIDs userid createdBy person item orderItemId category.id shelf_id " +
		"cust_id dept list._id couponCode externalAccountId files_id parent reportsTo qty categories.* a.b.order")
	index := NewNameIndex(collections)
	for _, from := range collections {
		for _, path := range paths {
			want := slices.DeleteFunc(slices.Sorted(slices.Values(collections)), func(to string) bool {
				return NamingOf(from, path, to) == Unnamed
			})
			if got := index.Named(from, path); !slices.Equal(got, want) {
				t.Errorf("%s.%s: got %q, want %q", from, path, got, want)
			}
		}
	}
}

func TestNameIndexPrefersNeighbours(t *testing.T) {
	var collections []string
	for tenant := range 100 {
		collections = append(collections, fmt.Sprintf("t%d_users", tenant))
	}
	got := NewNameIndex(collections).Named("t57_orders", "userId")
	if len(got) > 16 || !slices.Contains(got, "t57_users") {
		t.Errorf("got %q", got)
	}
}
