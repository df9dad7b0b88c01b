package command

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

// A command is a row of the table. Beside the fields of call.setCommon, a request
// may have only those named here: nothing that could change a result is ignored.
type command struct {
	name      string
	run       func(*call) error
	fields    []string // honoured, or without effect on the result
	refused   []string // MongoDB has them and dozen does not
	anyFields bool     // clients send fields of their own, which mongod ignores too
	sequence  string   // the field that may come as a document sequence

	stable   bool     // it is in version 1 of the Stable API
	unstable []string // but these of its fields are not

	handshake bool // allowed before authentication
	adminOnly bool
	keepsBody bool // a cursor may point into the request after the reply
	counter   counter
	sessions  sessionUse
}

// A sessionUse is a set of the things that a command may be in a session.
type sessionUse uint8

const (
	transactional sessionUse = 1 << iota // part of a transaction
	ending                               // the end of a transaction
	retryable                            // a retryable write
	snapshotRead                         // a read at a given time, outside a transaction
)

// commandTable returns the commands by all their names.
func commandTable() map[string]*command {
	table := map[string]*command{}
	all := slices.Concat(dataCommands(), schemaCommands(), sessionCommands(), serverCommands(), replicaSetCommands())
	for _, cmd := range all {
		table[cmd.name] = &cmd
	}
	for _, name := range []string{"isMaster", "buildInfo", "findAndModify", "dbStats", "collStats"} {
		table[strings.ToLower(name)] = table[name]
	}
	table["deleteIndexes"] = table["dropIndexes"]
	return table
}

func names(list string) []string { return strings.Fields(list) }

func dataCommands() []command {
	const write, read = transactional | retryable, transactional | snapshotRead
	// There are no shards to give partial results.
	return []command{
		{name: "insert", run: insert, stable: true, counter: countInsert, sequence: "documents", sessions: write,
			fields:   names("documents ordered bypassDocumentValidation bypassEmptyTsReplacement"),
			unstable: names("bypassEmptyTsReplacement")},
		{name: "update", run: updateCommand, stable: true, counter: countUpdate, sequence: "updates", sessions: write,
			fields:   names("updates ordered let bypassDocumentValidation bypassEmptyTsReplacement"),
			unstable: names("bypassEmptyTsReplacement")},
		{name: "delete", run: deleteCommand, stable: true, counter: countDelete, sequence: "deletes", sessions: write,
			fields: names("deletes ordered let bypassDocumentValidation")},
		{name: "findAndModify", run: findAndModify, stable: true, sessions: write,
			fields: names("query sort remove update new fields upsert arrayFilters hint let collation " +
				"bypassDocumentValidation bypassEmptyTsReplacement"),
			unstable: names("bypassEmptyTsReplacement")},
		{name: "find", run: find, stable: true, counter: countQuery, keepsBody: true, sessions: read,
			fields: names("filter limit singleBatch sort projection skip batchSize hint let collation allowDiskUse " +
				"noCursorTimeout allowPartialResults oplogReplay min max returnKey showRecordId tailable awaitData"),
			unstable: names("noCursorTimeout oplogReplay min max returnKey showRecordId tailable awaitData")},
		{name: "aggregate", run: aggregateCommand, stable: true, keepsBody: true, sessions: read,
			fields:   names("pipeline cursor allowDiskUse hint let collation explain bypassDocumentValidation"),
			unstable: names("explain")},
		{name: "count", run: count, stable: true, fields: names("query skip limit hint collation fields"),
			unstable: names("fields")},
		{name: "distinct", run: distinct, sessions: read, fields: names("key query hint collation")},
		{name: "getMore", run: getMore, stable: true, counter: countGetMore, sessions: read,
			fields: names("collection batchSize")},
		{name: "killCursors", run: killCursors, stable: true, sessions: transactional, fields: names("cursors")},
		{name: "explain", run: explain, stable: true, fields: names("verbosity")},
	}
}

