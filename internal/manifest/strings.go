package manifest

import (
	"iter"
	"strconv"
)

// Strings yields each key and each text value of the object, with the path of its field, such as spec.args[0].
func (o Object) Strings() iter.Seq2[string, string] {
	return func(yield func(path, text string) bool) { walkStrings("", o.content, yield) }
}

func walkStrings(path string, value any, yield func(path, text string) bool) (more bool) {
	switch v := value.(type) {
	case string:
		return yield(path, v)
	case []any:
		for i, item := range v {
			if !walkStrings(path+"["+strconv.Itoa(i)+"]", item, yield) {
				return false
			}
		}
	case map[string]any:
		for _, key := range sortedKeys(v) {
			if field := join(path, shortenKey(key)); !yield(field, key) || !walkStrings(field, v[key], yield) {
				return false
			}
		}
	}
	return true
}

// maxLabelKey is the length of the longest label key, with its prefix.
const maxLabelKey = 317

// shortenKey cuts a key off, because a path is copied for each value below it.
func shortenKey(key string) string { return key[:min(len(key), maxLabelKey)] }
