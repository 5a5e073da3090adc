package mirror

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
)

func TestAStatusStaysSmallWhateverItsMessages(t *testing.T) {
	long := strings.Repeat("ü", 100_000)
	nodes := []client.Node{{Name: "n1", Message: long}}
	patch, err := statusPatch("uid", statusOf(client.Rollout{Message: long, Blocked: nodes, Failed: nodes}, &event.RolloutStatus{Phase: event.Stalled}, "", nil))
	require.NoError(t, err)
	assert.Less(t, len(patch), 32<<10)
}

func TestTheMessageAboutManyPDBsKeepsItsNextStep(t *testing.T) {
	pdbs := make([]*event.Budget, 1000)
	for i := range pdbs {
		pdbs[i] = &event.Budget{Ref: event.Ref{Name: fmt.Sprintf("%0253d", i)}}
	}
	message := wording.Situation{Reason: event.BlockedByPDBs(event.Ref{Namespace: "shop", Name: "web"}, pdbs)}.Message()
	assert.Contains(t, statusOf(client.Rollout{Message: message}, &event.RolloutStatus{}, "", nil).Message, "kubectl -n shop describe pdb")
}
