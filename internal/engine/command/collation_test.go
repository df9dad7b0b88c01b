package command_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dozen/dozen/dozentest"
)

func TestIndexServesStringsOnlyUnderItsCollation(t *testing.T) {
	const caseless, simple = `{"locale":"en","strength":2}`, `{"locale":"simple"}`
	db := dozentest.New(t)
	do(t, db, `{"create":"c","collation":`+caseless+`}`)
	do(t, db, `{"createIndexes":"c","indexes":[{"key":{"a":1,"b":1},"name":"i"}]}`)
	for _, test := range []struct{ find, collation, want, without string }{
		{`"filter":{"a":"X"}`, `{}`, "[CollationKey(0x570105), CollationKey(0x570105)]", "COLLSCAN"},
		{`"filter":{"a":"X"}`, simple, "COLLSCAN", "IXSCAN"},
		{`"filter":{"a":1}`, simple, "IXSCAN", "COLLSCAN"},
		{`"sort":{"a":1}`, caseless, "IXSCAN", "SORT"},
		{`"sort":{"a":1}`, simple, "SORT", "IXSCAN"},
		{`"filter":{"a":{"$gt":1}},"sort":{"a":1}`, simple, "IXSCAN", "SORT"},
		{`"filter":{"a":1},"sort":{"b":1}`, simple, "SORT", "COLLSCAN"},
		{`"filter":{"_id":"X"}`, `{}`, "IDHACK", "COLLSCAN"},
		{`"filter":{"_id":"X"}`, simple, "COLLSCAN", "IDHACK"},
	} {
		reply := do(t, db, fmt.Sprintf(`{"explain":{"find":"c",%s,"collation":%s}}`, test.find, test.collation))
		plan := reply.Get("queryPlanner").Doc().Get("winningPlan").String()
		if !strings.Contains(plan, test.want) || strings.Contains(plan, test.without) {
			t.Errorf("%+v: got %s", test, plan)
		}
	}
}

func TestSymbolsAreCollatedAsStrings(t *testing.T) {
	db := dozentest.New(t)
	do(t, db, `{"create":"c","collation":{"locale":"en","strength":2}}`)
	do(t, db, `{"insert":"c","documents":[{"_id":{"$symbol":"Ann"}}]}`)
	if reply := do(t, db, `{"count":"c","query":{"_id":"ann"}}`); reply.Get("n").Int32() != 1 {
		t.Errorf("got %s", reply)
	}
}
