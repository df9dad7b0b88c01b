package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/docfile"
	"github.com/dozen/dozen/internal/tools/lib/target"
)

// A store names, makes, fills, indexes and replaces an import's collections.
type store struct {
	*Import
	client  *mongo.Client
	server  *catalog.Server // nil until it is needed
	retrier target.Retrier
	concern rawbson.Value // missing if the server's default applies

	destinations  []*destination
	routes        map[*docfile.Collection]*destination
	firstDeclared *docfile.Collection // the first that a dump or script names
}

// setConcern takes the user's write concern, except w=0, because the counts need a reply to every write.
func (s *store) setConcern() error {
	unacknowledged := func(e bson.E) bool { return e.Key == "w" && e.Value == 0 }
	concern := slices.DeleteFunc(slices.Clone(s.WriteConcern), unacknowledged)
	if len(concern) == 0 {
		return nil
	}
	doc, err := bson.Marshal(concern)
	s.concern = rawbson.Document(doc)
	return err
}

// write runs an insert or an update with the write concern, and returns the reply and the refusals in it.
func (s *store) write(
	ctx context.Context, database string, command *rawbson.Builder,
) (_ rawbson.Doc, _ mongo.WriteErrors, err error) {
	command.Value("writeConcern", s.concern)
	var reply bson.Raw
	if db := s.client.Database(database); s.RetryWrites {
		reply, err = s.retrier.Write(ctx, db, command.Doc())
	} else {
		reply, err = db.RunCommand(ctx, bson.Raw(command.Doc())).Raw()
	}
	if partial, ok := errors.AsType[mongo.WriteException](err); ok && partial.WriteConcernError == nil {
		return rawbson.Doc(partial.Raw), partial.WriteErrors, nil
	}
	return rawbson.Doc(reply), nil, err
}

// alter runs a command that changes the catalog, with the write concern. If it has to be sent
// again, an error with one of the codes in done shows that the first attempt had its effect.
func (s *store) alter(ctx context.Context, database string, command *rawbson.Builder, done ...mongoerr.Code) error {
	command.Value("writeConcern", s.concern)
	doc := bson.Raw(command.Doc())
	repeated := false
	send := func() error {
		err := s.client.Database(database).RunCommand(ctx, doc).Err()
		if repeated && mongoerr.Received(err, done...) {
			return nil
		}
		repeated = true
		return err
	}
	if s.RetryWrites {
		return target.Retry(ctx, send)
	}
	return send()
}

// prepare makes a collection ready for its first documents. A dry run only connects and checks.
func (s *store) prepare(ctx context.Context, d *destination) error {
	if d.prepared {
		return nil
	}
	if s.client == nil {
		client, err := s.Connect(ctx)
		if err != nil {
			return err
		}
		s.client = client
	}
	if err := s.checkNoMeasurements(ctx, d); err != nil {
		return err
	}
	switch {
	case s.DryRun && s.Drop && d.counts[inserted] == 0:
		return s.checkReplaceable(ctx, d)
	case s.DryRun:
		return nil
	}
	d.prepared = true
	if d.isView() {
		return nil
	}
	if s.Drop && !d.kept {
		if err := s.stage(ctx, d); err != nil {
			return err
		}
	}
	if err := s.createCollection(ctx, d); err != nil || s.Mode != Insert {
		return err
	}
	return s.shardEmpty(ctx, d)
}

// createCollection makes d with its options, if it has any.
func (s *store) createCollection(ctx context.Context, d *destination) error {
	options := d.options()
	if options.IsEmpty() {
		return nil
	}
	var names []string
	for name := range options.All() {
		names = append(names, string(name))
	}
	return s.apply(d, "the options "+strings.Join(names, ", "), options, func(options rawbson.Doc) error {
		err := s.create(ctx, d, options)
		d.bypass = err == nil && d.isDumped() && !options.Get("validator").Missing()
		idle := without(options, "validationLevel", "validationAction").IsEmpty() // They have no validator to apply.
		if idle && mongoerr.Received(err, mongoerr.NamespaceExists) {
			return nil
		}
		return err
	})
}

func (s *store) create(ctx context.Context, d *destination, options rawbson.Doc) error {
	return s.createAs(ctx, d.database, d.writeName(), options)
}

func (s *store) createAs(ctx context.Context, database, name string, options rawbson.Doc) error {
	var command rawbson.Builder
	command.String("create", name)
	command.Elements(options)
	return s.alter(ctx, database, &command, mongoerr.NamespaceExists)
}

