package mongoerr

// Metadata.
const (
	MetadataUnavailable Code = 40218
	MetaNotString       Code = 17307
	MetaUnknown         Code = 17308
	SortMetaIllegal     Code = 31138
)

// Text indexes.
const (
	LanguageOverrideNotString   Code = 17261
	LanguageOverrideUnsupported Code = 17262
	TextMatchNotFirst           Code = 17313
)

// Wildcard indexes.
const (
	WildcardRepeated           Code = 7246201
	WildcardOverlapsField      Code = 7246204
	WildcardIncludesField      Code = 7246208
	WildcardKeepsPartOfField   Code = 7246209
	WildcardKeepsField         Code = 7246210
	WildcardFieldIsArray       Code = 7246301
	WildcardProjectionComputes Code = 51271
)
