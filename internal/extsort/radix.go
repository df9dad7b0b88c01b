package extsort

// minRadixSort is the number of entries from which sorting by their bytes beats comparing them.
const minRadixSort = 200

// sortByDigit sorts entries by their digits, a byte at a time from the last. Those that tie stay in
// their order. It overwrites spare, which must be as long.
func sortByDigit(entries, spare []entry) {
	var differing uint64
	for _, e := range entries {
		differing |= e.digit ^ entries[0].digit
	}
	from, to := entries, spare
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) != 0 {
			sortByByte(from, to, shift)
			from, to = to, from
		}
	}
	if &from[0] != &entries[0] {
		copy(entries, from)
	}
}

func sortByByte(from, to []entry, shift int) {
	var next [256]int // for each value of the byte: first its count, and then where it goes
	for _, e := range from {
		next[byte(e.digit>>shift)]++
	}
	start := 0
	for value, count := range next {
		next[value] = start
		start += count
	}
	for _, e := range from {
		value := byte(e.digit >> shift)
		to[next[value]] = e
		next[value]++
	}
}
