package journal

import (
	"fmt"
	"slices"
)

// unknownFreelist is used as the free list's page ID for a file that bbolt has open. bbolt does not
// expose the real ID, and uses its own copy of the list in memory.
const unknownFreelist = 0

// seenPages marks the pages of a file that have been found in the tree or the free list.
type seenPages []bool

// checkPages checks that every page is either used exactly once or free. Otherwise a damaged pointer could
// lead to an old but valid copy of a page, and a damaged free list could make bbolt overwrite records.
func (f pageFile) checkPages() error {
	c := make(seenPages, f.pages)
	top, err := f.page(f.root)
	if err != nil {
		return err
	}
	if err := c.mark(top.id, top.size/pageSize); err != nil {
		return err
	}
	root, err := f.bucket()
	if err != nil {
		return err
	}
	if err := c.markTree(root); err != nil {
		return err
	}
	if f.freelist == unknownFreelist {
		return nil
	}
	if err := c.markFree(f); err != nil {
		return err
	}
	if lost := slices.Index(c[firstDataPage:], false); lost >= 0 {
		return fmt.Errorf("page %d is neither in use nor free", firstDataPage+lost)
	}
	return nil
}

func (c seenPages) mark(first, span uint64) error {
	for i := range span {
		id := first + i
		if id < firstDataPage || id >= uint64(len(c)) {
			return fmt.Errorf("page %d is outside the file", id)
		}
		if c[id] {
			return fmt.Errorf("page %d is used twice", id)
		}
		c[id] = true
	}
	return nil
}

func (c seenPages) markTree(n node) error {
	if n.id != 0 {
		if err := c.mark(n.id, n.size/pageSize); err != nil {
			return err
		}
	}
	if n.flags == leafPage {
		return nil
	}
	for _, e := range n.elements {
		child, err := n.child(e)
		if err != nil {
			return err
		}
		if err := c.markTree(child); err != nil {
			return err
		}
	}
	return nil
}

func (c seenPages) markFree(f pageFile) error {
	list, err := f.page(f.freelist)
	if err != nil {
		return err
	}
	if list.flags != freelistPage {
		return fmt.Errorf("page %d is not the free list", list.id)
	}
	if err := c.mark(list.id, list.size/pageSize); err != nil {
		return err
	}
	at, length := uint64(pageHeaderSize), uint64(list.count)
	// If the length does not fit in the header, bbolt stores it in place of the first ID.
	if length == 0xFFFF {
		at, length = at+8, min(native.Uint64(list.start[at:]), f.pages)
	}
	ids, err := list.bytesAt(at, length*8)
	if err != nil {
		return err
	}
	for id := range slices.Chunk(ids, 8) {
		if err := c.mark(native.Uint64(id), 1); err != nil {
			return err
		}
	}
	return nil
}
