package target

import (
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"
)

// WriteConcern returns the write concern that the URI asks for, or nil.
// The driver does not add it to a command that is sent with RunCommand.
func (t *Target) WriteConcern() bson.D {
	uri, err := connstring.Parse(t.location)
	if err != nil {
		return nil
	}
	var concern bson.D
	if uri.WString != "" {
		concern = append(concern, bson.E{Key: "w", Value: uri.WString})
	} else if uri.WNumberSet {
		concern = append(concern, bson.E{Key: "w", Value: uri.WNumber})
	}
	if uri.JSet {
		concern = append(concern, bson.E{Key: "j", Value: uri.J})
	}
	return concern
}
