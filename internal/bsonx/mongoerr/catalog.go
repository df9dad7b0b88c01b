package mongoerr

// Validators and views.
const (
	RandInValidator Code = 3040500
	ClusteredView   Code = 6026500
)
