package awkward

// EndlessFilter is a filter, in Extended JSON, that takes hours over any document
// but little memory. A command that has it runs until it is interrupted.
const EndlessFilter = `{"$expr":{"$reduce":{"input":{"$range":[0,5000]},"initialValue":"$_id","in":
	{"$reduce":{"input":{"$range":[0,5000]},"initialValue":"$$value","in":
	{"$reduce":{"input":{"$range":[0,5000]},"initialValue":"$$value","in":{"$max":["$_id","$$this"]}}}}}}}}`
