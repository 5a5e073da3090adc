package controller

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestTheHeadOnTheLeaseIsComparedWhateverItsText(t *testing.T) {
	j := querytest.New(t).Journal
	info := j.Info()
	head := func(id string, sequence uint64, hash string) string {
		return fmt.Sprintf(`{"id": %q, "sequence": %d, "head": %q}`, id, sequence, hash)
	}
	gapFor := func(annotation string) *event.JournalGap {
		gap, err := journalGap(j, annotation)
		require.NoError(t, err, annotation)
		return gap
	}
	const other = "0b5e7c1a-0000-4000-8000-000000000000"
	assert.Nil(t, gapFor(head(info.ID, info.Last, info.Head)))
	assert.Equal(t, &event.JournalGap{Journal: info.ID, Sequence: 1<<64 - 1, Head: info.Head}, gapFor(head(info.ID, 1<<64-1, info.Head)))
	assert.Equal(t, &event.JournalGap{Lost: true, Journal: other, Sequence: 3, Head: info.Head}, gapFor(head(other, 3, info.Head)))
	for _, garbled := range []string{
		"", "text", "null", "{}", "[1]", `{"sequence": -1}`, head(info.ID, info.Last, ""), head(info.ID, info.Last, "not hex"), head("no UUID", 1, info.Head),
	} {
		assert.Equal(t, &event.JournalGap{Garbled: true, Head: garbled}, gapFor(garbled))
	}
	assert.Less(t, len(gapFor(strings.Repeat("x", 200_000)).Head), 500)
}
