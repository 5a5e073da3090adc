package lean

import (
	"reflect"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// filter lists the fields to keep of a protobuf message, by field number. All others are removed.
type filter struct {
	keepAll bool
	fields  [64]*filter
}

// newFilter returns a filter that keeps the fields at these paths, such as "Spec.NodeName". It panics on a path that the type does not have.
func newFilter(message reflect.Type, paths []string) *filter {
	root := new(filter)
	for _, path := range paths {
		f, t := root, message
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
			if f.fields[number] == nil {
				f.fields[number] = new(filter)
			}
			f, t = f.fields[number], field.Type
		}
		f.keepAll = true
	}
	return root
}

// apply appends what is kept of the message to out. It reports false for a message that it cannot read.
func (f *filter) apply(out, message []byte) ([]byte, bool) {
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
		case int(number) >= len(f.fields) || f.fields[number] == nil:
		case f.fields[number].keepAll || wire != protowire.BytesType:
			out = append(out, field...)
		default:
			// Filter the nested message behind its old length prefix, and then rewrite the prefix.
			// The new prefix fits, because the message can only shrink.
			inner, _ := protowire.ConsumeBytes(field[tagSize:])
			length, body := len(out)+tagSize, len(out)+len(field)-len(inner)
			var ok bool
			if out, ok = f.fields[number].apply(append(out, field[:len(field)-len(inner)]...), inner); !ok {
				return nil, false
			}
			out = protowire.AppendBytes(out[:length], out[body:])
		}
	}
	return out, true
}
