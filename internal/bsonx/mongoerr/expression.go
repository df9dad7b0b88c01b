package mongoerr

// The syntax of expressions, paths and variables.
const (
	ExpressionNotOneField   Code = 15983
	RepeatedFieldName       Code = 16406
	WrongArgumentCount      Code = 16020
	ArgumentCountOutOfRange Code = 28667
	ParameterNotObject      Code = 10065
	PathIsOnlyDollar        Code = 16872
	PathEmpty               Code = 40352
	PathEndsWithDot         Code = 40353
	PathFieldEmpty          Code = 15998
	PathFieldHasDollar      Code = 16410
	PathFieldHasNUL         Code = 16411
	PathFieldHasDot         Code = 16412
	UndefinedVariable       Code = 17276
	CommandLetReadsField    Code = 4890500
	ClusterTimeUnavailable  Code = 10071200
)

// Types and conversions.
const (
	NotAString              Code = 16007
	NotALong                Code = 16004
	NotADate                Code = 16006
	LongOutOfRange          Code = 31109
	TsSecondNotTimestamp    Code = 5687301
	TsIncrementNotTimestamp Code = 5687302
	BSONSizeNotObject       Code = 31393
	BinarySizeWrongType     Code = 51276
)

// Arithmetic and trigonometry.
const (
	OperandNotNumber        Code = 28765
	AddTwoDates             Code = 16612
	ModNotNumber            Code = 16611
	ModByZero               Code = 16610
	ModByDecimalZero        Code = 5733415
	PowBaseNotNumber        Code = 28762
	PowExponentNotNumber    Code = 28763
	PowZeroToNegative       Code = 28764
	LnNotPositive           Code = 28766
	Log10NotPositive        Code = 28761
	LogNotNumber            Code = 28756
	LogBaseNotNumber        Code = 28757
	LogNotPositive          Code = 28758
	LogBaseInvalid          Code = 28759
	AbsOverflow             Code = 28680
	SqrtNegative            Code = 28714
	RoundNotNumber          Code = 51081
	RoundOverflow           Code = 51080
	RoundPlacesNotInteger   Code = 51082
	RoundPlacesOutOfRange   Code = 51083
	RandHasArguments        Code = 3040501
	TrigonometryOutOfDomain Code = 50989
	Atan2FirstNotNumber     Code = 51044
	Atan2SecondNotNumber    Code = 51045
)

// Arrays.
const (
	SizeNotArray                 Code = 17124
	ElemAtNotArray               Code = 28689
	ElemAtIndexNotNumber         Code = 28690
	ElemAtIndexNotInt32          Code = 28691
	ConcatArraysNotArray         Code = 28664
	InNotArray                   Code = 40081
	IndexOfArrayNotArray         Code = 40090
	IndexOfArrayConstantNotArray Code = 50809
	IndexOfArrayBoundNotInteger  Code = 9711600
	IndexOfArrayBoundNegative    Code = 9711601
	RangeStartNotNumber          Code = 34443
	RangeStartNotInt32           Code = 34444
	RangeEndNotNumber            Code = 34445
	RangeEndNotInt32             Code = 34446
	RangeStepNotNumber           Code = 34447
	RangeStepNotInt32            Code = 34448
	RangeStepZero                Code = 34449
	ReverseArrayNotArray         Code = 34435
	SliceNotArray                Code = 28724
	SliceSecondNotNumber         Code = 28725
	SliceSecondNotInt32          Code = 28726
	SliceThirdNotNumber          Code = 28727
	SliceThirdNotInt32           Code = 28728
	SliceThirdNotPositive        Code = 28729
	ZipNotObject                 Code = 34460
	ZipUnknownArgument           Code = 34464
	ZipInputsNotArray            Code = 34461
	ZipDefaultsNotArray          Code = 34462
	ZipLongestNotBool            Code = 34463
	ZipMissingInputs             Code = 34465
	ZipDefaultsWithoutLongest    Code = 34466
	ZipDefaultsWrongLength       Code = 34467
	ZipInputNotArray             Code = 34468
	SortArrayNotObject           Code = 2942500
	SortArrayUnknownArgument     Code = 2942501
	SortArrayMissingInput        Code = 2942502
	SortArrayMissingSortBy       Code = 2942503
	SortArrayInputNotArray       Code = 2942504
	SortArrayPatternInvalid      Code = 2942505
	SortArrayOrderNotOne         Code = 2942506
	SortArraySortByWrongType     Code = 2942507
)

// Sets.
const (
	AllElementsNotArray         Code = 17040
	AnyElementNotArray          Code = 17041
	SetUnionNotArray            Code = 17043
	SetIntersectionNotArray     Code = 17047
	SetDifferenceFirstNotArray  Code = 17048
	SetDifferenceSecondNotArray Code = 17049
	SetIsSubsetFirstNotArray    Code = 17046
	SetIsSubsetSecondNotArray   Code = 17042
	SetIsSubsetConstantNotArray Code = 17311
	SetEqualsTooFewArguments    Code = 17045
	SetEqualsNotArray           Code = 17044
	SetEqualsConstantNotArray   Code = 5887502
)

