package impact

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/summary"
)

// summarize stores the summary of the rollout's last run.
func (s *story) summarize(rollout string) *story {
	run := s.state.LastRun(rollout)
	data, err := summary.Encode(event.TimeOf(s.now), &audit.RunReport{Run: audit.Run{Rollout: rollout, Run: run.Number}}, s.impactOf(rollout, run.Number))
	require.NoError(s.t, err)
	digest, err := s.journal.AddSummary(data)
	require.NoError(s.t, err)
	return s.add(&event.Summary{Rollout: rollout, Run: run.Number, Digest: digest})
}

func TestATotalOfSummariesSaysWhenTimeMayCountTwice(t *testing.T) {
	for _, overlap := range []bool{false, true} {
		s := newStory(t).evict("web-1").replace("web-4", web, 5)
		if !overlap {
			s.end("gpu", event.RunComplete)
		}
		s.begin("os").command(event.Evict, "os", "web-2").answer("web-2", event.Done).gone("web-2").replace("web-5", web, 7).end("os", event.RunComplete)
		if overlap {
			s.end("gpu", event.RunComplete)
		}
		s.summarize("gpu").summarize("os").wait(10).rotate().wait(1).uncordon("n1").dropFirstSegment()

		all := s.total("", "")
		require.Len(t, all.Summaries, 2)
		assert.Equal(t, []string{"Deployment/web: 2 evicted, 12s short, 2 Ready, 0 not back"}, workloadsOf(all))
		assert.Equal(t, overlap, strings.Contains(strings.Join(all.Missing, ""), "counts twice"))
	}
}
