package slim

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"unicode/utf8"
)

// maxListItems limits the items of all lists in a revision, except the values of selectors.
const maxListItems = 50_000

// slowQuantity matches an exponent, or a run of digits, that is far beyond any real amount.
var slowQuantity = regexp.MustCompile(`[eE][-+]?\d{3}|\d{64}`)

// cheapToDecode reports whether a revision's data can be decoded as a DaemonSet in little time and memory.
//
// The API server does not validate that data as a template. So the two bytes "0," in a list can become a container of
// 400 bytes, a byte that is not UTF-8 becomes three, and the quantity 1e-2000000000 takes hours to parse.
func cheapToDecode(data []byte) bool {
	// json.Valid also limits the depth, and with that the recursion below.
	if !utf8.Valid(data) || !json.Valid(data) {
		return false
	}
	scan := revisionScan{Decoder: json.NewDecoder(bytes.NewReader(data))}
	scan.UseNumber()
	return scan.cheapValue("", "")
}

type revisionScan struct {
	*json.Decoder
	listItems int
}

// cheapValue reads the value of the field key, which is itself within the field parent.
func (s *revisionScan) cheapValue(parent, key string) bool {
	token, err := s.Token()
	switch t := token.(type) {
	case json.Delim:
		for s.More() {
			if t == '[' && !s.cheapItem(key) || t == '{' && !s.cheapField(key) {
				return false
			}
		}
		_, err = s.Token()
	case json.Number:
		return !isQuantity(parent, key) || !slowQuantity.MatchString(t.String())
	case string:
		return !isQuantity(parent, key) || !slowQuantity.MatchString(t)
	}
	return err == nil
}

func (s *revisionScan) cheapItem(list string) bool {
	if list != "values" {
		s.listItems++
	}
	return s.listItems <= maxListItems && s.cheapValue(list, "")
}

func (s *revisionScan) cheapField(parent string) bool {
	token, err := s.Token()
	key, _ := token.(string)
	return err == nil && s.cheapValue(parent, key)
}

// isQuantity knows where a pod template has quantities. Elsewhere, text such as the commit 12e4567 is harmless.
func isQuantity(parent, key string) bool {
	return slices.Contains([]string{"limits", "requests", "overhead"}, parent) || key == "sizeLimit" || key == "divisor"
}
