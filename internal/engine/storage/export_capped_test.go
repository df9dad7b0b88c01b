package storage

func (c *Collection) OrderKey(serial uint64) []byte { return c.orderKey(nil, serial) }

// PebbleSteps counts the keys that the scanner has stepped over, deleted ones included.
func (s *Scanner) PebbleSteps() int {
	const internal = 1 // Pebble counts the calls of its user at 0.
	stats := s.it.Stats()
	return stats.ForwardStepCount[internal] + stats.ReverseStepCount[internal]
}
