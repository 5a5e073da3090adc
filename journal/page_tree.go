package journal

import (
	"bytes"
	"errors"
	"fmt"
	"sort"
)

const (
	bucketName = "journal"
	// maxDepth is deeper than any valid tree. It stops a descent into a cycle of pages.
	maxDepth = 12
)

// errStop ends a walk early. It never leaves the package.
var errStop = errors.New("stop")

func ignoreStop(err error) error {
	if errors.Is(err, errStop) {
		return nil
	}
	return err
}

// node is a branch or leaf of the one bucket that a segment has.
type node struct {
	page
	elements []element
	depth    int
}

func (f pageFile) bucket() (node, error) {
	top, err := f.page(f.root)
	if err != nil {
		return node{}, err
	}
	buckets, err := top.elements()
	if err != nil {
		return node{}, err
	}
	b := buckets[0]
	if len(buckets) != 1 || b.flags != bucketElement || string(b.key) != bucketName || b.valueSize < bucketHeaderSize {
		return node{}, fmt.Errorf("page %d does not hold the bucket %q", top.id, bucketName)
	}
	value, err := top.value(b)
	if err != nil {
		return node{}, err
	}
	var root page
	if id, inline := native.Uint64(value), value[bucketHeaderSize:]; id != 0 {
		if root, err = f.page(id); err != nil {
			return node{}, err
		}
	} else if len(inline) >= pageHeaderSize && native.Uint64(inline) == 0 && native.Uint16(inline[8:]) == leafPage {
		root = f.pageFrom(0, inline, uint64(len(inline)))
	} else {
		return node{}, fmt.Errorf("page %d holds an invalid bucket", top.id)
	}
	elements, err := root.elements()
	return node{page: root, elements: elements}, err
}

// child returns the node that branch element e points to. No entry is ever deleted, so e's key must
// equal the child's first key.
func (n node) child(e element) (node, error) {
	if n.depth == maxDepth {
		return node{}, fmt.Errorf("page %d is part of a cycle", n.id)
	}
	p, err := n.file.page(e.child)
	if err != nil {
		return node{}, err
	}
	elements, err := p.elements()
	if err != nil {
		return node{}, err
	}
	if !bytes.Equal(elements[0].key, e.key) {
		return node{}, fmt.Errorf("page %d does not belong under page %d", p.id, n.id)
	}
	return node{page: p, elements: elements, depth: n.depth + 1}, nil
}

// floorIndex finds the last element that is not after key, or else the first.
func (n node) floorIndex(key []byte) int {
	after := sort.Search(len(n.elements), func(i int) bool { return bytes.Compare(n.elements[i].key, key) > 0 })
	return max(after-1, 0)
}

// floor finds the last entry that is not after key, or else the first.
func (n node) floor(key []byte) (leaf node, e element, err error) {
	for {
		e = n.elements[n.floorIndex(key)]
		if n.flags == leafPage {
			return n, e, nil
		}
		if n, err = n.child(e); err != nil {
			return node{}, element{}, err
		}
	}
}

func (n node) get(key []byte, what string) ([]byte, error) {
	leaf, e, err := n.floor(key)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(e.key, key) || e.flags != 0 {
		return nil, fmt.Errorf("its %s is missing", what)
	}
	return leaf.value(e)
}

// ascend visits the entries from a key on, until visit returns an error.
func (n node) ascend(from []byte, visit func(leaf node, e element) error) error {
	for _, e := range n.elements[n.floorIndex(from):] {
		if n.flags == leafPage {
			if e.flags != 0 {
				return fmt.Errorf("page %d holds an entry of the wrong kind", n.id)
			}
			if bytes.Compare(e.key, from) < 0 {
				continue
			}
			if err := visit(n, e); err != nil {
				return err
			}
			continue
		}
		child, err := n.child(e)
		if err != nil {
			return err
		}
		if err := child.ascend(from, visit); err != nil {
			return err
		}
	}
	return nil
}
