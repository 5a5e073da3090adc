package lean

import (
	"encoding/binary"
	"reflect"
	"strconv"
	"strings"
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

// The two wire types that Kubernetes' own types use.
const (
	wireNumber = 0
	wireBytes  = 2
)

// apply appends what is kept of the message to out. It reports false for a message that it cannot read.
func (s *sieve) apply(out, message []byte) ([]byte, bool) {
	for len(message) > 0 {
		tag, tagSize := binary.Uvarint(message)
		if tagSize <= 0 {
			return nil, false
		}
		number, numberSize := binary.Uvarint(message[tagSize:])
		start := tagSize + numberSize
		end := start
		switch wire := tag & 7; {
		case numberSize > 0 && wire == wireNumber:
		case numberSize > 0 && wire == wireBytes && number <= uint64(len(message)-start):
			end += int(number)
		default:
			return nil, false
		}
		var inner *sieve
		if field := tag >> 3; field < uint64(len(s.fields)) {
			inner = s.fields[field]
		}
		switch {
		case inner == nil:
		case inner.whole || tag&7 != wireBytes:
			out = append(out, message[:end]...)
		default:
			// The old length holds the place of the new one, which is no longer.
			head := len(out) + tagSize
			var ok bool
			if out, ok = inner.apply(append(out, message[:start]...), message[start:end]); !ok {
				return nil, false
			}
			body := out[head+numberSize:]
			out = append(binary.AppendUvarint(out[:head], uint64(len(body))), body...)
		}
		message = message[end:]
	}
	return out, true
}
