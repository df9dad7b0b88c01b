//go:build peers

// Package sqltest tests ids in SQLite. It stands apart from objectid's other tests
// because SQLite is slow to compile.
package sqltest

import (
	"database/sql"
	"errors"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/dozen/dozen/objectid"
)

const digits = "5349b4ddd2781d08c09890f4"

var sample, earlier = objectid.MustParse(digits), objectid.ID{1}

func open(t *testing.T) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		t.Fatal(err)
	}
	db.SetMaxOpenConns(1) // each connection has a memory of its own
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return db
}

func TestPeerSQLiteRoundTrip(t *testing.T) {
	db := open(t)
	if _, err := db.Exec(`create table t (id)`); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		value  any
		stored string
		want   objectid.ID
	}{
		{sample, "'" + digits + "'", sample},
		{&sample, "'" + digits + "'", sample},
		{objectid.ID{}, "'000000000000000000000000'", objectid.ID{}},
		{objectid.Binary{ID: sample}, "x'" + digits + "'", sample},
		{sql.Null[objectid.ID]{V: sample, Valid: true}, "'" + digits + "'", sample},
		{sql.Null[objectid.ID]{}, "null", objectid.ID{}},
		{(*objectid.ID)(nil), "null", objectid.ID{}},
		{[]byte(digits), "cast('" + digits + "' as blob)", sample},
	} {
		if _, err := db.Exec(`delete from t; insert into t values (?)`, c.value); err != nil {
			t.Fatal(err)
		}
		id, binary := earlier, objectid.Binary{ID: earlier}
		var nullable sql.Null[objectid.ID]
		var stored string
		err := db.QueryRow(`select id, id, id, lower(quote(id)) from t where id is `+c.stored).
			Scan(&id, &binary, &nullable, &stored)
		if err != nil || id != c.want || binary.ID != c.want || nullable.V != c.want ||
			nullable.Valid != (stored != "null") {
			t.Errorf("%#v should be stored as %s, and came back as %v, %v, %v; %v",
				c.value, c.stored, id, binary, nullable, err)
		}
	}
}

func TestPeerSQLiteScanRefuses(t *testing.T) {
	db := open(t)
	for _, value := range []string{`'ann@test.org'`, `''`, `123456789012`, `x'0102'`} {
		id := earlier
		if err := db.QueryRow(`select ` + value).Scan(&id); !errors.Is(err, objectid.ErrSyntax) || id != earlier {
			t.Errorf("%s gave %v, %v", value, id, err)
		}
	}
}
