package bucket

import "github.com/dozen/dozen/internal/bsonx/rawbson"

// IsUnportableIndex reports whether an index, as it is listed, is the automatic one of a time series with the
// given options, and has a collation. A dump should leave it out. Any server makes it anew with the series, but
// MongoDB 7.0 does so without the collation, and would then refuse the dump's.
func IsUnportableIndex(options, index rawbson.Doc) bool {
	series, collation := options.Get("timeseries"), options.Get("collation")
	if series.Type != rawbson.TypeDocument || collation.Missing() {
		return false
	}
	meta, time := series.Doc().Get("metaField").TextOrEmpty(), series.Doc().Get("timeField").TextOrEmpty()
	var key rawbson.Builder
	key.Int32(meta, 1)
	key.Int32(time, 1)
	const fields = 4 // those below, and the version
	return index.Len() == fields && index.Get("name").TextOrEmpty() == meta+"_1_"+time+"_1" &&
		index.Get("key").Identical(rawbson.Document(key.Doc())) && index.Get("collation").Identical(collation)
}
