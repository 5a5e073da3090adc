package e2e

import (
	"context"
	"errors"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/lab"
)

// assertImpactIsWhatTheWitnessSaw waits until the runs' cost is final. The two watches can lag by different amounts on
// a busy machine, so the times need only be near. The benchmark of the GPU fleet compares them closely.
func (c *cluster) assertImpactIsWhatTheWitnessSaw() {
	c.t.Helper()
	var impact *client.Impact
	c.must(lab.Wait(c.ctx, func(ctx context.Context) (err error) {
		if impact, err = c.rollbook.api.TotalImpact(ctx, "", ""); err == nil && impact.Open {
			return errors.New("the impact is still open")
		}
		return err
	}))
	seen := c.witnessHistory().Cost()
	require.Len(c.t, impact.Workloads, len(seen.Workloads))
	for _, w := range impact.Workloads {
		want := seen.Workloads[w.Kind+" "+w.Namespace+"/"+w.Name]
		assert.Equal(c.t, want.Evictions, w.Evictions)
		assert.Equal(c.t, want.FewestReady, w.FewestReady)
		assert.InEpsilon(c.t, want.Short.Seconds(), w.SecondsShort, 0.5)
	}
	assert.InEpsilon(c.t, seen.Cordoned.Seconds(), impact.NodeSeconds, 0.5)
	assert.InEpsilon(c.t, seen.Devices["nvidia.com/gpu"].Seconds(), impact.DeviceSeconds["nvidia.com/gpu"], 0.5)
}
