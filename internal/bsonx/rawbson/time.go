package rawbson

import "github.com/dozen/dozen/objectid"

// AsMillis returns the time of a date, a timestamp or an ObjectId, in milliseconds since 1970.
func (v Value) AsMillis() (millis int64, ok bool) {
	switch v.Type {
	case TypeDate:
		return v.Int64(), true
	case TypeTimestamp:
		seconds, _ := v.Timestamp()
		return int64(seconds) * 1000, true
	case TypeObjectID:
		// The seconds are unsigned, as the ObjectId specification has them.
		// mongod reads them as signed, and dates an id from after 2038 before 1970.
		return objectid.ID(v.ObjectID()).Time().UnixMilli(), true
	}
	return 0, false
}
