package objectid_test

import (
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/dozen/dozen/objectid"
)

func TestValue(t *testing.T) {
	for valuer, want := range map[driver.Valuer]driver.Value{
		sample:                      "5349b4ddd2781d08c09890f4",
		objectid.ID{}:               "000000000000000000000000",
		objectid.Binary{ID: sample}: sample[:],
	} {
		if got, err := valuer.Value(); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%#v gave %#v, %v; want %#v", valuer, got, err, want)
		}
	}
}

func TestScan(t *testing.T) {
	before := objectid.ID{1}
	for _, c := range []struct {
		src  any
		want objectid.ID
		err  error
	}{
		{"5349B4DDD2781D08C09890F4", sample, nil},
		{[]byte("5349b4ddd2781d08c09890f4"), sample, nil},
		{sample[:], sample, nil},
		{nil, objectid.ID{}, nil},
		{"ann@test.org", before, objectid.ErrSyntax},
		{"", before, objectid.ErrSyntax},
		{[]byte{1, 2}, before, objectid.ErrSyntax},
		{int64(123456789012), before, objectid.ErrSyntax},
	} {
		id := before
		if err := id.Scan(c.src); !errors.Is(err, c.err) || id != c.want {
			t.Errorf("%#v gave %v, %v; want %v, %v", c.src, id, err, c.want, c.err)
		}
	}
}

// A struct that maps a row is often printed and sent as JSON too.
func TestBinaryIsOtherwiseAnID(t *testing.T) {
	var b objectid.Binary
	if err := b.Scan(sample[:]); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(b); got != sample.String() {
		t.Errorf("printed as %s", got)
	}
	if got, err := json.Marshal(b); err != nil || string(got) != `"`+sample.String()+`"` {
		t.Errorf("JSON is %s, %v", got, err)
	}
}