// apply has create make a collection or an index from its specification. The store's refusal
// becomes a notice, and any other error stays one.
func (s *store) apply(d *destination, what string, spec rawbson.Doc, create func(rawbson.Doc) error) error {
	err := create(spec)
	refusal, ok := errors.AsType[mongo.CommandError](err)
	if !ok || refusal.Code == 0 || failsEveryWrite(refusal) {
		return err
	}
	cause := d.withRealName(refusal.Message)
	// Settings for another server's storage engine change no result, and must not cost a validator or a unique index.
	portable := without(spec, "storageEngine", "indexOptionDefaults")
	if portable.Len() < spec.Len() && create(portable) == nil {
		s.notef("%s: ignored the storage engine settings of %s: %s", d, what, cause)
		return nil
	}
	s.Notice(docfile.Notice{Loss: true, Text: fmt.Sprintf("%s: left out %s: %s", d, what, cause)})
	return nil
}

func without(doc rawbson.Doc, names ...string) rawbson.Doc {
	var b rawbson.Builder
	for name, v := range doc.All() {
		if !slices.Contains(names, string(name)) {
			b.Element(name, v)
		}
	}
	return b.Doc()
}

// finish makes the empty collections and the indexes. Only then does it replace any old collection, and make the views.
func (s *store) finish(ctx context.Context) error {
	for _, d := range s.destinations {
		if d.prepared || d.declared {
			if err := s.complete(ctx, d); err != nil {
				return fmt.Errorf("%s: %w", d, err)
			}
		}
	}
	if err := s.replaceAll(ctx); err != nil {
		return err
	}
	return s.createViews(ctx)
}

func (s *store) complete(ctx context.Context, d *destination) error {
	if err := s.prepare(ctx, d); err != nil || d.isView() {
		return err
	}
	if d.counts[inserted]+d.counts[replaced] == 0 {
		if err := s.create(ctx, d, nil); err != nil && !mongoerr.Received(err, mongoerr.NamespaceExists) {
			return err
		}
	}
	if err := s.checkStaged(ctx, d); err != nil {
		return err
	}
	if s.Mode != Insert {
		if err := s.shardLoaded(ctx, d); err != nil {
			return err
		}
	}
	for _, from := range d.from {
		if err := s.createIndexes(ctx, d, from, from.Indexes); err != nil {
			return err
		}
	}
	return nil
}

// createIndexes builds one index at a time, so that one which is refused does not cost the others.
func (s *store) createIndexes(
	ctx context.Context, d *destination, from *docfile.Collection, specs []rawbson.Doc,
) error {
	// A dump lists its indexes as the server did, whereas a script's take the collection's collation.
	var listedWith rawbson.Doc
	if from.Dumped || slices.ContainsFunc(from.Indexes, catalog.IsIDIndex) {
		listedWith = from.Options
	}
	create := func(spec rawbson.Doc) error {
		return s.buildIndexes(ctx, d.database, d.writeName(), listedWith, spec)
	}
	for _, spec := range slices.DeleteFunc(slices.Clone(specs), catalog.IsIDIndex) {
		// These fields tell how an old server built the index, not what it is.
		spec = without(spec, "v", "dropDups", "safe")
		if spec.Get("background").Type != rawbson.TypeBool {
			spec = without(spec, "background")
		}
		if err := s.apply(d, "the index "+spec.Get("name").String(), spec, create); err != nil {
			return err
		}
	}
	return nil
}

// buildIndexes builds indexes that were listed for a collection with the given options.
func (s *store) buildIndexes(
	ctx context.Context, database, name string, options rawbson.Doc, specs ...rawbson.Doc,
) error {
	if len(specs) == 0 {
		return nil
	}
	var command *rawbson.Builder
	err := target.Retry(ctx, func() (err error) {
		command, err = catalog.CreateIndexesCommand(ctx, s.client.Database(database), name, options, specs)
		return err
	})
	if err != nil {
		return err
	}
	return s.alter(ctx, database, command)
}

func (s *store) describeServer(ctx context.Context) (catalog.Server, error) {
	if s.server != nil {
		return *s.server, nil
	}
	var server catalog.Server
	err := target.Retry(ctx, func() (err error) {
		server, err = catalog.DescribeServer(ctx, s.client.Database("admin"))
		return err
	})
	if err == nil {
		s.server = &server
	}
	return server, err
}