// The operators that bind variables.
const (
	LetNotObject              Code = 16874
	LetUnknownArgument        Code = 16875
	LetMissingVars            Code = 16876
	LetMissingIn              Code = 16877
	MapNotObject              Code = 16878
	MapUnknownArgument        Code = 16879
	MapMissingInput           Code = 16880
	MapMissingIn              Code = 16882
	MapInputNotArray          Code = 16883
	FilterNotObject           Code = 28646
	FilterUnknownArgument     Code = 28647
	FilterMissingInput        Code = 28648
	FilterMissingCond         Code = 28650
	FilterInputNotArray       Code = 28651
	FilterLimitNotInt32       Code = 327391
	FilterLimitNotPositive    Code = 327392
	ReduceNotObject           Code = 40075
	ReduceUnknownArgument     Code = 40076
	ReduceMissingInput        Code = 40077
	ReduceMissingInitialValue Code = 40078
	ReduceMissingIn           Code = 40079
	ReduceInputNotArray       Code = 40080
)

// Conditions.
const (
	CondUnknownArgument    Code = 17083
	CondMissingIf          Code = 17080
	CondMissingThen        Code = 17081
	CondMissingElse        Code = 17082
	SwitchNotObject        Code = 40060
	SwitchUnknownArgument  Code = 40067
	SwitchBranchesNotArray Code = 40061
	SwitchMissingBranches  Code = 40068
	BranchNotObject        Code = 40062
	BranchUnknownArgument  Code = 40063
	BranchMissingCase      Code = 40064
	BranchMissingThen      Code = 40065
	SwitchNoMatch          Code = 40066
	SwitchNeverMatches     Code = 40069
	IfNullTooFewArguments  Code = 1257300
)

// Objects.
const (
	ObjectToArrayNotObject           Code = 40390
	ArrayToObjectNotArray            Code = 40386
	ArrayToObjectWrongType           Code = 40398
	PairNotArray                     Code = 40396
	PairWrongLength                  Code = 40397
	PairKeyNotString                 Code = 40395
	PairKeyHasNUL                    Code = 4940400
	EntryNotObject                   Code = 40391
	EntryWrongLength                 Code = 40392
	EntryMissingField                Code = 40393
	EntryKeyNotString                Code = 40394
	EntryKeyHasNUL                   Code = 4940401
	GetFieldUnknownArgument          Code = 3041701
	GetFieldMissingField             Code = 3041702
	GetFieldMissingInput             Code = 3041703
	GetFieldNameNotString            Code = 3041704
	SetFieldNotObject                Code = 4161100
	SetFieldUnknownArgument          Code = 4161101
	SetFieldMissingField             Code = 4161102
	SetFieldMissingInput             Code = 4161109
	SetFieldMissingValue             Code = 4161103
	SetFieldInputNotObject           Code = 4161105
	SetFieldNameIsPath               Code = 4161108
	SetFieldNameNotConstant          Code = 4161106
	SetFieldNameNotString            Code = 4161107
	SetFieldNameHasNUL               Code = 9534700
	MergeObjectsNotObject            Code = 40400
	MergeObjectsAccumulatorNotObject Code = 5911200
)

// Strings.
const (
	ConcatNotString            Code = 16702
	SplitInputNotString        Code = 40085
	SplitSeparatorNotString    Code = 40086
	SplitSeparatorEmpty        Code = 40087
	TrimNotObject              Code = 50696
	TrimUnknownArgument        Code = 50694
	TrimMissingInput           Code = 50695
	TrimInputNotString         Code = 50699
	TrimCharsNotString         Code = 50700
	ReplaceNotObject           Code = 51751
	ReplaceUnknownArgument     Code = 51750
	ReplaceMissingInput        Code = 51749
	ReplaceMissingFind         Code = 51748
	ReplaceMissingReplacement  Code = 51747
	ReplaceInputNotString      Code = 10503904
	ReplaceFindNotString       Code = 10503903
	ReplacementNotString       Code = 10503902
	StrLenBytesNotString       Code = 34473
	StrLenCPNotString          Code = 34471
	SubstrStartNotNumber       Code = 16034
	SubstrLengthNotNumber      Code = 16035
	SubstrStartNegative        Code = 50752
	SubstrStartInsideCharacter Code = 28656
	SubstrEndInsideCharacter   Code = 28657
	SubstrCPStartNotNumber     Code = 34450
	SubstrCPStartNotInt32      Code = 34451
	SubstrCPStartNegative      Code = 34455
	SubstrCPLengthNotNumber    Code = 34452
	SubstrCPLengthNotInt32     Code = 34453
	SubstrCPLengthNegative     Code = 34454
	IndexOfBoundNotInteger     Code = 40096
	IndexOfBoundNegative       Code = 40097
	IndexOfBytesInputNotString Code = 40091
	IndexOfBytesPartNotString  Code = 40092
	IndexOfCPInputNotString    Code = 40093
	IndexOfCPPartNotString     Code = 40094
)

