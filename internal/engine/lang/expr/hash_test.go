package expr

import (
	"fmt"
	"testing"
)

// The hashes are those that mongod gives.
func TestHashedIndexKey(t *testing.T) {
	for operand, want := range map[string]int64{
		`"a"`:                                 2780795045148116090,
		`1`:                                   5902408780260971510,
		`1.9`:                                 5902408780260971510,
		`-1.9`:                                1140205862565771219,
		`{"$numberDouble":"NaN"}`:             4854801880128277513,
		`1e300`:                               921523596458303250,
		`-1e300`:                              4532067210535695462,
		`{"$numberDecimal":"2.9"}`:            -1529429926180645992,
		`{"$numberDecimal":"1e40"}`:           921523596458303250,
		`{"$numberDecimal":"NaN"}`:            4854801880128277513,
		`null`:                                2338878944348059895,
		`true`:                                6405873908747105701,
		`[]`:                                  8849948234993459283,
		`{}`:                                  7980500913326740417,
		`[1,"a"]`:                             549558944930476852,
		`{"a":{"b":[2]}}`:                     8572953095927417851,
		`{"$oid":"507f1f77bcf86cd799439011"}`: -3048436677993134862,
		`{"$date":{"$numberLong":"5"}}`:       2834597487171300937,
		`{"$timestamp":{"t":1,"i":2}}`:        6130793394493442031,
		`{"$binary":{"base64":"YQ==","subType":"00"}}`:         4441847433287854947,
		`{"$regularExpression":{"pattern":"a","options":"i"}}`: -1736204118293582337,
		`{"$minKey":1}`:         7961148599568647290,
		`{"$maxKey":1}`:         5504842513779440750,
		`{"$code":"x"}`:         6541829121976638719,
		`{"$symbol":"a"}`:       2780795045148116090,
		`9223372036854775808.0`: 921523596458303250,
	} {
		spec := `{"$toHashedIndexKey":{"$literal":` + operand + `}}`
		wantValue(t, NewScope(nil), spec, fmt.Sprintf(`{"$numberLong":"%d"}`, want))
	}
	wantValue(t, NewScope(nil), `{"$toHashedIndexKey":[1]}`, `{"$numberLong":"2057342063119257436"}`)
	wantValue(t, NewScope(nil), `{"$toHashedIndexKey":"$missing"}`, `{"$numberLong":"2338878944348059895"}`)
}
