package mongoerr

// The codes that dozen never sends, and that its tools must recognise in a real MongoDB's replies.
const (
	HostUnreachable                 Code = 6
	HostNotFound                    Code = 7
	LockTimeout                     Code = 24
	LockBusy                        Code = 46
	WriteConcernTimeout             Code = 64
	NetworkTimeout                  Code = 89
	FailedToSatisfyReadPreference   Code = 133
	MajorityNotAvailableYet         Code = 134
	PrimarySteppedDown              Code = 189
	ExceededTimeLimit               Code = 262
	IndexBuildAborted               Code = 276
	AtlasError                      Code = 8000
	SocketException                 Code = 9001
	NotWritablePrimary              Code = 10107
	InterruptedDueToReplStateChange Code = 11602
	IndexBuildInProgress            Code = 12587
	StaleConfig                     Code = 13388
	NotPrimaryNoSecondaryOk         Code = 13435
	NotPrimaryOrSecondary           Code = 13436
	SearchNotEnabled                Code = 31082
	SearchOnlyOnAtlas               Code = 6047401
)
