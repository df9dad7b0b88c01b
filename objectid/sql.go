package objectid

import (
	"database/sql/driver"
	"fmt"
)

// Value makes database/sql write id as 24 hex digits, even the zero ID. To write
// twelve bytes use [Binary], and to write NULL use sql.Null[ID] or a nil *ID.
func (id ID) Value() (driver.Value, error) { return id.String(), nil }

// Scan reads a database/sql column that holds 24 hex digits or twelve bytes.
// It reads NULL as the zero ID. A string is never taken for raw bytes.
func (id *ID) Scan(src any) error {
	switch src := src.(type) {
	case nil:
		*id = ID{}
		return nil
	case string:
		return id.parse(readOnlyBytes(src))
	case []byte:
		switch len(src) {
		case rawLen:
			return id.UnmarshalBinary(src)
		case hexLen:
			return id.parse(src)
		}
		return refuse("scan", src, fmt.Sprintf("want 12 bytes or 24 hex digits, got %d bytes", len(src)))
	}
	return refuse("scan", fmt.Append(nil, src), fmt.Sprintf("want 12 bytes or 24 hex digits, got %T", src))
}

// Binary is an [ID] that database/sql writes as twelve bytes, for a BINARY(12),
// BLOB or bytea column. Pass Binary{ID: id} as an argument, or make it the type
// of a field: in every other way, such as Scan and JSON, it is its ID.
type Binary struct{ ID }

// Value returns b's twelve bytes.
func (b Binary) Value() (driver.Value, error) { return b.ID[:], nil }
