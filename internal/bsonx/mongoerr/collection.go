package mongoerr

// Capped, clustered and time-series collections.
const (
	OutToCappedCollection Code = 17152

	ClusteredIndexNotUnique    Code = 5979700
	ClusteredIndexLegacyFormat Code = 5979703
	ClusteredIndexVersion      Code = 5979704
	ClusteredIndexDropped      Code = 5979800
	ClusteredIndexHidden       Code = 6011800
	ClusteredWithSize          Code = 6049200
	ClusteredWithMax           Code = 6049204
	ClusteredIndexImplicit     Code = 6100900
	ClusteredIndexNameTaken    Code = 6100906
	ClusteredAndCapped         Code = 6127800
	ClusteredIndexMismatch     Code = 6243700

	MergeToTimeSeries       Code = 1074330
	IndexedMeasurementArray Code = 5930501
	MeasurementNotPoint     Code = 183493
	MeasurementNotGeometry  Code = 183934
	WildcardOnMeasurements  Code = 7246201
	OutTargetNotTimeSeries  Code = 7268700
	OutTimeSeriesOtherwise  Code = 7406103
)
