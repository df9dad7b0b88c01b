package main

import (
	"errors"
	"path/filepath"

	"github.com/dozen/dozen"
)

func wire(l *lab) error {
	ours, err := l.start("dozen")
	if err != nil {
		return err
	}
	theirs, err := l.start("mongod")
	if err != nil {
		return err
	}
	return runWorkloads(l.ctx, ours.client, theirs.client, l.scale, l.workloads)
}

// inProcess uses a store on disk, as durable as a served one.
func inProcess(l *lab) (err error) {
	theirs, err := l.start("mongod")
	if err != nil {
		return err
	}
	db, err := dozen.Open(filepath.Join(l.dir, "inprocess"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	ours, err := db.Connect()
	if err != nil {
		return err
	}
	chosen, err := choose("findone-id-1,insertone,updateone")
	if err != nil {
		return err
	}
	const longer = 3 // Otherwise a round is over in a few milliseconds.
	return runWorkloads(l.ctx, ours, theirs.client, longer*l.scale, chosen)
}
