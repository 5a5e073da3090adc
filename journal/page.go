package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
)

// The layout of a bbolt file, version 2.
const (
	boltMagic   = 0xED0CDAED
	boltVersion = 2

	pageSize         = 4096
	pageHeaderSize   = 16
	elementSize      = 16
	bucketHeaderSize = 16

	branchPage   = 0x01
	leafPage     = 0x02
	metaPage     = 0x04
	freelistPage = 0x10

	bucketElement = 0x01
	firstDataPage = 2
)

var native = binary.NativeEndian

// pageFile reads the pages of one bbolt transaction. It uses pread and not mmap, so that a
// truncated file gives an error instead of SIGBUS.
type pageFile struct {
	file                  *os.File
	root, freelist, pages uint64
}

// readMeta finds the newest transaction. Unlike bbolt, it requires both meta pages to be valid, because skipping
// a bad one could silently lose a batch. A crash cannot tear a meta page, since its data fits in one sector.
func readMeta(file *os.File) (pageFile, error) {
	info, err := file.Stat()
	if err != nil {
		return pageFile{}, err
	}
	if info.Size() == 0 {
		return pageFile{}, errors.New("the file is empty")
	}
	f := pageFile{file: file}
	var newest uint64
	for id := range uint64(firstDataPage) {
		b, err := f.bytesAt(id*pageSize, pageHeaderSize+64)
		if err != nil {
			return pageFile{}, err
		}
		meta := b[pageHeaderSize:]
		sum := fnv.New64a()
		_, _ = sum.Write(meta[:56])
		if native.Uint64(b) != id || native.Uint16(b[8:]) != metaPage ||
			native.Uint32(meta) != boltMagic || native.Uint32(meta[4:]) != boltVersion ||
			native.Uint32(meta[8:]) != pageSize || native.Uint64(meta[56:]) != sum.Sum64() {
			return pageFile{}, fmt.Errorf("meta page %d is invalid", id)
		}
		if tx := native.Uint64(meta[48:]); id == 0 || tx > newest {
			newest = tx
			f.root, f.freelist, f.pages = native.Uint64(meta[16:]), native.Uint64(meta[32:]), native.Uint64(meta[40:])
		}
	}
	if f.freelist < firstDataPage {
		return pageFile{}, errors.New("it has no free list")
	}
	if f.pages > uint64(info.Size())/pageSize {
		return pageFile{}, fmt.Errorf("the file is truncated to %d bytes of %d", info.Size(), f.pages*pageSize)
	}
	return f, nil
}

func (f pageFile) bytesAt(offset, length uint64) ([]byte, error) {
	b := make([]byte, length)
	_, err := f.file.ReadAt(b, int64(offset))
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the file is truncated")
	}
	return b, err
}

// page is a bbolt page with its overflow pages, or the body of an inline bucket, which has ID 0.
type page struct {
	file         pageFile
	id           uint64
	flags, count uint16
	size         uint64
	// start is the first pageSize bytes. The rest is read on demand, so a corrupt size causes no large allocation.
	start []byte
}

func (f pageFile) page(id uint64) (page, error) {
	if id < firstDataPage || id >= f.pages {
		return page{}, fmt.Errorf("page %d is outside the file", id)
	}
	b, err := f.bytesAt(id*pageSize, pageSize)
	if err != nil {
		return page{}, err
	}
	span := uint64(native.Uint32(b[12:])) + 1
	if native.Uint64(b) != id || span > f.pages-id {
		return page{}, fmt.Errorf("page %d has an invalid header", id)
	}
	return f.pageFrom(id, b, span*pageSize), nil
}

func (f pageFile) pageFrom(id uint64, start []byte, size uint64) page {
	return page{file: f, id: id, flags: native.Uint16(start[8:]), count: native.Uint16(start[10:]), size: size, start: start}
}

func (p page) bytesAt(offset, length uint64) ([]byte, error) {
	switch end := offset + length; {
	case end > p.size || length > maxGroupSize:
		return nil, fmt.Errorf("page %d holds an invalid length", p.id)
	case end <= uint64(len(p.start)):
		return p.start[offset:end], nil
	default:
		return p.file.bytesAt(p.id*pageSize+offset, length)
	}
}

// element is a key, with a child on a branch page and a value on a leaf.
type element struct {
	key                []byte
	child              uint64
	flags              uint32
	valueAt, valueSize uint64
}

// elements parses the page. It checks that there is at least one element and that the keys are in order.
func (p page) elements() ([]element, error) {
	if p.flags != branchPage && p.flags != leafPage || p.count == 0 || p.count > pageSize/elementSize {
		return nil, fmt.Errorf("page %d has an invalid header", p.id)
	}
	table, err := p.bytesAt(pageHeaderSize, uint64(p.count)*elementSize)
	if err != nil {
		return nil, err
	}
	elements := make([]element, p.count)
	// bbolt stores keys and values back to back after the table, so each offset has exactly one valid value.
	next := pageHeaderSize + uint64(len(table))
	for i := range elements {
		e, b := &elements[i], table[i*elementSize:]
		if p.flags == leafPage {
			e.flags, e.valueSize, b = native.Uint32(b), uint64(native.Uint32(b[12:])), b[4:]
		} else {
			e.child = native.Uint64(b[8:])
		}
		keyAt := pageHeaderSize + uint64(i)*elementSize + uint64(native.Uint32(b))
		keySize := uint64(native.Uint32(b[4:]))
		if keyAt != next || keySize == 0 || keySize > frameKeySize {
			return nil, fmt.Errorf("page %d holds an invalid length", p.id)
		}
		if e.key, err = p.bytesAt(keyAt, keySize); err != nil {
			return nil, err
		}
		if i > 0 && bytes.Compare(elements[i-1].key, e.key) >= 0 {
			return nil, fmt.Errorf("page %d has keys out of order", p.id)
		}
		e.valueAt = keyAt + keySize
		next = e.valueAt + e.valueSize
	}
	return elements, nil
}

func (p page) value(e element) ([]byte, error) { return p.bytesAt(e.valueAt, e.valueSize) }
