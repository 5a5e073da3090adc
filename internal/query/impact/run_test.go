package impact

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/internal/query/querytest"
	"github.com/rollbook/rollbook/journal"
)

func TestARunThatCostNothingHasNoNulls(t *testing.T) {
	text, err := json.Marshal(newStory(t).end("gpu", event.RunComplete).impactOf("gpu", 1))
	require.NoError(t, err)
	assert.JSONEq(t, `{"runs": [{"rollout": "gpu", "run": 1}], "workloads": [], "nodeSeconds": 0, "deviceSeconds": {}, "blockers": []}`, string(text))
}

func TestAReaderThatIsKeptAnswersLikeANewOne(t *testing.T) {
	s := newStory(t)
	kept := NewReader(s.journal)
	ask := func(position string) *client.Impact {
		impact, err := kept.Run(t.Context(), s.moment(position), "gpu", history.LatestRun, s.now)
		require.NoError(t, err)
		return impact
	}
	then := map[uint64]*client.Impact{}
	for _, step := range []func(){
		func() {
			s.cordon("n1", event.CordonOurs, "gpu").row("gpu", "n1", event.Draining, s.blockedBy("web", "web-1"))
		},
		func() { s.evict("web-1").row("gpu", "n1", event.Draining, event.Evicting.Reason()) },
		func() { s.create("web-4", web).rotate() },
		func() { s.uncordon("n1").end("gpu", event.RunComplete) },
		func() { s.edit("web-4", ready) },
		func() { s.evict("web-2") },
	} {
		s.wait(3)
		step()
		then[s.state.Sequence] = s.impactOf("gpu", 1)
		assert.Equal(t, then[s.state.Sequence], ask(""))
	}
	delete(then, s.state.Sequence)
	for sequence, want := range then {
		assert.Equal(t, want, ask(strconv.FormatUint(sequence, 10)), "at %d", sequence)
	}
}

func TestARequestThatIsCancelledLeavesTheReaderUsable(t *testing.T) {
	s := newStory(t).evict("web-1").replace("web-4", web, 5)
	r := NewReader(s.journal)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := r.Run(cancelled, s.moment(""), "gpu", "1", s.now)
	require.ErrorIs(t, err, context.Canceled)
	impact, err := r.Run(t.Context(), s.moment(""), "gpu", "1", s.now)
	require.NoError(t, err)
	assert.Equal(t, s.impactOf("gpu", 1), impact)
}

func TestWhatRetentionHasDroppedIsNamed(t *testing.T) {
	s := newStory(t).evict("web-1").replace("web-4", web, 5).end("gpu", event.RunComplete).wait(10)
	s.begin("gpu").cordon("n2", event.CordonOurs, "gpu").wait(10).ask("web-2").rotate()
	s.wait(1).answer("web-2", event.Done).gone("web-2").replace("web-5", web, 7).uncordon("n2").dropFirstSegment()

	_, err := NewReader(s.journal).Run(t.Context(), s.moment(""), "gpu", "1", s.now)
	var problem *client.Problem
	require.ErrorAs(t, err, &problem)
	assert.Equal(t, http.StatusGone, problem.Status)

	all := s.total("gpu", "")
	assert.Equal(t, []client.RunID{{Rollout: "gpu", Number: 2}}, all.Runs)
	assert.Equal(t, []string{"Deployment/web: 1 evicted, 7s short, 2 Ready, 0 not back"}, workloadsOf(all))
	assert.InDelta(t, 8, all.NodeSeconds, 0)
	missing := strings.Join(all.Missing, "\n")
	assert.Contains(t, missing, "dropped the beginning of run 2 of gpu")
	assert.Contains(t, missing, "dropped the events of run 1 of gpu")
}

func TestAGapIsNamedOnlyForTheRunsThatItTouches(t *testing.T) {
	s := newStory(t).add(&event.JournalGap{}).end("gpu", event.RunComplete).wait(3600).begin("gpu")
	assert.Contains(t, strings.Join(s.impactOf("gpu", 1).Missing, ""), "has a gap")
	assert.Empty(t, s.impactOf("gpu", 2).Missing)
}

func TestAJournalOfTheFirstReleaseGivesWhatItCanAndSaysWhatItCannot(t *testing.T) {
	j, err := journal.OpenReadOnly("../testdata/recorded/format1/journal")
	require.NoError(t, err)
	defer func() { require.NoError(t, j.Close()) }()
	m, err := history.NewStoppedReader(j).At(t.Context(), "", querytest.Start)
	require.NoError(t, err)

	all, err := NewReader(j).Total(t.Context(), m, "", "", querytest.Start)
	require.NoError(t, err)
	assert.Equal(t, []string{"Deployment/web: 7 evicted, 0.763s short, 5 Ready, 0 not back"}, workloadsOf(all))
	assert.InDelta(t, 5.6, all.NodeSeconds, 0.1)
	assert.Empty(t, all.DeviceSeconds)
	require.Len(t, all.Missing, 2)
	assert.Contains(t, all.Missing[0], "did not record the nodes' devices")
	assert.Contains(t, all.Missing[1], "named after their pods")

	// The first run's node: evicted at 20.198, and its replacement Ready at 20.307.
	first, err := OfRun(t.Context(), j, m.State().Runs.Get("", "driver")[0])
	require.NoError(t, err)
	assert.Equal(t, []string{"Deployment/web: 1 evicted, 0.109s short, 5 Ready, 0 not back"}, workloadsOf(first))
}

func TestAnOldPodsOwnerIsReadFromItsName(t *testing.T) {
	for want, p := range map[object]event.Pod{
		{"Deployment", "", "my-web"}: {Ref: event.Ref{Name: "my-web-5d8f7-x7k2p"}, Controller: "ReplicaSet", Labels: event.Labels{{Key: "pod-template-hash", Value: "5d8f7"}}},
		{"ReplicaSet", "", "plain"}:  {Ref: event.Ref{Name: "plain-x7k2p"}, Controller: "ReplicaSet"},
		{"StatefulSet", "", "db-eu"}: {Ref: event.Ref{Name: "db-eu-12"}, Controller: "StatefulSet"},
		{"Job", "", "train"}:         {Ref: event.Ref{Name: "train-3-x7k2p"}, Controller: "Job", Labels: event.Labels{{Key: "job-name", Value: "train"}}},
		{"Pod", "", "debug-1"}:       {Ref: event.Ref{Name: "debug-1"}},
	} {
		assert.Equal(t, want, ownerOf(&p))
	}
}
