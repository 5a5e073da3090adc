package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
)

const (
	maxSize  = 16 << 20
	maxDepth = 100
	// maxEntries bounds the parser's memory, which is a hundred times the size of a list of digits.
	maxEntries = 2_000_000
)

var errTooDeep = fmt.Errorf("the values are nested more than %d deep, which no manifest is", maxDepth)

// document is a JSON value with the line on which it starts.
type document struct {
	line  int
	value any
}

// Read returns the objects in a file, with those of a List in its place. name is for errors.
func Read(name string, r io.Reader) ([]Object, error) {
	docs, err := parse(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var objects []Object
	for _, doc := range docs {
		if objects, err = collect(objects, Object{file: name, line: doc.line}, doc.value); err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", name, doc.line, err)
		}
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s holds no object; check what wrote it", name)
	}
	return objects, nil
}

func parse(r io.Reader) ([]document, error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxSize {
		return nil, errors.New("it is larger than the limit of 16 MiB; keep only the objects that are needed")
	}
	text, err := toUTF8(raw)
	if err != nil {
		return nil, err
	}
	if bytes.Count(text, []byte(","))+bytes.Count(text, []byte("- ")) > maxEntries {
		return nil, errors.New("its lists have more entries than the limit of 2,000,000; keep only the objects that are needed")
	}
	if docs, isJSON, err := parseJSON(text); isJSON {
		return docs, err
	}
	return parseYAML(text)
}

var byteOrderMark = []byte("\uFEFF")

// toUTF8 undoes what editors and shells do to a file, PowerShell's > above all.
func toUTF8(raw []byte) (text []byte, err error) {
	text = raw
	if len(raw) >= 2 && (raw[0] == 0 || raw[1] == 0 || raw[0] >= 0xFE && raw[1] >= 0xFE) {
		order := unicode.LittleEndian
		if raw[0] == 0 {
			order = unicode.BigEndian
		}
		if text, err = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(raw); err != nil {
			return nil, err
		}
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is not text in UTF-8 or UTF-16; give a YAML or JSON file, unpacked")
	}
	// Files that were joined each bring their mark.
	text = bytes.ReplaceAll(bytes.TrimPrefix(text, byteOrderMark), []byte("\n\uFEFF"), []byte("\n"))
	return bytes.TrimSuffix(text, []byte("\x1a")), nil
}
