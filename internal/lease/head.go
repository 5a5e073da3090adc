package lease

import (
	"encoding/json"
	"regexp"

	"github.com/google/uuid"
)

const (
	headKey = "rollbook.dev/journal"
	// maxHeadSize is several times the size of the annotation that rollbook writes.
	maxHeadSize = 1024
)

// Head identifies a journal and its last record.
type Head struct {
	Journal  string `json:"id"`
	Sequence uint64 `json:"sequence"`
	Hash     string `json:"head"`
}

var hashPattern = regexp.MustCompile(`^[0-9a-fA-F]{16,64}$`)

// ParseHead reads the annotation with the head. Anyone who may write the Lease can have garbled it.
func ParseHead(annotation string) (head Head, valid bool) {
	valid = json.Unmarshal([]byte(annotation), &head) == nil && uuid.Validate(head.Journal) == nil && hashPattern.MatchString(head.Hash)
	return head, valid
}
