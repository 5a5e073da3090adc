package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// entry is a file, folder or link in a tar. It is owned by root unless its header says otherwise.
type entry struct {
	tar.Header
	content []byte
}

func file(name string, mode int64, content []byte) entry {
	return entry{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: mode, Size: int64(len(content))}, content}
}

func folder(name string, owner int) entry {
	return entry{Header: tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755, Uid: owner, Gid: owner}}
}

func link(name, target string) entry {
	return entry{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: 0o777}}
}

// pack returns a gzipped tar. It uses fixed timestamps, so that the result is reproducible.
func pack(entries ...entry) ([]byte, error) {
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	w := tar.NewWriter(compressed)
	for _, e := range entries {
		// Not the zero time, which GNU tar warns about.
		e.ModTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
		if err := w.WriteHeader(&e.Header); err != nil {
			return nil, err
		}
		if _, err := w.Write(e.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), compressed.Close())
	return packed.Bytes(), err
}

func (r release) writeArchives(licenseFile string, out io.Writer) error {
	license, err := os.ReadFile(licenseFile)
	if err != nil {
		return err
	}
	write := func(name string, content []byte) error {
		path := filepath.Join(r.dist, name)
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
		_, err := fmt.Fprintln(out, path)
		return err
	}
	var sums []byte
	for _, p := range r.platforms {
		binary, err := r.binary(p)
		if err != nil {
			return err
		}
		archive, err := pack(file("LICENSE", 0o644, license), file("rollbook", 0o755, binary),
			link("kubectl-rollbook", "rollbook"), link("kubectl_complete-rollbook", "rollbook"))
		if err != nil {
			return err
		}
		name := fmt.Sprintf("rollbook-%s-%s-%s.tar.gz", r.version, p.os, p.arch)
		if err := write(name, archive); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return write("SHA256SUMS", sums)
}
