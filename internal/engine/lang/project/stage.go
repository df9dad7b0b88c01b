package project

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// CheckStage refuses an element of a pipeline that is not {name: spec}.
func CheckStage(v rawbson.Value) error {
	switch {
	case v.Type != rawbson.TypeDocument:
		return mongoerr.New(mongoerr.TypeMismatch, "Each element of the 'pipeline' array must be an object")
	case v.Doc().Len() != 1:
		return mongoerr.New(mongoerr.StageNotOneField, "A pipeline stage specification object must contain exactly one field.")
	}
	return nil
}

// CheckStageName tells a misspelling from any of MongoDB's stages, whether or not dozen has it.
func CheckStageName(name string) error {
	const others = `$bucket $bucketAuto $changeStream $changeStreamSplitLargeEvent $collStats $count $currentOp
		$densify $documents $facet $fill $geoNear $graphLookup $group $indexStats $limit $listCatalog
		$listClusterCatalog $listLocalSessions $listSampledQueries $listSearchIndexes $listSessions $lookup $match
		$merge $out $planCacheStats $querySettings $queryStats $rankFusion $redact $sample $score $scoreFusion
		$search $searchMeta $setWindowFields $shardedDataDistribution $skip $sort $sortByCount $unionWith $unwind
		$vectorSearch`
	if IsStage(name) || slices.Contains(strings.Fields(others), name) {
		return nil
	}
	return mongoerr.New(mongoerr.UnknownStage, "Unrecognized pipeline stage name: '%s'", name)
}
