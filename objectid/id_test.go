package objectid_test

import (
	"bytes"
	"errors"
	"go/build"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/dozen/dozen/objectid"
)

const digits = "5349b4ddd2781d08c09890f4"

var sample = objectid.ID{0x53, 0x49, 0xb4, 0xdd, 0xd2, 0x78, 0x1d, 0x08, 0xc0, 0x98, 0x90, 0xf4}

// randomIDs returns the same arbitrary ids in every run.
func randomIDs(n int) []objectid.ID {
	source := rand.NewChaCha8([32]byte{})
	ids := make([]objectid.ID, n)
	for i := range ids {
		_, _ = source.Read(ids[i][:]) // never fails
	}
	return ids
}

func TestTimeIsUnsigned(t *testing.T) {
	for seconds, want := range map[string]string{
		"00000000": "1970-01-01T00:00:00Z",
		"7fffffff": "2038-01-19T03:14:07Z",
		"80000000": "2038-01-19T03:14:08Z",
		"ffffffff": "2106-02-07T06:28:15Z",
	} {
		lowest := objectid.MustParse(seconds + "0000000000000000")
		got := lowest.Time()
		if got.Format(time.RFC3339) != want || got.Location() != time.UTC {
			t.Errorf("%v.Time() = %v, want %s", lowest, got, want)
		}
		late := got.Add(time.Second - 1).In(time.FixedZone("", -5*3600))
		if id, err := objectid.Min(late); id != lowest || err != nil {
			t.Errorf("Min(%v) = %v, %v", late, id, err)
		}
		if id, err := objectid.Max(late); id.String() != seconds+"ffffffffffffffff" || err != nil {
			t.Errorf("Max(%v) = %v, %v", late, id, err)
		}
		if id, err := objectid.NewAt(late); !id.Time().Equal(got) || err != nil {
			t.Errorf("NewAt(%v) = %v, %v", late, id, err)
		}
	}
}

func TestTimeOutOfRange(t *testing.T) {
	for name, f := range map[string]func(time.Time) (objectid.ID, error){
		"Min": objectid.Min, "Max": objectid.Max, "NewAt": objectid.NewAt,
	} {
		for _, at := range []time.Time{{}, time.Unix(0, -1), time.Unix(1<<32, 0), time.Unix(1<<33, 0)} {
			id, err := f(at)
			if !id.IsZero() || !errors.Is(err, objectid.ErrRange) ||
				!strings.Contains(err.Error(), at.Format(time.DateOnly)) {
				t.Errorf("%s(%v) = %v, %v", name, at, id, err)
			}
		}
	}
}

func TestCompareIsByteOrder(t *testing.T) {
	ids := append(randomIDs(20), objectid.ID{})
	for i := range len(objectid.ID{}) {
		var low, high objectid.ID
		low[i], high[i] = 0x01, 0x80
		ids = append(ids, low, high)
	}
	for _, a := range ids {
		for _, b := range ids {
			if got, want := a.Compare(b), bytes.Compare(a[:], b[:]); got != want {
				t.Errorf("%v.Compare(%v) = %d, want %d", a, b, got, want)
			}
		}
		if a.IsZero() != (a.String() == strings.Repeat("0", 24)) {
			t.Errorf("%v.IsZero() = %v", a, a.IsZero())
		}
	}
}

func TestAllocations(t *testing.T) {
	var id objectid.ID
	ids, buf, now := make([]objectid.ID, 100), make([]byte, 0, 24), time.Now()
	for name, f := range map[string]func(){
		"New":                func() { id = objectid.New() },
		"Fill":               func() { objectid.Fill(ids) },
		"NewAt":              func() { id, _ = objectid.NewAt(now) },
		"Min":                func() { id, _ = objectid.Min(now) },
		"Parse":              func() { id, _ = objectid.Parse(digits) },
		"AppendText":         func() { _, _ = id.AppendText(buf) },
		"AppendBinary":       func() { _, _ = id.AppendBinary(buf) },
		"UnmarshalText":      func() { _ = id.UnmarshalText([]byte(digits)) },
		"UnmarshalBinary":    func() { _ = id.UnmarshalBinary(sample[:]) },
		"UnmarshalBSONValue": func() { _ = id.UnmarshalBSONValue(0x07, sample[:]) },
		"UnmarshalJSON":      func() { _ = id.UnmarshalJSON([]byte(`"` + digits + `"`)) },
		"UnmarshalJSON $oid": func() { _ = id.UnmarshalJSON([]byte(`{ "$oid": "` + digits + `" }`)) },
		"UnmarshalJSON null": func() { _ = id.UnmarshalJSON([]byte(`null`)) },
	} {
		if n := testing.AllocsPerRun(100, f); n != 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	}
	if n := testing.AllocsPerRun(100, func() { keptString = id.String() }); n != 1 {
		t.Errorf("String allocates %v times, want once", n)
	}
}

func TestImportsOnlyTheStandardLibrary(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.Imports {
		if first, _, _ := strings.Cut(path, "/"); strings.Contains(first, ".") {
			t.Errorf("objectid imports %s", path)
		}
	}
}
