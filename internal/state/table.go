package state

import (
	"iter"
	"strings"

	"github.com/tidwall/btree"
)

// Table is an ordered copy-on-write map with keys of two parts. The zero Table
// is empty. The first part is a namespace, a rollout or empty; the second a name.
type Table[T any] struct {
	tree *btree.BTreeG[row]
	// frozen is a copy of tree, kept until the next write.
	frozen *btree.BTreeG[row]
	// buffer is set only within Build.
	buffer *writeBuffer
}

type key struct{ scope, name string }

func (k key) less(other key) bool {
	if order := strings.Compare(k.scope, other.scope); order != 0 {
		return order < 0
	}
	return k.name < other.name
}

// row is not generic. If it were, every package that touches a State would
// compile the whole B-tree again for each table, at about ten seconds a package.
type row struct {
	key
	value any
}

// degree is half of the library's default, because each batch of events copies the tree nodes that it writes to.
const degree = 16

func newTree() *btree.BTreeG[row] {
	return btree.NewBTreeGOptions(func(a, b row) bool { return a.less(b.key) }, btree.Options{Degree: degree, NoLocks: true})
}

// Get returns the value at the key, or the zero value.
func (t *Table[T]) Get(scope, name string) (value T) {
	found, buffered := row{key: key{scope, name}}, false
	if t.buffer != nil {
		found.value, buffered = t.buffer.values[found.key]
	}
	if !buffered && t.tree != nil {
		found, _ = t.tree.Get(found)
	}
	value, _ = found.value.(T)
	return value
}

// Set stores value at the key.
func (t *Table[T]) Set(scope, name string, value T) { t.write(row{key{scope, name}, value}) }

// Delete removes the key.
func (t *Table[T]) Delete(scope, name string) { t.write(row{key: key{scope, name}}) }

func (t *Table[T]) write(r row) {
	switch d := t.buffer; {
	case d == nil:
		t.store(r)
	case d.greatest.less(r.key):
		// A snapshot's rows arrive sorted, and the tree appends those quickly.
		d.greatest = r.key
		t.store(r)
	default:
		d.values[r.key] = r.value
	}
}

// store puts a row into the tree or, if it has no value, deletes it.
func (t *Table[T]) store(r row) {
	if t.tree == nil {
		t.tree = newTree()
	}
	t.frozen = nil
	if r.value == nil {
		t.tree.Delete(r)
	} else {
		t.tree.Set(r)
	}
}

// Len returns the number of keys.
func (t *Table[T]) Len() int {
	if t.flush(); t.tree == nil {
		return 0
	}
	return t.tree.Len()
}

// All yields every value in key order. The table must not be written meanwhile.
func (t *Table[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		if t.flush(); t.tree != nil {
			t.tree.Scan(func(r row) bool { return yield(r.value.(T)) })
		}
	}
}

// In yields the values of one scope by name. The table must not be written meanwhile.
func (t *Table[T]) In(scope string) iter.Seq[T] { return t.WithPrefix(scope, "") }

// WithPrefix yields the values of one scope whose name begins with prefix. The table must not be written meanwhile.
func (t *Table[T]) WithPrefix(scope, prefix string) iter.Seq[T] {
	return func(yield func(T) bool) {
		if t.flush(); t.tree != nil {
			t.tree.Ascend(row{key: key{scope, prefix}}, func(r row) bool {
				return r.scope == scope && strings.HasPrefix(r.name, prefix) && yield(r.value.(T))
			})
		}
	}
}

func (t *Table[T]) freeze() Table[T] {
	if t.tree != nil && t.frozen == nil {
		t.frozen = t.tree.Copy()
	}
	return Table[T]{tree: t.frozen}
}
