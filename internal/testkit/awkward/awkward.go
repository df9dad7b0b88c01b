// Package awkward supplies tests with the BSON values that break careless code.
package awkward

import (
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Doc parses Extended JSON that a test wrote, and panics if it is malformed.
func Doc(text string) rawbson.Doc {
	var raw bson.Raw
	if err := bson.UnmarshalExtJSON([]byte(text), false, &raw); err != nil {
		panic(fmt.Sprintf("parse %s: %v", text, err))
	}
	return rawbson.Doc(raw)
}

// Value is like [Doc], for a value of any type.
func Value(text string) rawbson.Value { return Doc(`{"v":` + text + `}`).Get("v") }

// Values returns values of every type, each as in [Texts].
func Values() []rawbson.Value {
	var values []rawbson.Value
	for _, text := range Texts() {
		values = append(values, Value(text))
	}
	return values
}

// Texts returns values of every type in Extended JSON.
func Texts() []string {
	all := strings.Fields(plain)
	for wrapper, numbers := range map[string]string{"Long": longs, "Double": doubles, "Decimal": decimals} {
		for n := range strings.FieldsSeq(numbers) {
			all = append(all, fmt.Sprintf(`{"$number%s":%q}`, wrapper, n))
		}
	}
	slices.Sort(all)
	return all
}

const (
	longs = `0 1 -1 2147483648 9007199254740992 9007199254740993 -9007199254740993
		9223372036854775807 -9223372036854775808`
	doubles = `0.0 -0.0 1.0 0.1 1.5 -2.5 9007199254740992 9223372036854775808 5e-324 1.7976931348623157e308
		NaN Infinity -Infinity`
	decimals = `0 -0 0E+100 1 1.00 0.1 1.5 -2.5 9007199254740993 9.007199254740993E+15 1E-6176 -1E-400 1E+400
		9.999999999999999999999999999999999E+6144 NaN Infinity -Infinity`
	plain = `0 1 -1 2 7 2147483647 -2147483648 null true false
		"" "a" "A" "ab" "a\u0000" "a\u0000b" "1" "é" "日本語" "$a" "5349b4ddd2781d08c09890f4" {"$symbol":"a"}
		{} {"a":1} {"a":1.0} {"a":null} {"b":1} {"a":1,"b":2} {"b":2,"a":1} {"a":{"b":1}} {"a":[1,2]} {"":1} {"0":1}
		[] [[]] [null] [1] [1,2] [2,1] [[1,2],3] ["a",1] [{"a":1},{"a":2}] [{"a":[1]},{"b":1}]
		{"$oid":"000000000000000000000000"} {"$oid":"5349b4ddd2781d08c09890f4"} {"$oid":"ffffffff0000000000000000"}
		{"$date":{"$numberLong":"0"}} {"$date":{"$numberLong":"-1"}} {"$date":{"$numberLong":"1397339357123"}}
		{"$timestamp":{"t":1,"i":2}} {"$timestamp":{"t":4294967295,"i":1}}
		{"$binary":{"base64":"","subType":"00"}} {"$binary":{"base64":"/w==","subType":"00"}}
		{"$binary":{"base64":"AAA=","subType":"80"}} {"$binary":{"base64":"ABEiM0RVZneImaq7zN3u/w==","subType":"04"}}
		{"$regularExpression":{"pattern":"^a","options":""}} {"$regularExpression":{"pattern":"^a","options":"i"}}
		{"$code":"f"} {"$code":"f","$scope":{"x":1}} {"$undefined":true} {"$minKey":1} {"$maxKey":1}
		{"$dbPointer":{"$ref":"d.c","$id":{"$oid":"5349b4ddd2781d08c09890f4"}}}`
)
