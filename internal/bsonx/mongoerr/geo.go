package mongoerr

// The codes of geospatial operators, stages and indexes, and of min and max in find.
const (
	GeoValueNotNumber    Code = 13026
	GeoPointOutOfRange   Code = 13027
	GeoFieldTooShort     Code = 13068
	CannotExtractGeoKeys Code = 16755
	LocationExpected     Code = 16804

	CoarsestLevelNegative Code = 16747
	FinestLevelTooLarge   Code = 16748
	LevelsOutOfOrder      Code = 16749
	Two2dFields           Code = 16800
	Field2dNotFirst       Code = 16801

	NearPointOutOfRange     Code = 16433
	MinDistanceNotNumber    Code = 16893
	MinDistanceNegative     Code = 16894
	MaxDistanceNotNumber    Code = 16895
	MaxDistanceNegative     Code = 16896
	NearThirdNumberNegative Code = 18522
	NearUnknownArgument     Code = 34413
	NearNotAllowed          Code = 5626500

	GeoNearDistanceFieldType  Code = 16606
	GeoNearIncludeLocsType    Code = 16607
	GeoNearNotFirst           Code = 40603
	GeoNearStart              Code = 50856
	GeoNearNum                Code = 50857
	GeoNearLimit              Code = 50858
	GeoNearNeedsNear          Code = 5860400
	GeoNearNeedsKey           Code = 5892921
	GeoNearPointType          Code = 5860401
	GeoNearPointNotConstant   Code = 5860402
	GeoNearMinimumNotConstant Code = 7555701
	GeoNearMaximumNotConstant Code = 7555702

	MinMaxUnfitIndex  Code = 51174
	MinNotBelowMax    Code = 51175
	MinMaxOtherFields Code = 51176
)
