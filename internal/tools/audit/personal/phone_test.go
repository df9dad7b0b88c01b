package personal

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"
)

var update = flag.Bool("update", false, "rewrite data/phones.tsv from the phonenumbers library")

func TestPlansAreTheLibrarys(t *testing.T) {
	collection, err := phonenumbers.MetadataCollection()
	if err != nil {
		t.Fatal(err)
	}
	var main, others strings.Builder // A calling code's main region comes first.
	for _, m := range collection.GetMetadata() {
		if m.GetId() == "001" { // satellites and freephone
			continue
		}
		out := &others
		if phonenumbers.GetRegionCodeForCountryCode(int(m.GetCountryCode())) == m.GetId() {
			out = &main
		}
		fmt.Fprintf(out, "%s\t%d\t%s\t%s\t%s\n", m.GetId(), m.GetCountryCode(), m.GetNationalPrefix(),
			m.GetMobile().GetNationalNumberPattern(), m.GetFixedLine().GetNationalNumberPattern())
	}
	want := main.String() + others.String()
	if *update {
		if err := os.WriteFile("data/phones.tsv", []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if strings.ReplaceAll(numberingPlans, "\r\n", "\n") != want {
		t.Error("data/phones.tsv is stale; run this test with -update")
	}
}

func TestEveryRegionsExampleIsANumber(t *testing.T) {
	for _, region := range slices.Sorted(maps.Keys(phonenumbers.GetSupportedRegions())) {
		example := phonenumbers.GetExampleNumber(region)
		if number := phonenumbers.Format(example, phonenumbers.E164); !isInternational(number[1:], plan.issues) {
			t.Errorf("%s: %s is not taken for a number", region, number)
		}
	}
}
