package audit

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/lexicon"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A schema learns which names in a collection's documents are fields, and which are the keys of maps.
type schema struct {
	objects map[string]*object // by path
	members int                // of all objects
}

// An object describes the documents at one path.
type object struct {
	count   int64
	members map[string]*member
	class   rawbson.Type // of the first value; see valueClass
	mixed   bool         // its values are of several classes, which a map's are not
	isMap   bool
}

type member struct {
	count int64
	usual bool // its name is plainly a programmer's
}

const (
	maxMembers         = 4000
	maxMembersOfObject = 500
)

// addDocument counts a document, which comes before its fields.
func (s *schema) addDocument(path []byte) {
	o := s.objects[string(path)]
	if o == nil && len(s.objects) < maxFields {
		o = &object{members: map[string]*member{}}
		s.objects[string(path)] = o
	}
	if o != nil {
		o.count++
	}
}

// addField counts a field of the document at parent, and classifies it by what is known so far.
func (s *schema) addField(parent []byte, field rawbson.Element) links.NameClass {
	o := s.objects[string(parent)]
	if o == nil {
		return s.classify(parent, field)
	}
	if class := valueClass(field.Type); o.class == rawbson.TypeMissing {
		o.class = class
	} else if class != rawbson.TypeMissing && class != o.class {
		o.mixed = true
	}
	switch m := o.members[string(field.Name)]; {
	case m != nil:
		m.count++
	case links.LooksLikeID(field.Name):
	case len(o.members) < maxMembersOfObject && s.members < maxMembers:
		name := string(field.Name)
		o.members[name] = &member{count: 1, usual: lexicon.IsSchemaName(name, func(string) bool { return false })}
		s.members++
	case len(o.members) == maxMembersOfObject:
		o.isMap = !o.mixed
	}
	return s.classify(parent, field)
}

// valueClass makes one class of the types that ids have, and none of null.
func valueClass(t rawbson.Type) rawbson.Type {
	switch t {
	case rawbson.TypeNull:
		return rawbson.TypeMissing
	case rawbson.TypeObjectID, rawbson.TypeBinary:
		return rawbson.TypeString
	case rawbson.TypeInt32, rawbson.TypeInt64, rawbson.TypeDecimal:
		return rawbson.TypeDouble
	}
	return t
}

// findMaps marks the embedded documents whose values are of one class, under many rare and unusual names.
func (s *schema) findMaps() {
	const fewestKeys = 8
	for path, o := range s.objects {
		rare := 0
		for _, m := range o.members {
			if !m.usual && m.count*2 <= o.count {
				rare++
			}
		}
		o.isMap = o.isMap || path != "" && !o.mixed && rare >= fewestKeys
	}
}

// classify is a [links.Walker]'s Classify. An unusual name in an embedded document may be an id.
func (s *schema) classify(parent []byte, field rawbson.Element) links.NameClass {
	if links.LooksLikeID(field.Name) {
		return links.KeyName
	}
	o := s.objects[string(parent)]
	if o == nil || len(parent) == 0 && !o.isMap {
		return links.SchemaName
	}
	switch m := o.members[string(field.Name)]; {
	case m != nil && m.usual:
		return links.SchemaName
	case o.isMap:
		return links.KeyName
	}
	return links.SpelledName
}

// withStars returns a path as a Walker writes it once the maps are known.
func (s *schema) withStars(path string) string {
	var starred []byte
	for i, segment := range links.Segments(path) {
		name := []byte(segment.Name)
		isKey := segment.IsKey || s.classify(starred, rawbson.Element{Name: name}) == links.KeyName
		if i > 0 {
			starred = append(starred, '.')
		}
		if isKey {
			starred = append(starred, '*')
		} else {
			starred = links.AppendName(starred, name)
		}
	}
	return string(starred)
}

// A fieldName is the name of a field in the documents at a path.
type fieldName struct{ parent, name string }

// fixedNames returns the unusual names that the data shows to be no map keys: nearly every document
// at their path has them, and those are whole documents or hold values of several classes.
func (s *schema) fixedNames() (fixed map[fieldName]bool) {
	const fewestDocuments, fewestEmbedded = 2, 5
	for parent, o := range s.objects {
		isFixed := parent == "" && o.count >= fewestDocuments || o.mixed && o.count >= fewestEmbedded
		for name, m := range o.members {
			if !isFixed || m.usual || m.count*10 < o.count*9 {
				continue
			}
			if fixed == nil {
				fixed = map[fieldName]bool{}
			}
			fixed[fieldName{parent, name}] = true
		}
	}
	return fixed
}
