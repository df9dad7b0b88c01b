package storage

// padding is how far a log is filled ahead with zeros. Pebble reads them as the log's end,
// as it must, since some file systems leave zeros there after a crash.
const padding = 256 << 10

// A logFile is a write-ahead log, whose syncs are left to the journal.
type logFile struct {
	*file
	journal *journal
	padded  int64 // the file holds zeros up to here
}

func (f *logFile) Write(p []byte) (int, error) {
	f.pad(len(p))
	defer f.journal.noteWrite()
	return f.file.Write(p)
}

// pad makes the syncs of small writes cheaper, while writers wait for them: a file
// that does not grow needs no change of the file system's own journal.
func (f *logFile) pad(next int) {
	end := f.content.size + int64(next)
	if end <= f.padded || next > padding/16 || !f.journal.awaited.Swap(false) {
		return
	}
	f.padded = end + padding
	f.disk.change(func() error {
		_, err := f.WriteAt(make([]byte, padding), end)
		return err
	})
}

func (*logFile) Sync() error                { return nil }
func (*logFile) SyncData() error            { return nil }
func (*logFile) SyncTo(int64) (bool, error) { return false, nil }

func (f *logFile) Close() error {
	j := f.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	j.syncLocked()
	j.recordSyncedLocked()
	j.log = nil
	return f.file.Close()
}
