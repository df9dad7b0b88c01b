package command

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

// inspecting runs f on the collection that the command names, which must exist.
func (c *call) inspecting(f func(*storage.Tx, *storage.Collection) error) error {
	ns := c.namespace()
	return c.reading(func(tx *storage.Tx) error {
		coll, err := existingHolder(tx, ns)
		if err != nil {
			return err
		}
		return f(tx, coll)
	})
}

func validate(c *call) error {
	return c.inspecting(func(tx *storage.Tx, coll *storage.Collection) error {
		verdict, err := tx.Verify(coll)
		c.reply.String("ns", coll.Namespace.String())
		c.reply.Value("uuid", coll.UUID)
		var invalid int64
		if err == nil && len(verdict.Faults) == 0 { // A damaged document cannot be judged.
			invalid, err = c.countInvalid(tx, coll)
		}
		c.reply.Int("nNonCompliantDocuments", invalid)
		c.reply.Int("nrecords", verdict.Documents)
		c.reply.Int("nIndexes", coll.IndexCount())
		c.reply.StartDoc("keysPerIndex")
		for i, ix := range coll.Indexes {
			if i > 0 || coll.HasIDIndex() {
				c.reply.Int(ix.Name, verdict.Keys[i])
			}
		}
		c.reply.End()
		c.reply.Bool("valid", len(verdict.Faults) == 0)
		c.reply.Bool("repaired", false)
		var warnings []string
		if invalid > 0 {
			warnings = append(warnings, "Detected one or more documents not compliant with the collection's schema.")
		}
		addStrings(&c.reply, "warnings", warnings...)
		addStrings(&c.reply, "errors", verdict.Faults...)
		return err
	})
}

// checkFiles verifies the checksums of all files, which belong to no one collection.
func checkFiles(c *call) error {
	files, faults, err := c.store.VerifyFiles(&c.check)
	c.reply.Int("files", int64(files))
	c.reply.Bool("valid", len(faults) == 0)
	c.reply.StartArray("errors")
	for _, fault := range faults {
		c.reply.String("", fault.Error())
	}
	c.reply.End()
	return err
}

// compact compacts the whole store, whose collections share their files.
func compact(c *call) error {
	if err := c.inspecting(func(*storage.Tx, *storage.Collection) error { return nil }); err != nil {
		return err
	}
	ctx := c.ctx
	if c.timeLimit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, c.deadline(c.timeLimit))
		defer cancel()
	}
	if err := c.store.Compact(ctx); err != nil {
		return cmp.Or(c.check.CheckNow(), err)
	}
	return nil
}

func fsync(c *call) error { return c.store.Sync() }

// backup copies the store into a directory of the server's machine, which only a client on that machine may name.
func backup(c *call) error {
	dir := c.text(c.name)
	switch {
	case c.err != nil:
		return c.err
	case !c.conn.client.Local:
		return mongoerr.New(mongoerr.Unauthorized, "%s may only be run from the machine that holds the store", c.name)
	case !filepath.IsAbs(dir):
		return mongoerr.New(mongoerr.BadValue, "%s needs an absolute path, got %s", c.name, rawbson.String(dir))
	}
	if err := c.store.Backup(&c.check, dir); err != nil {
		return cmp.Or(c.check.CheckNow(), mongoerr.New(mongoerr.OperationFailed, "%v", err))
	}
	return nil
}
