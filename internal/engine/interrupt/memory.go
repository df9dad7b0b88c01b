package interrupt

// Hold records that one stream of c's command now keeps size bytes between two
// documents. The stream owns share, which starts at zero, and holds zero bytes
// once it is closed. The sum is what the command's cursor costs while it is idle.
func (c *Checker) Hold(share *int, size int) {
	if c != nil {
		c.held += size - *share
	}
	*share = size
}

// Held returns the sum of what [Checker.Hold] has recorded.
func (c *Checker) Held() int { return c.held }
