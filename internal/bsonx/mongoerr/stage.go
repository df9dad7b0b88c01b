package mongoerr

// Pipelines as a whole.
const (
	StageNotOneField Code = 40323
	UnknownStage     Code = 40324
	PipelineTooLong  Code = 7749501
	StageNotFirst    Code = 40602
	StageNotLast     Code = 40601
	MatchNotObject   Code = 15959
)

// $bucket and $bucketAuto.
const (
	BucketNotObject                Code = 40201
	BucketMissingArgument          Code = 40198
	BucketUnknownArgument          Code = 40197
	BucketDefaultInRange           Code = 40199
	BucketDefaultNotConstant       Code = 40195
	BucketGroupByNotExpression     Code = 40202
	BucketOutputNotObject          Code = 40196
	BucketBoundariesNotArray       Code = 40200
	BucketBoundaryNotConstant      Code = 40191
	BucketTooFewBoundaries         Code = 40192
	BucketBoundariesMixTypes       Code = 40193
	BucketBoundariesUnsorted       Code = 40194
	BucketValueOutOfRange          Code = 7158303
	BucketAutoNotObject            Code = 40240
	BucketAutoMissingArgument      Code = 40246
	BucketAutoUnknownArgument      Code = 40245
	BucketAutoGroupByNotExpression Code = 40239
	BucketAutoOutputNotObject      Code = 40244
	BucketAutoGranularityNotString Code = 40261
	BucketAutoCountNotNumber       Code = 40241
	BucketAutoCountNotInt32        Code = 40242
	BucketAutoCountNotPositive     Code = 40243
)

// $count, $group and $sortByCount.
const (
	CountFieldNotString            Code = 40156
	CountFieldEmpty                Code = 40157
	CountFieldHasDollar            Code = 40158
	CountFieldHasNUL               Code = 40159
	CountFieldHasDot               Code = 40160
	CountFieldIsID                 Code = 9039800
	GroupNotObject                 Code = 15947
	GroupMissingID                 Code = 15955
	GroupRepeatedID                Code = 15948
	GroupIDIsInclusion             Code = 17390
	GroupFieldNotAccumulator       Code = 40234
	GroupFieldHasDot               Code = 40235
	GroupFieldHasDollar            Code = 40236
	GroupFieldNotOneAccumulator    Code = 40238
	SortByCountObjectNotExpression Code = 40147
	SortByCountStringNotPath       Code = 40148
	SortByCountWrongType           Code = 40149
)

// $facet, $graphLookup, $lookup and $unionWith.
const (
	FacetNotObject               Code = 40169
	FacetPipelineNotArray        Code = 40170
	FacetStageNotObject          Code = 40171
	FacetStageNotAllowed         Code = 40600
	GraphLookupMissingArgument   Code = 40105
	GraphLookupUnknownArgument   Code = 40104
	GraphLookupArgumentNotString Code = 40103
	GraphLookupFilterNotObject   Code = 40185
	GraphLookupDepthNotNumber    Code = 40100
	GraphLookupDepthNegative     Code = 40101
	GraphLookupDepthNotLong      Code = 40102
	GraphLookupTooLarge          Code = 40099
	LookupTooLarge               Code = 4568
	LookupStageNotAllowed        Code = 51047
	UnionWithStageNotAllowed     Code = 31441
)

// $merge and $out.
const (
	MergeIntoWrongType         Code = 51178
	MergeIntoMissingCollection Code = 5786801
	MergeIntoSpecialCollection Code = 31319
	MergeIntoInternalDatabase  Code = 31320
	MergeOnWrongType           Code = 51186
	MergeOnEmpty               Code = 51187
	MergeOnFieldNotString      Code = 51134
	MergeOnRepeatedField       Code = 31465
	MergeOnNotUnique           Code = 51183
	MergeOnValueIsArray        Code = 51185
	MergeOnValueMissing        Code = 51132
	MergeWhenMatchedWrongType  Code = 51191
	MergeModesConflict         Code = 51181
	MergeLetWithoutPipeline    Code = 51199
	MergeLetRedefinesNew       Code = 51273
	OutWrongType               Code = 16990
	OutToSpecialCollection     Code = 17385
	OutToInternalDatabase      Code = 31321
)

// Sorting, $skip, $limit and $sample.
const (
	SortNotObject         Code = 15973
	SortEmpty             Code = 15976
	SortRepeatedKey       Code = 7472500
	SortOrderNotNumber    Code = 15974
	SortOrderNotOne       Code = 15975
	SortExpressionNotMeta Code = 17312
	SkipInvalid           Code = 5107200
	LimitInvalid          Code = 5107201
	LimitNotPositive      Code = 15958
	SampleNotObject       Code = 28745
	SampleUnknownArgument Code = 28748
	SampleMissingSize     Code = 28749
	SampleSizeNotNumber   Code = 28746
	SampleSizeNotPositive Code = 28747
)

// $unwind, $redact and the stages that start a pipeline.
const (
	UnwindWrongType       Code = 15981
	UnwindUnknownArgument Code = 28811
	UnwindMissingPath     Code = 28812
	UnwindPathNotString   Code = 28808
	UnwindPathLacksDollar Code = 28818
	UnwindPreserveNotBool Code = 28809
	UnwindIndexNotString  Code = 28810
	UnwindIndexHasDollar  Code = 28822
	RedactUnknownVerdict  Code = 17053
	DocumentsNotArray     Code = 5858203
	CollStatsNotObject    Code = 5447000
	IndexStatsNotEmpty    Code = 28803
)

// Projections, $addFields, $unset and $replaceRoot.
const (
	ProjectNotObject            Code = 15969
	ProjectionEmpty             Code = 51272
	SubProjectionEmpty          Code = 51270
	InclusionInExclusion        Code = 31253
	ExclusionInInclusion        Code = 31254
	LiteralInExclusion          Code = 31310
	ExpressionInExclusion       Code = 31252
	ProjectionUnknownExpression Code = 31325
	ProjectionPathCollision     Code = 31250
	ProjectionPrefixCollision   Code = 31249
	PositionalWithExpression    Code = 31271
	PositionalWithLiteral       Code = 31308
	PositionalWithExclusion     Code = 31395
	PositionalRepeated          Code = 31276
	PositionalAfterElemMatch    Code = 31256
	PositionalWithoutField      Code = 5392900
	PositionalInPipeline        Code = 31324
	PositionalInsidePath        Code = 31394
	PositionalWithoutMatch      Code = 51246
	PositionalMismatch          Code = 51247
	ElemMatchNotObject          Code = 31274
	ElemMatchOnNestedField      Code = 31275
	ElemMatchAfterPositional    Code = 31255
	SliceProjectionWrongType    Code = 31273
	SliceProjectionNotPair      Code = 31272
	AddFieldsNotObject          Code = 40272
	AddFieldsNotOneOperator     Code = 40181
	AddFieldsNestedDot          Code = 40183
	AddFieldsPathCollision      Code = 40176
	UnsetWrongType              Code = 31002
	UnsetEmpty                  Code = 31119
	UnsetFieldNotString         Code = 31120
	ReplaceRootNotObject        Code = 40229
	NewRootNotObject            Code = 40228
)

// Change streams.
const (
	ChangeStreamNotObject  Code = 6188500
	ResumeTokenWithoutData Code = 40647
	TwoResumeTokens        Code = 50865
	TokenAndOperationTime  Code = 40674
	SplitEventNotEmpty     Code = 7182800
	SplitEventNotLast      Code = 7182802
)
