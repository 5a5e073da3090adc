package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	kjson "sigs.k8s.io/json"
)

// parseJSON reads a stream of values. What only starts like JSON may be YAML in flow style.
func parseJSON(text []byte) (docs []document, isJSON bool, err error) {
	if start := bytes.TrimSpace(text); len(start) == 0 || start[0] != '{' && start[0] != '[' || !utf8.Valid(text) {
		return nil, false, nil
	}
	stream := json.NewDecoder(bytes.NewReader(text))
	for line, counted := 1, 0; ; {
		var raw json.RawMessage
		if err := stream.Decode(&raw); err != nil {
			return docs, errors.Is(err, io.EOF), nil
		}
		start := int(stream.InputOffset()) - len(raw)
		line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
		doc := document{line: line}
		repeated, err := kjson.UnmarshalStrict(raw, &doc.value, kjson.DisallowDuplicateFields)
		switch {
		case err != nil:
		case deeperThan(maxDepth, doc.value):
			err = errTooDeep
		case len(repeated) > 0:
			err = fmt.Errorf("%w; keep one", repeated[0])
		}
		if err != nil {
			return nil, true, fmt.Errorf("line %d: %w", line, err)
		}
		docs = append(docs, doc)
	}
}

func deeperThan(depth int, value any) bool {
	switch v := value.(type) {
	case map[string]any:
		for _, field := range v {
			if depth == 0 || deeperThan(depth-1, field) {
				return true
			}
		}
	case []any:
		for _, item := range v {
			if depth == 0 || deeperThan(depth-1, item) {
				return true
			}
		}
	}
	return false
}
