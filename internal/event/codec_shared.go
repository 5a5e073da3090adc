package event

import (
	"bytes"
	"hash/maphash"
	"reflect"
)

// hashedText has the hash at hand, so that a miss need not fetch the text from memory.
type hashedText struct {
	hash uint64
	text string
}

type encodedLabels struct {
	encoded []byte
	labels  Labels
}

func (q *quick) shared(data []byte) string {
	hash := maphash.Bytes(quickSeed, data)
	slot := &q.texts[hash%uint64(len(q.texts))]
	if slot.hash != hash || slot.text != string(data) {
		*slot = hashedText{hash, string(data)}
	}
	return slot.text
}

func (q *quick) sharedLabels(v reflect.Value) bool {
	from := q.at
	if q.last == nil || !bytes.HasPrefix(q.data[from:], q.last.encoded) {
		if !q.eachLabel(func(_, _ []byte) {}) {
			return false
		}
		encoded := q.data[from:q.at]
		q.last = &q.labels[maphash.Bytes(quickSeed, encoded)%uint64(len(q.labels))]
		if !bytes.Equal(q.last.encoded, encoded) {
			q.at = from
			*q.last = encodedLabels{append(q.last.encoded[:0], encoded...), q.newLabels()}
		}
	}
	q.at = from + len(q.last.encoded)
	v.Set(reflect.ValueOf(&q.last.labels).Elem())
	return true
}

func (q *quick) newLabels() Labels {
	var gathered [64]Label
	labels := gathered[:0]
	q.eachLabel(func(key, value []byte) { labels = append(labels, Label{Key: q.shared(key), Value: q.shared(value)}) })
	return append(make(Labels, 0, len(labels)), labels...)
}

func (q *quick) eachLabel(visit func(key, value []byte)) bool {
	n, ok := q.length(cborArray)
	if !ok || n == 0 || n > maxQuickItems {
		return false
	}
	for range n {
		if parts, ok := q.head(cborArray); !ok || parts != 2 {
			return false
		}
		key, keyOK := q.textBytes()
		value, valueOK := q.textBytes()
		if !keyOK || !valueOK {
			return false
		}
		visit(key, value)
	}
	return true
}
