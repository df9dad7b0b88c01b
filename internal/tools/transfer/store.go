package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/docfile"
)

// asidePrefix starts the name of a collection that is being loaded to replace
// another. The name is fixed so that the next run clears up after a killed one.
const asidePrefix = "dozen_import."

// A store makes, indexes and replaces an import's collections.
type store struct {
	connect func(context.Context) (*mongo.Client, error)
	aside   bool
	notice  func(docfile.Notice)
	client  *mongo.Client
	concern rawbson.Value // missing if the server's default applies
}

// setConcern takes the user's write concern, but for w=0: the counts need a reply to every write.
func (s *store) setConcern(concern bson.D) error {
	concern = slices.DeleteFunc(slices.Clone(concern), func(e bson.E) bool { return e.Key == "w" && e.Value == 0 })
	if len(concern) == 0 {
		return nil
	}
	doc, err := bson.Marshal(concern)
	s.concern = rawbson.Document(doc)
	return err
}

// write ends a command with the write concern, which the driver does not add to one that is ready-made, and runs it.
func (s *store) write(ctx context.Context, database string, command *rawbson.Builder) *mongo.SingleResult {
	command.Value("writeConcern", s.concern)
	return s.client.Database(database).RunCommand(ctx, bson.Raw(command.Doc()))
}

func (s *store) open(ctx context.Context) (err error) {
	if s.client == nil {
		s.client, err = s.connect(ctx)
	}
	return err
}

func (s *store) collection(d *destination) *mongo.Collection {
	return s.client.Database(d.database).Collection(d.writeName())
}

// prepare makes a collection ready for its first documents.
func (s *store) prepare(ctx context.Context, d *destination) error {
	if d.prepared {
		return nil
	}
	if err := s.open(ctx); err != nil {
		return err
	}
	d.prepared = true
	options := d.options()
	if d.isView() {
		return s.leaveOut(d, "the view", s.create(ctx, d, options))
	}
	if s.aside && !d.kept {
		d.aside = asidePrefix + d.name
		if err := s.collection(d).Drop(ctx); err != nil {
			return fmt.Errorf("drop what an earlier import left of %s: %w", d, err)
		}
	}
	if !options.IsEmpty() {
		var names []string
		for name := range options.All() {
			names = append(names, string(name))
		}
		return s.leaveOut(d, "the options "+strings.Join(names, ", "), s.create(ctx, d, options))
	}
	return nil
}

func (s *store) create(ctx context.Context, d *destination, options rawbson.Doc) error {
	var command rawbson.Builder
	command.String("create", d.writeName())
	command.Elements(options)
	return s.write(ctx, d.database, &command).Err()
}

// leaveOut turns the store's refusal of something into a notice. Any other error stays one.
func (s *store) leaveOut(d *destination, what string, err error) error {
	refusal, ok := errors.AsType[mongo.CommandError](err)
	if !ok || refusal.Code == 0 || failsEveryWrite(mongoerr.Code(refusal.Code)) {
		return err
	}
	s.notice(docfile.Notice{Loss: true, Text: fmt.Sprintf("%s: left out %s: %s", d, what, d.withRealName(refusal.Message))})
	return nil
}

// finish makes the empty collections and the indexes, and only then replaces any old collection.
func (s *store) finish(ctx context.Context, all []*destination) error {
	for _, d := range all {
		if d.prepared || d.declared {
			if err := s.complete(ctx, d); err != nil {
				return fmt.Errorf("%s: %w", d, err)
			}
		}
	}
	for _, d := range all {
		if err := s.replace(context.WithoutCancel(ctx), d); err != nil {
			return fmt.Errorf("replace %s: %w", d, err)
		}
	}
	return nil
}

func (s *store) complete(ctx context.Context, d *destination) error {
	if err := s.prepare(ctx, d); err != nil || d.isView() {
		return err
	}
	if d.counts.Inserted+d.counts.Replaced == 0 {
		if err := s.create(ctx, d, nil); err != nil && !mongoerr.Received(err, mongoerr.NamespaceExists) {
			return err
		}
	}
	if err := s.checkAside(ctx, d); err != nil {
		return err
	}
	for _, from := range d.from {
		for _, spec := range from.Indexes {
			if err := s.createIndex(ctx, d, spec); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkAside makes sure that no other import has touched the collection that is to replace d.
func (s *store) checkAside(ctx context.Context, d *destination) error {
	if d.aside == "" || d.options().Get("capped").Truthy() {
		return nil
	}
	n, err := s.collection(d).EstimatedDocumentCount(ctx)
	if err == nil && n != d.counts.Inserted {
		return fmt.Errorf("%d documents were loaded, but %d are there; is another import of it running?", d.counts.Inserted, n)
	}
	return err
}

func (s *store) createIndex(ctx context.Context, d *destination, spec rawbson.Doc) error {
	name := spec.Get("name")
	if name.Identical(rawbson.String(idrule.IndexName)) || spec.Get("clustered").Truthy() {
		return nil
	}
	var command rawbson.Builder
	command.String("createIndexes", d.writeName())
	command.StartArray("indexes")
	command.StartDoc("")
	for option, v := range spec.All() {
		switch string(option) {
		case "v", "ns", "background", "dropDups", "safe": // They tell how the old index was built, not what it is.
		default:
			command.Element(option, v)
		}
	}
	command.End()
	command.End()
	err := s.write(ctx, d.database, &command).Err()
	return s.leaveOut(d, "the index "+name.String(), err)
}

func (s *store) replace(ctx context.Context, d *destination) error {
	if d.aside == "" {
		return nil
	}
	var command rawbson.Builder
	command.String("renameCollection", d.database+"."+d.aside)
	command.String("to", d.String())
	command.Bool("dropTarget", true)
	err := s.write(ctx, "admin", &command).Err()
	if err == nil {
		d.aside, d.swapped = "", true
	}
	return err
}

// abandon drops what was loaded aside, and takes it out of the counts.
func (s *store) abandon(ctx context.Context, all []*destination) error {
	var errs []error
	for _, d := range all {
		if d.aside != "" {
			errs = append(errs, s.collection(d).Drop(ctx))
		}
		if c := &d.counts; !d.swapped {
			c.Read -= c.Inserted + c.Replaced
			c.Inserted, c.Replaced = 0, 0
		}
	}
	return errors.Join(errs...)
}
