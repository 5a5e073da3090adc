package images

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"embed"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

//go:embed scripts
var scripts embed.FS

// layer collects the files of an image layer. Errors accumulate until build returns them.
type layer struct {
	// root is a node's root file system, which the libraries come from.
	root    string
	packed  bytes.Buffer
	archive *tar.Writer
	names   []string
	err     error
}

func newLayer(root string) *layer {
	l := &layer{root: root}
	l.archive = tar.NewWriter(&l.packed)
	return l
}

func (l *layer) add(header tar.Header, content []byte) *layer {
	if slices.Contains(l.names, header.Name) {
		return l
	}
	if parent := path.Dir(header.Name); parent != "." {
		l.add(tar.Header{Name: parent, Typeflag: tar.TypeDir}, nil)
	}
	l.names = append(l.names, header.Name)
	header.Mode, header.Size = 0o755, int64(len(content))
	headerErr := l.archive.WriteHeader(&header)
	_, err := l.archive.Write(content)
	l.err = errors.Join(l.err, headerErr, err)
	return l
}

func (l *layer) file(name string, content []byte) *layer {
	return l.add(tar.Header{Name: name}, content)
}

func (l *layer) link(name, target string) *layer {
	return l.add(tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}, nil)
}

func (l *layer) script(name string) *layer {
	content, err := scripts.ReadFile("scripts/" + name)
	l.err = errors.Join(l.err, err)
	return l.file("bin/"+name, content)
}

// staticBinary adds a program that needs no shared library. conda-forge's builds still name a dynamic loader,
// which the shell's layer provides.
func (l *layer) staticBinary(name, from string) *layer {
	content, err := os.ReadFile(from)
	l.err = errors.Join(l.err, err)
	return l.file(name, content)
}

// program adds a program or library from a file on the host, with its loader and the libraries that it needs.
func (l *layer) program(name, from string) *layer {
	if slices.Contains(l.names, name) {
		return l
	}
	content, err := os.ReadFile(from)
	if err != nil {
		l.err = errors.Join(l.err, err)
		return l
	}
	l.file(name, content)
	binary, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		l.err = errors.Join(l.err, fmt.Errorf("read %s: %w", from, err))
		return l
	}
	needed, err := binary.ImportedLibraries()
	l.err = errors.Join(l.err, err)
	for _, library := range needed {
		l.program("usr/lib/"+library, l.library(library))
	}
	if section := binary.Section(".interp"); section != nil {
		data, err := section.Data()
		l.err = errors.Join(l.err, err)
		loader := string(bytes.Trim(data, "/\x00"))
		l.program(loader, l.library(path.Base(loader)))
	}
	return l
}

// library returns the path of a file in the root's library folder, whose name depends on the CPU architecture.
func (l *layer) library(name string) string {
	pattern := filepath.Join(l.root, "usr/lib/*-linux-gnu", name)
	if found, _ := filepath.Glob(pattern); len(found) > 0 {
		return found[0]
	}
	return pattern
}

// build finishes the layer. It is not compressed, so that the nodes need not decompress it.
func (l *layer) build() (v1.Layer, error) {
	err := errors.Join(l.err, l.archive.Close())
	return static.NewLayer(l.packed.Bytes(), types.OCIUncompressedLayer), err
}
