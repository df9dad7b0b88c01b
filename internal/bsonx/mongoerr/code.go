package mongoerr

import "strconv"

// A Code is one of MongoDB's error codes. The codes in this file are those that
// mongod names. The names of all others are ours, and clients never see them.
type Code int32

// The codes that mongod names.
const (
	InternalError                            Code = 1
	BadValue                                 Code = 2
	NoSuchKey                                Code = 4
	GraphContainsCycle                       Code = 5
	FailedToParse                            Code = 9
	Unauthorized                             Code = 13
	TypeMismatch                             Code = 14
	Overflow                                 Code = 15
	InvalidLength                            Code = 16
	ProtocolError                            Code = 17
	AuthenticationFailed                     Code = 18
	IllegalOperation                         Code = 20
	InvalidBSON                              Code = 22
	AlreadyInitialized                       Code = 23
	NamespaceNotFound                        Code = 26
	IndexNotFound                            Code = 27
	PathNotViable                            Code = 28
	CannotBackfillArray                      Code = 34
	ConflictingUpdateOperators               Code = 40
	CursorNotFound                           Code = 43
	NoMatchingDocument                       Code = 47
	NamespaceExists                          Code = 48
	MaxTimeMSExpired                         Code = 50
	DollarPrefixedFieldName                  Code = 52
	InvalidIDField                           Code = 53
	NotSingleValueField                      Code = 54
	InvalidDBRef                             Code = 55
	EmptyFieldName                           Code = 56
	CommandNotFound                          Code = 59
	ImmutableField                           Code = 66
	CannotCreateIndex                        Code = 67
	IndexAlreadyExists                       Code = 68
	InvalidOptions                           Code = 72
	InvalidNamespace                         Code = 73
	NoReplicationEnabled                     Code = 76
	UnknownReplWriteConcern                  Code = 79
	IndexOptionsConflict                     Code = 85
	IndexKeySpecsConflict                    Code = 86
	ShutdownInProgress                       Code = 91
	OperationFailed                          Code = 96
	UnsatisfiableWriteConcern                Code = 100
	NotExactValueField                       Code = 111
	WriteConflict                            Code = 112
	CommandNotSupported                      Code = 115
	ConflictingOperationInProgress           Code = 117
	DocumentValidationFailure                Code = 121
	NotAReplicaSet                           Code = 123
	CommandFailed                            Code = 125
	CappedPositionLost                       Code = 136
	CursorInUse                              Code = 143
	ExceededMemoryLimit                      Code = 146
	DurationOverflow                         Code = 159
	IncompatibleCollationVersion             Code = 161
	ViewDepthLimitExceeded                   Code = 165
	CommandNotSupportedOnView                Code = 166
	OptionNotSupportedOnView                 Code = 167
	InvalidPipelineOperator                  Code = 168
	CannotIndexParallelArrays                Code = 171
	QueryPlanKilled                          Code = 175
	AmbiguousIndexKeyPattern                 Code = 181
	ViewPipelineMaxSizeExceeded              Code = 195
	InvalidIndexSpecificationOption          Code = 197
	CannotBuildIndexKeys                     Code = 201
	IncompleteTransactionHistory             Code = 217
	QueryFeatureNotAllowed                   Code = 224
	TransactionTooOld                        Code = 225
	MaxSubPipelineDepthExceeded              Code = 232
	CursorKilled                             Code = 237
	NotImplemented                           Code = 238
	SnapshotTooOld                           Code = 239
	ConversionFailure                        Code = 241
	SnapshotUnavailable                      Code = 246
	NoSuchTransaction                        Code = 251
	TransactionCommitted                     Code = 256
	InvalidResumeToken                       Code = 260
	TooManyLogicalSessions                   Code = 261
	OperationNotSupportedInTransaction       Code = 263
	UnsatisfiableCommitQuorum                Code = 278
	ChangeStreamFatalError                   Code = 280
	ChangeStreamHistoryLost                  Code = 286
	NoQueryExecutionPlans                    Code = 291
	QueryExceededMemoryLimitNoDiskUseAllowed Code = 292
	APIVersionError                          Code = 322
	APIStrictError                           Code = 323
	MechanismUnavailable                     Code = 334
	APIMismatchError                         Code = 347
	UnsupportedOpQueryCommand                Code = 352
	CannotConvertIndexToUnique               Code = 359
	TransactionTooLargeForCache              Code = 388
	BSONObjectTooLarge                       Code = 10334
	DuplicateKey                             Code = 11000
	InterruptedAtShutdown                    Code = 11600
	Interrupted                              Code = 11601
	MergeStageNoMatchingDocument             Code = 13113
	DatabaseDifferCase                       Code = 13297
	OutOfDiskSpace                           Code = 14031
	KeyTooLong                               Code = 17280
	IDLDuplicateField                        Code = 40413
	IDLFailedToParse                         Code = 40414
	IDLUnknownField                          Code = 40415
	NotARetryableWriteCommand                Code = 50768
)

