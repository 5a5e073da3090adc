package event

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Label is one key and its value.
type Label struct {
	_     struct{} `cbor:",toarray"`
	Key   string
	Value string
}

// Labels are sorted by key.
type Labels []Label

// Lookup returns the value of key.
func (l Labels) Lookup(key string) (string, bool) {
	i, found := slices.BinarySearchFunc(l, key, func(a Label, key string) int { return strings.Compare(a.Key, key) })
	if !found {
		return "", false
	}
	return l[i].Value, true
}

// Without returns the labels except those with the given keys.
func (l Labels) Without(keys []string) Labels {
	return slices.DeleteFunc(slices.Clone(l), func(a Label) bool { return slices.Contains(keys, a.Key) })
}

// MarshalJSON writes an object, as Kubernetes does.
func (l Labels) MarshalJSON() ([]byte, error) {
	byKey := make(map[string]string, len(l))
	for _, label := range l {
		byKey[label.Key] = label.Value
	}
	return json.Marshal(byKey)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (l *Labels) UnmarshalJSON(text []byte) error {
	var byKey map[string]string
	err := json.Unmarshal(text, &byKey)
	*l = nil
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		*l = append(*l, Label{Key: key, Value: byKey[key]})
	}
	return err
}

// Operator compares a label with a requirement's values.
type Operator string

// The operators of label selectors and node affinity.
const (
	In           Operator = "In"
	NotIn        Operator = "NotIn"
	Exists       Operator = "Exists"
	DoesNotExist Operator = "DoesNotExist"
	GreaterThan  Operator = "Gt"
	LessThan     Operator = "Lt"
)

// Requirement is one condition on a label.
type Requirement struct {
	Key      string   `cbor:"1,keyasint,omitzero" json:"key,omitzero"`
	Operator Operator `cbor:"2,keyasint,omitzero" json:"operator,omitzero"`
	Values   []string `cbor:"3,keyasint,omitzero" json:"values,omitzero"`
}

// Selector is a label selector. It is plain data, so that it can be stored in the journal and used without parsing.
type Selector struct {
	Requirements []Requirement `cbor:"1,keyasint,omitzero" json:"requirements,omitzero"`
	// Sorted is set by SortedIfLarge.
	Sorted bool `cbor:"2,keyasint,omitzero" json:"sorted,omitzero"`
}

// Matches reports whether labels meet every requirement. A nil selector matches nothing and an empty one everything.
func (s *Selector) Matches(labels Labels) bool {
	if s == nil {
		return false
	}
	if s.Sorted {
		return s.matchesSorted(labels)
	}
	for _, r := range s.Requirements {
		if !r.metBy(labels.Lookup(r.Key)) {
			return false
		}
	}
	return true
}

func (r Requirement) metBy(value string, present bool) bool {
	switch r.Operator {
	case In:
		return present && slices.Contains(r.Values, value)
	case NotIn:
		return !present || !slices.Contains(r.Values, value)
	case Exists:
		return present
	case DoesNotExist:
		return !present
	case GreaterThan, LessThan:
		if len(r.Values) != 1 {
			return false
		}
		have, err := strconv.ParseInt(value, 10, 64)
		bound, boundErr := strconv.ParseInt(r.Values[0], 10, 64)
		return err == nil && boundErr == nil && have != bound && (have > bound) == (r.Operator == GreaterThan)
	}
	return false
}

// Reads reports whether the selector has a requirement on this key.
func (s Selector) Reads(key string) bool {
	return slices.ContainsFunc(s.Requirements, func(r Requirement) bool { return r.Key == key })
}
