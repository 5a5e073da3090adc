package lean

import (
	"reflect"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// sieve says, by protobuf field number, what to keep of a message. A field that it lacks is cut.
type sieve struct {
	whole  bool
	fields [64]*sieve
}

// sieveOf keeps the fields at these paths of Go names. It panics on one that the type does not have.
func sieveOf(message reflect.Type, paths []string) *sieve {
	root := new(sieve)
	for _, path := range paths {
		s, t := root, message
		for name := range strings.SplitSeq(path, ".") {
			for t.Kind() != reflect.Struct {
				t = t.Elem()
			}
			field, _ := t.FieldByName(name)
			// A tag reads like "bytes,1,opt,name=metadata".
			_, rest, _ := strings.Cut(field.Tag.Get("protobuf"), ",")
			digits, _, _ := strings.Cut(rest, ",")
			number, err := strconv.Atoi(digits)
			if err != nil {
				panic(message.Name() + " has no field " + path)
			}
			if s.fields[number] == nil {
				s.fields[number] = new(sieve)
			}
			s, t = s.fields[number], field.Type
		}
		s.whole = true
	}
	return root
}

// apply appends what is kept of the message to out. It reports false for a message that it cannot read.
func (s *sieve) apply(out, message []byte) ([]byte, bool) {
	for len(message) > 0 {
		number, wire, tagSize := protowire.ConsumeTag(message)
		if tagSize < 0 {
			return nil, false
		}
		valueSize := protowire.ConsumeFieldValue(number, wire, message[tagSize:])
		if valueSize < 0 {
			return nil, false
		}
		field := message[:tagSize+valueSize]
		message = message[len(field):]
		switch {
		case int(number) >= len(s.fields) || s.fields[number] == nil:
		case s.fields[number].whole || wire != protowire.BytesType:
			out = append(out, field...)
		default:
			// The old length holds the place of the new one, which is no longer.
			inner, _ := protowire.ConsumeBytes(field[tagSize:])
			length, body := len(out)+tagSize, len(out)+len(field)-len(inner)
			var ok bool
			if out, ok = s.fields[number].apply(append(out, field[:len(field)-len(inner)]...), inner); !ok {
				return nil, false
			}
			out = protowire.AppendBytes(out[:length], out[body:])
		}
	}
	return out, true
}
