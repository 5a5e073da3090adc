package event

import (
	"encoding/binary"
	"slices"
)

// Peek returns a record's time, and whether it has the type of one of the given bodies, without decoding it.
// A record with a truncated header counts as a match, so that the caller decodes it and gets the error.
func Peek(record []byte, types []Body) (Time, bool) {
	kind, size := binary.Uvarint(record)
	if size <= 0 {
		return 0, true
	}
	at, size := binary.Uvarint(record[size:])
	return Time(at), size <= 0 || slices.ContainsFunc(types, func(b Body) bool { return b.code() == code(kind) })
}
