package feed

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

func TestCloseWaitsForEverythingThatWasSent(t *testing.T) {
	var last *state.State
	stopped := make(chan struct{})
	f := Start(engine.New(state.New(), engine.Discard{}), func(out engine.Output) { last = out.State }, func() { close(stopped) })
	f.SendFact(&event.Started{})
	for i := range 2 * bufferSize {
		name := strconv.Itoa(i)
		f.SendFact(&event.Node{Ref: event.Ref{Name: name, UID: event.UID(name)}})
	}
	require.NoError(t, f.Close())
	<-f.Done()
	<-stopped
	assert.Len(t, slices.Collect(last.Nodes.All()), 2*bufferSize)
}
