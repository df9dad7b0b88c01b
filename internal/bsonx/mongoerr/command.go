package mongoerr

// Messages and commands.
const (
	MessageTwoBodies         Code = 40430
	MessageDuplicateSequence Code = 40431
	MessageUnknownSection    Code = 40432
	MessageSequenceInBody    Code = 40433
	MessageMissingBody       Code = 40587
	SequenceNotSupported     Code = 40472
	MessageMissingDatabase   Code = 40571
	DropDatabaseNotOne       Code = 5255100
	DistinctTooLarge         Code = 17217
	APIVersionMissing        Code = 4886600
)

// Sessions.
const (
	CursorOutsideTransaction      Code = 50740
	CursorNotOfTransaction        Code = 50739
	CursorOfOtherTransaction      Code = 50742
	SystemCollectionInTransaction Code = 50791
)

// Indexes and sort keys.
const (
	HashedIndexOnArray   Code = 16766
	HashedIndexTwoFields Code = 31303
	HashedIndexUnique    Code = 16764
	TooManyKeyFields     Code = 13103
	AmbiguousArrayField  Code = 16746
)

// Filters.
const (
	FilterPathTooLong       Code = 5729100
	FilterRegexAfterOptions Code = 51074
	FilterOptionsAfterRegex Code = 51075
	InvalidRegex            Code = 51091
	InvalidRegexFlag        Code = 51108
	RegexLimitExceeded      Code = 51156
)

// Updates.
const (
	UpdateConstantsWithoutPipeline Code = 51198
	RenameTargetHasNUL             Code = 9867600
	UpdatePathTooLong              Code = 10396001
)
