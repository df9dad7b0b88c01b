package mongoerr

// Metadata.
const (
	MetadataUnavailable Code = 40218
	MetaNotString       Code = 17307
	MetaUnknown         Code = 17308
	SortMetaIllegal     Code = 31138
)
