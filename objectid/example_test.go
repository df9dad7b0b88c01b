package objectid_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/dozen/dozen/objectid"
)

func Example() {
	first, second := objectid.New(), objectid.New()
	fmt.Println(len(first.String()), first.Compare(second))

	id, err := objectid.Parse("5349B4DDD2781D08C09890F4")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(id, id.Time())
	// Output:
	// 24 -1
	// 5349b4ddd2781d08c09890f4 2014-04-12 21:49:17 +0000 UTC
}

func ExampleFill() {
	ids := make([]objectid.ID, 1000)
	objectid.Fill(ids)
	fmt.Println(slices.IsSortedFunc(ids, objectid.ID.Compare), len(slices.Compact(ids)))
	// Output: true 1000
}

func ExampleNewAt() {
	id, err := objectid.NewAt(time.Date(2019, 10, 27, 14, 5, 59, 0, time.UTC))
	fmt.Println(id.Time(), err)

	_, err = objectid.NewAt(time.Date(1969, 7, 20, 20, 17, 0, 0, time.UTC))
	fmt.Println(errors.Is(err, objectid.ErrRange))
	// Output:
	// 2019-10-27 14:05:59 +0000 UTC <nil>
	// true
}

func ExampleParse_error() {
	_, err := objectid.Parse("ann@test.org")
	fmt.Println(err)
	fmt.Println(errors.Is(err, objectid.ErrSyntax))
	// Output:
	// objectid: parse "ann@test.org": want 24 hex digits, got "n" at position 2
	// true
}

// The ids made on one day are those from Min of its start up to Min of the next day's.
func ExampleMin() {
	day := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	from, err := objectid.Min(day)
	if err != nil {
		log.Fatal(err)
	}
	to, err := objectid.Min(day.AddDate(0, 0, 1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(from, "<= _id <", to)
	// Output: 659200800000000000000000 <= _id < 659352000000000000000000
}

func ExampleID_UnmarshalJSON() {
	var book struct {
		ID     objectid.ID `json:"id"`
		Author objectid.ID `json:"author,omitzero"`
	}
	if err := json.Unmarshal([]byte(`{"id": {"$oid": "5349b4ddd2781d08c09890f4"}, "author": ""}`), &book); err != nil {
		log.Fatal(err)
	}
	out, err := json.Marshal(book)
	fmt.Println(string(out), err)
	// Output: {"id":"5349b4ddd2781d08c09890f4"} <nil>
}

func ExampleID_UnmarshalText_flag() {
	var after objectid.ID
	flags := flag.NewFlagSet("report", flag.ContinueOnError)
	flags.TextVar(&after, "after", objectid.ID{}, "start after this `id`")
	err := flags.Parse([]string{"-after", "5349b4ddd2781d08c09890f4"})
	fmt.Println(after, err)
	// Output: 5349b4ddd2781d08c09890f4 <nil>
}

// Fixed entropy and a fixed clock give the same ids in every run. These show the
// counter carrying into the random value.
func ExampleGenerator() {
	clock := func() time.Time { return time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC) }
	entropy := bytes.NewReader([]byte{0xaa, 0xbb, 0xcc, 0xdd, 0x00, 0xff, 0xff, 0xfe})
	g, err := objectid.NewGenerator(clock, entropy)
	if err != nil {
		log.Fatal(err)
	}
	for range 3 {
		fmt.Println(g.New())
	}
	// Output:
	// 65920080aabbccdd00fffffe
	// 65920080aabbccdd00ffffff
	// 65920080aabbccdd01000000
}

func ExampleDecode() {
	p := objectid.Decode(objectid.MustParse("5349b4ddd2781d08c09890f4"))
	fmt.Printf("current: random %x, counter %d\n", p.Random, p.Counter)
	fmt.Printf("legacy: machine %x, process %d, counter %d\n", p.Machine, p.Process, p.Counter)
	// Output:
	// current: random d2781d08c0, counter 9998580
	// legacy: machine d2781d, process 2240, counter 9998580
}
