package docfile

func (r *reading) readTable() error { return r.failf("CSV is not supported") }