// String returns the codeName that goes with the code in a reply.
func (c Code) String() string {
	for _, known := range names {
		if known.code == c {
			return known.name
		}
	}
	return "Location" + strconv.Itoa(int(c))
}

var names = [...]struct {
	code Code
	name string
}{
	{InternalError, "InternalError"},
	{BadValue, "BadValue"},
	{NoSuchKey, "NoSuchKey"},
	{GraphContainsCycle, "GraphContainsCycle"},
	{FailedToParse, "FailedToParse"},
	{Unauthorized, "Unauthorized"},
	{TypeMismatch, "TypeMismatch"},
	{Overflow, "Overflow"},
	{InvalidLength, "InvalidLength"},
	{ProtocolError, "ProtocolError"},
	{AuthenticationFailed, "AuthenticationFailed"},
	{IllegalOperation, "IllegalOperation"},
	{InvalidBSON, "InvalidBSON"},
	{AlreadyInitialized, "AlreadyInitialized"},
	{NamespaceNotFound, "NamespaceNotFound"},
	{IndexNotFound, "IndexNotFound"},
	{PathNotViable, "PathNotViable"},
	{CannotBackfillArray, "CannotBackfillArray"},
	{ConflictingUpdateOperators, "ConflictingUpdateOperators"},
	{CursorNotFound, "CursorNotFound"},
	{NoMatchingDocument, "NoMatchingDocument"},
	{NamespaceExists, "NamespaceExists"},
	{MaxTimeMSExpired, "MaxTimeMSExpired"},
	{DollarPrefixedFieldName, "DollarPrefixedFieldName"},
	{InvalidIDField, "InvalidIdField"},
	{NotSingleValueField, "NotSingleValueField"},
	{InvalidDBRef, "InvalidDBRef"},
	{EmptyFieldName, "EmptyFieldName"},
	{CommandNotFound, "CommandNotFound"},
	{ImmutableField, "ImmutableField"},
	{CannotCreateIndex, "CannotCreateIndex"},
	{IndexAlreadyExists, "IndexAlreadyExists"},
	{InvalidOptions, "InvalidOptions"},
	{InvalidNamespace, "InvalidNamespace"},
	{NoReplicationEnabled, "NoReplicationEnabled"},
	{UnknownReplWriteConcern, "UnknownReplWriteConcern"},
	{IndexOptionsConflict, "IndexOptionsConflict"},
	{IndexKeySpecsConflict, "IndexKeySpecsConflict"},
	{ShutdownInProgress, "ShutdownInProgress"},
	{OperationFailed, "OperationFailed"},
	{UnsatisfiableWriteConcern, "UnsatisfiableWriteConcern"},
	{NotExactValueField, "NotExactValueField"},
	{WriteConflict, "WriteConflict"},
	{CommandNotSupported, "CommandNotSupported"},
	{ConflictingOperationInProgress, "ConflictingOperationInProgress"},
	{DocumentValidationFailure, "DocumentValidationFailure"},
	{NotAReplicaSet, "NotAReplicaSet"},
	{CommandFailed, "CommandFailed"},
	{CappedPositionLost, "CappedPositionLost"},
	{CursorInUse, "CursorInUse"},
	{ExceededMemoryLimit, "ExceededMemoryLimit"},
	{DurationOverflow, "DurationOverflow"},
	{CommandNotSupportedOnView, "CommandNotSupportedOnView"},
	{IncompatibleCollationVersion, "IncompatibleCollationVersion"},
	{ViewDepthLimitExceeded, "ViewDepthLimitExceeded"},
	{OptionNotSupportedOnView, "OptionNotSupportedOnView"},
	{InvalidPipelineOperator, "InvalidPipelineOperator"},
	{CannotIndexParallelArrays, "CannotIndexParallelArrays"},
	{QueryPlanKilled, "QueryPlanKilled"},
	{AmbiguousIndexKeyPattern, "AmbiguousIndexKeyPattern"},
	{ViewPipelineMaxSizeExceeded, "ViewPipelineMaxSizeExceeded"},
	{InvalidIndexSpecificationOption, "InvalidIndexSpecificationOption"},
	{CannotBuildIndexKeys, "CannotBuildIndexKeys"},
	{IncompleteTransactionHistory, "IncompleteTransactionHistory"},
	{QueryFeatureNotAllowed, "QueryFeatureNotAllowed"},
	{TransactionTooOld, "TransactionTooOld"},
	{MaxSubPipelineDepthExceeded, "MaxSubPipelineDepthExceeded"},
	{CursorKilled, "CursorKilled"},
	{NotImplemented, "NotImplemented"},
	{SnapshotTooOld, "SnapshotTooOld"},
	{ConversionFailure, "ConversionFailure"},
	{SnapshotUnavailable, "SnapshotUnavailable"},
	{NoSuchTransaction, "NoSuchTransaction"},
	{TransactionCommitted, "TransactionCommitted"},
	{InvalidResumeToken, "InvalidResumeToken"},
	{TooManyLogicalSessions, "TooManyLogicalSessions"},
	{OperationNotSupportedInTransaction, "OperationNotSupportedInTransaction"},
	{UnsatisfiableCommitQuorum, "UnsatisfiableCommitQuorum"},
	{ChangeStreamFatalError, "ChangeStreamFatalError"},
	{ChangeStreamHistoryLost, "ChangeStreamHistoryLost"},
	{NoQueryExecutionPlans, "NoQueryExecutionPlans"},
	{QueryExceededMemoryLimitNoDiskUseAllowed, "QueryExceededMemoryLimitNoDiskUseAllowed"},
	{APIVersionError, "APIVersionError"},
	{APIStrictError, "APIStrictError"},
	{MechanismUnavailable, "MechanismUnavailable"},
	{APIMismatchError, "APIMismatchError"},
	{UnsupportedOpQueryCommand, "UnsupportedOpQueryCommand"},
	{CannotConvertIndexToUnique, "CannotConvertIndexToUnique"},
	{TransactionTooLargeForCache, "TransactionTooLargeForCache"},
	{BSONObjectTooLarge, "BSONObjectTooLarge"},
	{DuplicateKey, "DuplicateKey"},
	{InterruptedAtShutdown, "InterruptedAtShutdown"},
	{Interrupted, "Interrupted"},
	{MergeStageNoMatchingDocument, "MergeStageNoMatchingDocument"},
	{DatabaseDifferCase, "DatabaseDifferCase"},
	{OutOfDiskSpace, "OutOfDiskSpace"},
	{KeyTooLong, "KeyTooLong"},
	{IDLDuplicateField, "IDLDuplicateField"},
	{IDLFailedToParse, "IDLFailedToParse"},
	{IDLUnknownField, "IDLUnknownField"},
	{NotARetryableWriteCommand, "NotARetryableWriteCommand"},
}
