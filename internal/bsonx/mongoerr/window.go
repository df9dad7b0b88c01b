package mongoerr

// $setWindowFields and its operators.
const (
	WindowOutputsConflict        Code = 6307900
	WindowBoundsReversed         Code = 5339900
	WindowDocumentsNeedSort      Code = 5339901
	WindowRangeNeedsOneSortField Code = 5339902
	WindowRangeNeedsAscending    Code = 8947401
	WindowRangeNeedsUnit         Code = 5429413
	WindowRangeNotNumber         Code = 5429414
	WindowRangeNotDate           Code = 5429513
	WindowUnitTooLarge           Code = 5490710
	RankExtraArgument            Code = 5371601
	RankNeedsOneSortField        Code = 5371602
	RankArgumentNotEmpty         Code = 5371603
	DerivativeSortNotDate        Code = 5624900
	DerivativeNeedsUnit          Code = 5624901
	DerivativeSortNotNumber      Code = 5624902
	DerivativeInputNull          Code = 5624903
	IntegralInputWrongType       Code = 5423900
	IntegralSortNotDate          Code = 5423901
	IntegralSortNotNumber        Code = 5423902
	LinearFillNeedsOneSortField  Code = 605001
	LinearFillRepeatedSortValue  Code = 6050106
)

// $fill.
const (
	FillOutputNotObject Code = 6050200
	FillMethodAndValue  Code = 6050201
	FillUnknownMethod   Code = 6050202
	FillOutputEmpty     Code = 6050203
	FillTwoPartitions   Code = 6050204
)

// $densify.
const (
	DensifyValueWrongType      Code = 5733201
	DensifyValueDoesNotFitUnit Code = 6053600
	DensifyStepNotPositive     Code = 5733401
	DensifyStepNotWhole        Code = 6586400
	DensifyBoundsDescend       Code = 5733402
	DensifyBoundsNotPair       Code = 5733403
	DensifyBoundsWrongType     Code = 5733404
	DensifyBoundsNotBothDates  Code = 5733405
	DensifyBoundsNotBothNumber Code = 5733406
	DensifyNeedsPartitions     Code = 5733408
	DensifyNumbersWithUnit     Code = 5733409
	DensifyDatesWithoutUnit    Code = 5733410
	DensifyBoundsMixTypes      Code = 5876900
	DensifyBoundWrongType      Code = 5946800
	DensifyUnknownBounds       Code = 5946802
	DensifyTooManyDocuments    Code = 5897900
	DensifyPartitionInField    Code = 8993000
	DensifyFieldInPartition    Code = 9554500
)

// The granularity of $bucketAuto.
const (
	GranularityUnknown        Code = 40257
	GranularityValueNotNumber Code = 40258
	GranularityValueNaN       Code = 40259
	GranularityValueNegative  Code = 40260
)