// The regular expression operators.
const (
	RegexNotObject         Code = 51103
	RegexUnknownArgument   Code = 31024
	RegexMissingInput      Code = 31022
	RegexMissingPattern    Code = 31023
	RegexInputNotString    Code = 51104
	RegexPatternWrongType  Code = 51105
	RegexOptionsNotString  Code = 51106
	RegexOptionsGivenTwice Code = 51107
	RegexPatternHasNUL     Code = 51109
	RegexOptionsHaveNUL    Code = 51110
	RegexOperandInvalid    Code = 51111
)

// Time zones, and the parts and formats of dates.
const (
	TimeZoneNotString               Code = 40517
	UnknownTimeZone                 Code = 40485
	DatePartUnknownArgument         Code = 40535
	DatePartMissingDate             Code = 40539
	DatePartNotOneArgument          Code = 40536
	DateToPartsNotObject            Code = 40524
	DateToPartsUnknownArgument      Code = 40520
	DateToPartsMissingDate          Code = 40522
	DateToPartsISONotBool           Code = 40521
	DateFromPartsNotObject          Code = 40519
	DateFromPartsUnknownArgument    Code = 40518
	DateFromPartsMissingYear        Code = 40516
	DateFromPartsYearWithISO        Code = 40489
	DateFromPartsISOYearWithNatural Code = 40525
	DateFromPartsNotInteger         Code = 40515
	DateFromPartsOutOfRange         Code = 31034
	DateFromPartsYearOutOfRange     Code = 40523
	DateFromPartsISOYearOutOfRange  Code = 31095
	DateToStringNotObject           Code = 18629
	DateToStringUnknownArgument     Code = 18534
	DateToStringMissingDate         Code = 18628
	DateToStringFormatNotString     Code = 18533
	DateToStringYearOutOfRange      Code = 18537
	DateFormatEndsWithPercent       Code = 18535
	DateFormatUnknownSpecifier      Code = 18536
	DateFromStringNotObject         Code = 40540
	DateFromStringUnknownArgument   Code = 40541
	DateFromStringMissingString     Code = 40542
	DateFromStringFormatNotString   Code = 40684
)

// Date arithmetic.
const (
	TimeUnitNotString            Code = 5439013
	StartOfWeekNotString         Code = 5439015
	UnknownStartOfWeek           Code = 5439016
	DateAddNotObject             Code = 5166400
	DateAddUnknownArgument       Code = 5166401
	DateAddMissingArgument       Code = 5166402
	DateAddStartNotDate          Code = 5166403
	DateAddAmountNotInteger      Code = 5166405
	DateAddAmountOutOfRange      Code = 5976500
	DateSubtractAmountOutOfRange Code = 6045000
	DateAddOverflow              Code = 5166406
	DateDiffNotObject            Code = 5166301
	DateDiffUnknownArgument      Code = 5166302
	DateDiffMissingStart         Code = 5166303
	DateDiffMissingEnd           Code = 5166304
	DateDiffMissingUnit          Code = 5166305
	DateOperandNotDate           Code = 5166307
	DateDiffOverflow             Code = 5166308
	DateTruncNotObject           Code = 5439007
	DateTruncUnknownArgument     Code = 5439008
	DateTruncMissingDate         Code = 5439009
	DateTruncMissingUnit         Code = 5439010
	DateTruncBinNotLong          Code = 5439017
	DateTruncBinNotPositive      Code = 5439018
	DateTruncBinTooLarge         Code = 5439006
	DateTruncBinOverflow         Code = 5439002
	DateTruncDistanceOverflow    Code = 5439000
	DateTruncResultOverflow      Code = 5439001
)

// Accumulators.
const (
	UnknownAccumulator     Code = 15952
	AccumulatorNotUnary    Code = 40237
	FirstNNotObject        Code = 5787801
	MinNNotObject          Code = 5787900
	SelectNUnknownArgument Code = 5787901
	SelectNMissingN        Code = 5787906
	SelectNMissingInput    Code = 5787907
	SelectNInputNotArray   Code = 5788200
	NNotNumber             Code = 5787902
	NNotInteger            Code = 5787903
	NNotPositive           Code = 5787908
	GroupConstantNInvalid  Code = 7548606
	GroupNInvalid          Code = 7548607
	TopNotObject           Code = 5788001
	TopUnknownArgument     Code = 5788002
	TopMissingN            Code = 5788003
	TopMissingOutput       Code = 5788004
	TopMissingSortBy       Code = 5788005
	TopSortByEmpty         Code = 9657900
	PercentileNotObject    Code = 7436200
	MedianNotObject        Code = 7436201
	PercentilesNotConstant Code = 7750300
	PercentilesNotArray    Code = 7750301
	PercentileNotNumber    Code = 7750302
	PercentileOutOfRange   Code = 7750303

	GroupPercentileNotObject Code = 7429703
	GroupMedianNotObject     Code = 7436100
)
