package history

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
	"github.com/rollbook/rollbook/journal"
)

// The first release wrote this journal in the lab, and could not read it. It has a PDB with 131,073 selector values as an
// event and in a snapshot, and a run over two nodes. Never regenerate it.
func TestTheFirstReleasesJournalWithALargePDBIsRead(t *testing.T) {
	j, err := journal.OpenReadOnly("../testdata/large-pdb")
	require.NoError(t, err)
	defer func() { require.NoError(t, j.Close()) }()
	described, err := Verify(j, "")
	require.NoError(t, err)
	require.Equal(t, 2, described.Segments)

	restored, err := Restore(j, 0)
	require.NoError(t, err)
	assert.Len(t, restored.Budgets.Get("default", "large").Selector.Requirements[0].Values, 131_073)
	report, err := audit.Journal(t.Context(), j, audit.Scope{})
	require.NoError(t, err)
	assert.Empty(t, report.Findings)
	assert.Len(t, report.Upgrades, 2)
}

func TestVerifyFailsOnAnEventThatDoesNotDecode(t *testing.T) {
	unknownType := []byte{127, 1, 0, 0xa0}
	inEvents := querytest.New(t).Journal
	require.NoError(t, inEvents.Append([][]byte{unknownType}))
	_, err := Verify(inEvents, "")
	assert.ErrorContains(t, err, "0000000001.segment: event 9 cannot be read")

	inSnapshot := querytest.New(t)
	require.NoError(t, inSnapshot.Journal.Rotate(8, func(yield func([]byte, error) bool) { yield(unknownType, nil) }))
	inSnapshot.Append(&event.Stopped{})
	_, err = Verify(inSnapshot.Journal, "")
	assert.ErrorContains(t, err, "0000000002.segment: in its snapshot, event 8 cannot be read")
}
