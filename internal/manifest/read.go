package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kjson "sigs.k8s.io/json"
)

// The limits for one file.
const (
	maxSize  = 16 << 20
	maxDepth = 100
	// maxEntries limits the parsers' time and memory, which for a list of empty entries is hundreds of times its size.
	maxEntries = 2_000_000
	// maxYAMLEntries is lower, because YAML is parsed twice, and by slower parsers than JSON.
	maxYAMLEntries = 1_000_000
	maxDocuments   = 50_000
)

var errTooManyDocuments = errors.New("it has more documents than the limit of 50,000; keep only the objects that are needed")

var errTooDeep = fmt.Errorf("the values are nested more than %d deep, which no manifest is", maxDepth)

// document is one YAML document or JSON value, as JSON, and the line on which it starts.
type document struct {
	line int
	json json.RawMessage
}

// Read returns the objects in a file. A List is replaced by its items. name is used in errors.
func Read(name string, r io.Reader) ([]Object, error) {
	text, validUTF8, err := readText(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	docs, err := splitDocuments(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var objects []Object
	for _, doc := range docs {
		// Bytes that are not UTF-8 do no harm in a comment, but they would change a value.
		if !validUTF8 && bytes.ContainsRune(doc.json, utf8.RuneError) {
			return nil, fmt.Errorf("%s: line %d: a value in this document is not UTF-8; save the file as UTF-8", name, doc.line)
		}
		value, err := doc.decode()
		if err == nil {
			objects, err = appendObjects(objects, Object{file: name, line: doc.line}, value)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", name, doc.line, err)
		}
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s holds no object; check what wrote it", name)
	}
	return objects, nil
}

// readText returns a file as UTF-8, and whether it was that already. An invalid byte becomes U+FFFD.
func readText(r io.Reader) (text []byte, validUTF8 bool, err error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return nil, false, err
	}
	if len(raw) > maxSize {
		return nil, false, errors.New("it is larger than the limit of 16 MiB; keep only the objects that are needed")
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(encodingWithoutBOM(raw).NewDecoder()), raw)
	switch {
	case err != nil || bytes.IndexByte(text, 0) >= 0:
		return nil, false, errors.New("it is not text in UTF-8 or UTF-16; give a YAML or JSON file, unpacked")
	case countEntries(text) > maxEntries:
		return nil, false, errors.New("its lists and mappings have more entries than the limit of 2,000,000; keep only the objects that are needed")
	}
	// After a UTF-8 BOM the bytes were passed through unchecked.
	text = bytes.ToValidUTF8(text, []byte(string(utf8.RuneError)))
	// In files that were concatenated, each part can start with a BOM.
	return bytes.ReplaceAll(text, []byte("\n\uFEFF"), []byte("\n")), utf8.Valid(raw), nil
}

// countEntries counts the characters with which an entry of a list or a mapping can begin, or its key end. It does not
// parse, so it also counts those in text and comments.
func countEntries(text []byte) (entries int) {
	for i, c := range text {
		switch c {
		case ',', '[', '{':
			entries++
		case '-', '?', ':':
			// These need a space or a line break after them, and YAML has line breaks outside ASCII too.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= utf8.RuneSelf {
				entries++
			}
		}
	}
	return entries
}

// encodingWithoutBOM applies YAML's rule: the first character is ASCII, so in UTF-16 one of its bytes is zero.
func encodingWithoutBOM(raw []byte) encoding.Encoding {
	switch bytes.IndexByte(raw, 0) {
	case 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case 1:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return unicode.UTF8
}

// splitDocuments splits a file at each ---, as kubectl does, and converts the parts to JSON.
func splitDocuments(text []byte) (docs []document, err error) {
	// The reader drops a last line that has no newline, if that line exactly fills its buffer.
	text = append(bytes.TrimSuffix(text, []byte("\n")), '\n')
	if bytes.Count(text, []byte("\n---")) > maxDocuments {
		return nil, errTooManyDocuments
	}
	parts := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	var converter yamlConverter
	for line := 1; ; {
		part, err := parts.Read()
		if errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, fmt.Errorf("%w; put --- on a line of its own", err)
		}
		if values, isJSON := splitJSON(part, line); isJSON {
			docs = append(docs, values...)
		} else if doc, err := converter.toJSON(part, line); err == nil {
			docs = append(docs, doc)
		} else {
			return nil, err
		}
		if len(docs) > maxDocuments {
			return nil, errTooManyDocuments
		}
		line += countLines(part) + 1
	}
}

// splitJSON returns the values of a JSON stream, which starts on the given line. YAML parsers
// accept most JSON, but not several values in a row, and not all of its escapes. It stops once there are too many.
func splitJSON(text []byte, line int) (docs []document, isJSON bool) {
	stream := json.NewDecoder(bytes.NewReader(text))
	for previous := 0; len(docs) <= maxDocuments; {
		var value json.RawMessage
		if err := stream.Decode(&value); err != nil {
			return docs, errors.Is(err, io.EOF)
		}
		start := int(stream.InputOffset()) - len(value)
		line, previous = line+countLines(text[previous:start]), start
		docs = append(docs, document{line, value})
	}
	return docs, true
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

func (d document) decode() (value any, err error) {
	duplicates, err := kjson.UnmarshalStrict(d.json, &value, kjson.DisallowDuplicateFields)
	switch {
	case err != nil:
		return nil, err
	case deeperThan(maxDepth, value):
		return nil, errTooDeep
	case len(duplicates) > 0:
		return nil, fmt.Errorf("%w; keep one", duplicates[0])
	}
	return value, nil
}

func deeperThan(depth int, value any) bool {
	children, _ := value.([]any)
	if fields, ok := value.(map[string]any); ok {
		children = slices.Collect(maps.Values(fields))
	}
	return slices.ContainsFunc(children, func(child any) bool { return depth == 0 || deeperThan(depth-1, child) })
}
