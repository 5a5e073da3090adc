package event

import (
	"hash/maphash"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// quick reads the CBOR that Encode writes, several times faster than the library, and lets events
// share the strings and labels that they repeat. It gives up on anything else, so the library
// alone says what is an error. A test holds the two to the same answers.
type quick struct {
	data []byte
	// at is an offset, since moving a slice along would cost a write barrier for each item.
	at int
	// copied is data, if the body's strings are to be parts of that one copy.
	copied string
	// Each slot remembers the last value that hashed to it.
	texts  [1 << 13]hashedText
	labels [1 << 12]encodedLabels
	// last is the labels that were read last. In a snapshot, the pods of a workload come together.
	last *encodedLabels
}

var (
	quicks    = sync.Pool{New: func() any { return new(quick) }}
	quickSeed = maphash.MakeSeed()
)

// readQuickly fills a blank body. If it reports false, the body is spoilt.
func readQuickly(data []byte, body Body) bool {
	q, _ := quicks.Get().(*quick)
	q.data, q.at = data, 0
	// Objects are many and last, so they share what they can and keep no more than they need.
	if _, lasts := body.(Object); !lasts {
		q.copied = string(data)
	}
	read := readers[body.code()](q, reflect.ValueOf(body).Elem()) && q.left() == 0
	q.data, q.copied = nil, ""
	quicks.Put(q)
	return read
}

// The first three bits of a CBOR item, and the two items that are read whole (RFC 8949, section 3).
const (
	cborUnsigned = 0 << 5
	cborNegative = 1 << 5
	cborText     = 3 << 5
	cborArray    = 4 << 5
	cborMap      = 5 << 5
	cborFalse    = 0xf4
	cborTrue     = 0xf5
)

// maxQuickItems is within the library's limit on the length of an array.
const maxQuickItems = 1 << 16

// head takes the start of an item of the given major type, and returns its number or length.
func (q *quick) head(major byte) (n uint64, ok bool) {
	if q.left() == 0 || q.data[q.at]&0xe0 != major {
		return 0, false
	}
	short := q.data[q.at] & 0x1f
	if short < 24 {
		q.at++
		return uint64(short), true
	}
	size := 1 << (short - 24)
	if size > 8 || size >= q.left() {
		return 0, false
	}
	for _, b := range q.data[q.at+1:][:size] {
		n = n<<8 | uint64(b)
	}
	q.at += 1 + size
	return n, true
}

func (q *quick) left() int { return len(q.data) - q.at }

// length takes the start of a text or an array, whose every item needs a byte at least.
func (q *quick) length(major byte) (int, bool) {
	n, ok := q.head(major)
	return int(n), ok && n <= uint64(q.left())
}

// reader sets a zero value from the next item.
type reader func(*quick, reflect.Value) bool

var readers = func() []reader {
	byCode := make([]reader, slices.Max(slices.Collect(maps.Keys(blanks)))+1)
	for number, maker := range blanks {
		byCode[number] = readerOf(reflect.TypeOf(maker()).Elem())
	}
	return byCode
}()

func readerOf(t reflect.Type) reader {
	switch t.Kind() {
	case reflect.String:
		return (*quick).text
	case reflect.Bool:
		return (*quick).flag
	case reflect.Int, reflect.Int64:
		return (*quick).signed
	case reflect.Uint64:
		return (*quick).unsigned
	case reflect.Pointer:
		target, read := t.Elem(), readerOf(t.Elem())
		return func(q *quick, v reflect.Value) bool {
			v.Set(reflect.New(target))
			return read(q, v.Elem())
		}
	case reflect.Slice, reflect.Array:
		if t == reflect.TypeFor[Labels]() {
			return (*quick).sharedLabels
		}
		return listReader(readerOf(t.Elem()))
	case reflect.Struct:
		return structReader(t)
	default:
		return func(*quick, reflect.Value) bool { return false }
	}
}

func (q *quick) text(v reflect.Value) bool {
	data, ok := q.textBytes()
	switch {
	case !ok:
	case q.copied != "":
		v.SetString(q.copied[q.at-len(data) : q.at])
	default:
		v.SetString(q.shared(data))
	}
	return ok
}

func (q *quick) textBytes() (data []byte, ok bool) {
	n, ok := q.length(cborText)
	if ok {
		data = q.data[q.at:][:n]
		q.at += n
	}
	return data, ok
}

func (q *quick) flag(v reflect.Value) bool {
	if q.left() == 0 || q.data[q.at] != cborFalse && q.data[q.at] != cborTrue {
		return false
	}
	v.SetBool(q.data[q.at] == cborTrue)
	q.at++
	return true
}

func (q *quick) signed(v reflect.Value) bool {
	n, ok := q.head(cborUnsigned)
	value := int64(n)
	if !ok {
		n, ok = q.head(cborNegative)
		value = ^int64(n)
	}
	v.SetInt(value)
	return ok && n <= math.MaxInt64 && !v.OverflowInt(value)
}

func (q *quick) unsigned(v reflect.Value) bool {
	n, ok := q.head(cborUnsigned)
	v.SetUint(n)
	return ok
}

func listReader(read reader) reader {
	return func(q *quick, v reflect.Value) bool {
		n, ok := q.length(cborArray)
		if !ok || n == 0 || n > maxQuickItems {
			return false
		}
		if v.Kind() == reflect.Slice {
			v.Grow(n)
			v.SetLen(n)
			v.SetCap(n)
		}
		ok = n == v.Len()
		for i := 0; ok && i < n; i++ {
			ok = read(q, v.Index(i))
		}
		return ok
	}
}

// numbered is a field of a struct, or of one that it embeds without a number.
type numbered struct {
	path []int
	read reader
}

func structReader(t reflect.Type) reader {
	fields := new([64]numbered)
	numberFields(fields, t, nil)
	return func(q *quick, v reflect.Value) bool {
		n, ok := q.length(cborMap)
		for seen := uint64(0); ok && n > 0; n-- {
			number, isNumber := q.head(cborUnsigned)
			if !isNumber || number >= uint64(len(fields)) || fields[number].read == nil || seen&(1<<number) != 0 {
				return false
			}
			seen |= 1 << number
			field := v
			for _, i := range fields[number].path {
				field = field.Field(i)
			}
			ok = fields[number].read(q, field)
		}
		return ok
	}
}

func numberFields(fields *[64]numbered, t reflect.Type, within []int) {
	for field := range t.Fields() {
		path := append(within[:len(within):len(within)], field.Index...)
		tag, _, _ := strings.Cut(field.Tag.Get("cbor"), ",")
		if number, err := strconv.Atoi(tag); err == nil && number < len(fields) {
			fields[number] = numbered{path, readerOf(field.Type)}
		} else if field.Anonymous && tag == "" {
			numberFields(fields, field.Type, path)
		}
	}
}
