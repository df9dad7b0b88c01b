package calendar

import (
	"math/rand/v2"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

func TestZoneNamesReachNoOtherFiles(t *testing.T) {
	for _, name := range []string{
		"", "Local", "localtime", "posixrules", "zone.tab", "/etc/localtime", "../UTC", "Europe//Paris",
		"Europe/./Paris", "Europe",
	} {
		if _, err := LoadZone(name); !mongoerr.Is(err, mongoerr.UnknownTimeZone) {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestInstantsSurviveTextAndParts(t *testing.T) {
	const format = "%G-W%V-%u %H:%M:%S.%L %z"
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"UTC", "-03:30", "America/New_York", "Australia/Lord_Howe"} {
		z, err := LoadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		for range 500 {
			millis := random.Int64N(4e12)
			text, err := z.Format(millis, format)
			if err != nil {
				t.Fatal(err)
			}
			scanned, scanErr := UTC().Scan(string(text), format)
			parsed, parseErr := UTC().Parse(string(text))
			if scanned != millis || parsed != millis {
				t.Errorf("%d is %s, scanned as %d (%v) and parsed as %d (%v)",
					millis, text, scanned, scanErr, parsed, parseErr)
			}
			// An hour that the clocks repeat gives another instant, with the same parts.
			if parts := z.PartsAt(millis, millis%2 == 0); z.PartsAt(z.Join(parts), parts.ISO) != parts {
				t.Errorf("%s: %+v joins to %d, not %d", name, parts, z.Join(parts), millis)
			}
		}
	}
}

// mongod reads these, by accident of the library that it parses dates with.
func TestRelativeDatesAreRefused(t *testing.T) {
	for _, text := range []string{"2020-03-04 noon", "2020-03-04 +1 day", "2020-03-04 next monday"} {
		if _, err := UTC().Parse(text); !mongoerr.Is(err, mongoerr.ConversionFailure) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("2020-03-04T05:06:07.123+05:30", "%Y-%m-%dT%H:%M:%S.%L%z")
	f.Add("Wed, 4th March 2020 5:06 pm EST", "%d %B %Y")
	f.Add("2020-W10-3 +90", "%G-W%V-%u %Z")
	f.Add("@1583298367.5", "%Y %j %%")
	f.Fuzz(func(t *testing.T, text, format string) {
		if _, err := UTC().Parse(text); err != nil && !mongoerr.Is(err, mongoerr.ConversionFailure) {
			t.Errorf("Parse: %v", err)
		}
		if CheckScanFormat(format) != nil {
			return
		}
		if _, err := UTC().Scan(text, format); err != nil && !mongoerr.Is(err, mongoerr.ConversionFailure) {
			t.Errorf("Scan: %v", err)
		}
	})
}