func schemaCommands() []command {
	return []command{
		{name: "create", run: create, stable: true, sessions: transactional,
			fields: names("idIndex collation validator validationLevel validationAction " +
				"capped size max clusteredIndex timeseries expireAfterSeconds viewOn pipeline " +
				"flags storageEngine indexOptionDefaults changeStreamPreAndPostImages"),
			refused:  names("encryptedFields"),
			unstable: names("size max flags storageEngine indexOptionDefaults changeStreamPreAndPostImages")},
		{name: "collMod", run: collMod, stable: true,
			fields: names("index validator validationLevel validationAction changeStreamPreAndPostImages " +
				"cappedSize cappedMax timeseries timeseriesBucketsMayHaveMixedSchemaData expireAfterSeconds " +
				"viewOn pipeline dryRun"),
			unstable: names("changeStreamPreAndPostImages timeseriesBucketsMayHaveMixedSchemaData dryRun")},
		{name: "convertToCapped", run: convertToCapped, fields: names("size")},
		{name: "cloneCollectionAsCapped", run: cloneCollectionAsCapped, fields: names("toCollection size")},
		{name: "drop", run: drop, stable: true},
		{name: "dropDatabase", run: dropDatabase, stable: true},
		{name: "renameCollection", run: renameCollection, stable: true, adminOnly: true,
			fields: names("to dropTarget stayTemp")},
		{name: "listCollections", run: listCollections, stable: true, keepsBody: true,
			fields: names("filter nameOnly authorizedCollections cursor")},
		{name: "listDatabases", run: listDatabases, stable: true, adminOnly: true,
			fields: names("filter nameOnly authorizedDatabases")},
		{name: "createIndexes", run: createIndexes, stable: true, sessions: transactional,
			fields:   names("indexes ignoreUnknownIndexOptions commitQuorum"),
			unstable: names("ignoreUnknownIndexOptions")},
		{name: "dropIndexes", run: dropIndexes, stable: true, fields: names("index")},
		{name: "listIndexes", run: listIndexes, stable: true, fields: names("cursor")},
		{name: "collStats", run: collStats, fields: names("scale verbose waitForLock")},
		{name: "dbStats", run: dbStats, fields: names("scale freeStorage")},
		{name: "validate", run: validate, fields: names("full background scandata checkBSONConformance"),
			refused: names("repair metadata")},
		{name: "compact", run: compact, fields: names("force")},
	}
}

func sessionCommands() []command {
	const end = transactional | ending
	return []command{
		{name: "commitTransaction", run: commitTransaction, stable: true, adminOnly: true, sessions: end,
			fields: names("recoveryToken")},
		{name: "abortTransaction", run: abortTransaction, stable: true, adminOnly: true, sessions: end,
			fields: names("recoveryToken")},
		{name: "startSession", run: startSession},
		// A session that is forgotten loses nothing but the answers to retries.
		{name: "refreshSessions", run: acknowledge, stable: true},
		{name: "endSessions", run: endSessions, stable: true, handshake: true},
		{name: "killSessions", run: killSessions},
		{name: "killAllSessions", run: killAllSessions},
		{name: "killAllSessionsByPattern", run: killAllSessions},
	}
}

func serverCommands() []command {
	return []command{
		{name: "hello", run: hello, stable: true, handshake: true, anyFields: true},
		{name: "isMaster", run: hello, handshake: true, anyFields: true},
		{name: "ping", run: acknowledge, stable: true, handshake: true, anyFields: true},
		{name: "buildInfo", run: buildInfo, handshake: true, anyFields: true},
		{name: "saslStart", run: saslStart, stable: true, handshake: true,
			fields: names("mechanism payload options autoAuthorize")},
		{name: "saslContinue", run: saslContinue, stable: true, handshake: true,
			fields: names("conversationId payload")},
		{name: "logout", run: logout},
		{name: "connectionStatus", run: connectionStatus, fields: names("showPrivileges")},
		{name: "whatsmyuri", run: whatsMyURI},
		{name: "hostInfo", run: hostInfo},
		{name: "serverStatus", run: serverStatus, anyFields: true},
		{name: "listCommands", run: listCommands},
		{name: "getCmdLineOpts", run: getCmdLineOpts, adminOnly: true},
		{name: "getLog", run: getLog, adminOnly: true},
		{name: "getParameter", run: getParameter, adminOnly: true, anyFields: true},
		{name: "setParameter", run: setParameter, adminOnly: true,
			fields: names("ttlMonitorSleepSecs ttlMonitorEnabled transactionLifetimeLimitSeconds")},
		{name: "currentOp", run: currentOp, adminOnly: true, anyFields: true},
		{name: "killOp", run: killOp, adminOnly: true, fields: names("op")},
		{name: "fsync", run: fsync, adminOnly: true, fields: names("async"), refused: names("lock")},
		{name: "dozenCheckFiles", run: checkFiles, adminOnly: true},
		{name: "dozenBackup", run: backup, adminOnly: true},
	}
}

// feature names what a refused option or command belongs to, or returns "".
func feature(name string) string {
	switch name {
	case "mapReduce", "mapreduce":
		return "map-reduce"
	case "createUser", "updateUser", "dropUser", "usersInfo", "createRole", "dropRole", "rolesInfo", "grantRolesToUser":
		return "managing users and roles"
	case "createSearchIndexes", "dropSearchIndex", "updateSearchIndex":
		return "search indexes"
	case "profile":
		return "profiling"
	}
	return ""
}

func refuseCommand(name string, strict bool) error {
	switch {
	case strict && (feature(name) != "" || strings.HasPrefix(name, "replSet")):
		return errUnstableCommand(name)
	case name == "bulkWrite":
		return mongoerr.New(mongoerr.CommandNotSupported,
			"the bulkWrite command needs MongoDB 8.0; use the bulkWrite method of a collection")
	case strings.HasPrefix(name, "replSet"):
		return mongoerr.New(mongoerr.NoReplicationEnabled, "dozen does not support replication (the %s command)", name)
	case feature(name) != "":
		return mongoerr.Unsupported("%s (the %s command)", feature(name), name)
	}
	return mongoerr.New(mongoerr.CommandNotFound, "no such command: '%s'", name)
}
