package main

import (
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/layout"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestASupersededRunShowsItsFailuresAndItsHalt(t *testing.T) {
	const first, second = "ip-10-142-187-201.eu-central-1.compute.internal", "ip-10-142-187-202.eu-central-1.compute.internal"
	fixture := querytest.New(t)
	fixture.Queue(first, second)
	fixture.Upgrade(first, 2)
	fixture.Halt(second)
	fixture.Append(&event.Control{
		Rollout: "gpu-driver", UID: querytest.UID("gpu-driver"), Run: 1, At: fixture.View().Time + 1000,
		Request: event.ControlRequest{Verb: event.Rollback, Manager: "rollbook-rollback", ClaimedBy: "on-call", Reason: "v2 crashes on the A100 nodes"},
	})
	fixture.Supersede(second)
	require.NoError(t, fixture.Journal.Close())
	datadriven.RunTest(t, "testdata/halted.txt", func(t *testing.T, d *datadriven.TestData) string {
		got := invoke(t, append(strings.Fields(d.Input), "--journal", fixture.Dir)...)
		require.Zero(t, got.code, got.stderr)
		for line := range strings.SplitSeq(got.stdout, "\n") {
			assert.LessOrEqual(t, layout.Width(line), layout.Columns, line)
		}
		return got.stdout
	})
}
