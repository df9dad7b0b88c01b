package objectid_test

import (
	"bytes"
	"errors"
	"reflect"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/objectid"
)

type document[ID comparable] struct {
	ID      ID `bson:"_id"`
	Zero    ID
	Omitted ID `bson:",omitempty"`
	Pointer *ID
	Nil     *ID
	List    []ID
	Keys    map[ID]int32
}

func newDocument[ID comparable](id ID) document[ID] {
	return document[ID]{ID: id, Pointer: &id, List: []ID{id}, Keys: map[ID]int32{id: 1}}
}

func marshalBSON(t *testing.T, v any) bson.Raw {
	t.Helper()
	raw, err := bson.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func TestBSONIsTheSameAsTheDriversType(t *testing.T) {
	in := newDocument(sample)
	got, want := marshalBSON(t, in), marshalBSON(t, newDocument(bson.ObjectID(sample)))
	if !bytes.Equal(got, want) {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
	var out document[objectid.ID]
	if err := bson.Unmarshal(got, &out); err != nil || !reflect.DeepEqual(in, out) {
		t.Errorf("got %+v, %v", out, err)
	}
	text, err := bson.MarshalExtJSON(bson.M{"_id": sample}, true, false)
	if err != nil || string(text) != `{"_id":{"$oid":"`+digits+`"}}` {
		t.Errorf("as Extended JSON: %s, %v", text, err)
	}
}

func TestBSONOtherTypes(t *testing.T) {
	decode := func(value any) (objectid.ID, error) {
		out := struct{ V objectid.ID }{earlier}
		err := bson.Unmarshal(marshalBSON(t, bson.M{"v": value}), &out)
		return out.V, err
	}
	for value, want := range map[any]objectid.ID{digits: sample, bson.Null{}: {}, bson.Undefined{}: {}} {
		if id, err := decode(value); err != nil || id != want {
			t.Errorf("%#v gave %v, %v", value, id, err)
		}
	}
	for _, value := range []any{"ann@test.org", "", 12, sample[:], bson.M{"a": int32(1)}} {
		if id, err := decode(value); !errors.Is(err, objectid.ErrSyntax) || id != earlier {
			t.Errorf("%#v gave %v, %v", value, id, err)
		}
	}
}

func FuzzUnmarshalBSONValue(f *testing.F) {
	f.Add(byte(bson.TypeObjectID), sample[:])
	f.Add(byte(bson.TypeString), []byte("\x19\x00\x00\x00"+digits+"\x00"))
	f.Add(byte(bson.TypeString), []byte("\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, typ byte, data []byte) {
		var id objectid.ID
		if id.UnmarshalBSONValue(typ, data) != nil {
			return
		}
		var want bson.ObjectID
		if err := bson.UnmarshalValue(bson.Type(typ), data, &want); err != nil || id != objectid.ID(want) {
			t.Errorf("type %d, %q gave %v; the driver gives %v, %v", typ, data, id, want, err)
		}
	})
}
