package control

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

// past is a DaemonSet's history in words. Each word is a hash: a letter for the image, and perhaps a digit for the chart's version.
type past struct {
	// revisions are the oldest first. The last is live.
	revisions    string
	good, failed string
}

func (p past) history(t *testing.T) history {
	var sets []*appsv1.DaemonSet
	for hash := range strings.FieldsSeq(p.revisions) {
		sets = append(sets, setOf(hash[:1], hash[1:]))
	}
	live := sets[len(sets)-1].DeepCopy()
	live.Namespace, live.Name = "gpu", "driver"
	h := readHistory(live, revisionsOf(t, sets...), []string{"chart"})
	h.seen = v1alpha1.DaemonSetStatus{GoodRevisions: strings.Fields(p.good), FailedRevisions: strings.Fields(p.failed)}
	return h
}

func TestRollbackGoesToTheLastGoodRevision(t *testing.T) {
	for name, c := range map[string]struct {
		past
		want, warning string
	}{
		"good, crashing, a typo":        {past{"a b c", "a", "c b"}, "a", ""},
		"the controller has missed two": {past{"a b c", "a", ""}, "a", ""},
		"the live one is good":          {past{"a b c", "c a", "b"}, "a", ""},
		"a bad one is shipped again":    {past{"a c b", "c a", "b"}, "c", ""},
		"a rollback has completed":      {past{"a c b", "b c a", ""}, "c", ""},
		"a rollback is under way":       {past{"a c b", "c b a", ""}, "c", ""},
		"a rollback left a failed one":  {past{"a c b", "b a", "c"}, "a", ""},
		"the good one was bumped":       {past{"a1 a2 b2", "a1", "b2"}, "a2", ""},
		"the live one was bumped":       {past{"a1 b1 b2", "b1 a1", ""}, "a1", ""},
		"no status":                     {past{"a b c", "", ""}, "b", "takes the previous one"},
		"only the live one is good":     {past{"a b", "b", ""}, "a", "takes the previous one"},
		"the last good one is deleted":  {past{"a c d", "b a", "d c"}, "a", "has deleted the good revision b"},
		"the only good one is deleted":  {past{"b c", "a", ""}, "b", "has deleted the good revision a"},
	} {
		d, err := c.history(t).lastGood()
		require.NoError(t, err, name)
		assert.Equal(t, c.want, hashOf(d.revision), name)
		assert.Contains(t, d.warning, c.warning, name)
		assert.Equal(t, c.warning == "", d.warning == "", name)
	}
}

func TestRollbackDoesNotPickAFailedRevision(t *testing.T) {
	for want, p := range map[string]past{
		"the previous one has failed, so nothing was changed. Its revisions are 2 (a; live), 1 (b; failed).": {"b a", "a", "b"},

		"has deleted the good revision a": {"b c", "a", "c b"},
		"has deleted the good revision x": {"c", "x", "c"},
		"there is no earlier revision":    {"a1 a2", "a2", ""},
	} {
		_, err := p.history(t).lastGood()
		assert.ErrorContains(t, err, want)
	}
}

func TestRollbackSaysWhatItPassesOver(t *testing.T) {
	d, err := past{"z a b1 b2 c d", "a z", "d b2"}.history(t).lastGood()
	require.NoError(t, err)
	assert.Equal(t, "DaemonSet gpu/driver to revision a (a), which the fleet has run, "+
		"passing over c (c; not known to be good) and b2 (b; failed)", d.reverted().String())
}

func TestARevisionIsFoundByItsNumber(t *testing.T) {
	h := past{"a1 a2 b c1 c2", "a2", "c2 b"}.history(t)
	d, err := h.numbered(1)
	require.NoError(t, err)
	assert.Equal(t, "a1", hashOf(d.revision))
	assert.Empty(t, d.warning)
	d, err = h.numbered(3)
	require.NoError(t, err)
	assert.Contains(t, d.warning, "has failed")

	for number, want := range map[int64]string{-1: "no revision -1", 0: "no revision 0", 6: "no revision 6", 4: "revision 4 already", 5: "revision 5 already"} {
		_, err := h.numbered(number)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "5 (c; live), 3 (b; failed), 2 (a; good).")
	}
}

func TestALongListOfRevisionsIsCut(t *testing.T) {
	assert.Contains(t, past{revisions: "a b c d e f g h i j k l m"}.history(t).choices(), fmt.Sprintf("3 (c; %s), and 2 more.", untried))
}

func TestADaemonSetOnItsWayBackIsNotTakenAlongWithAnother(t *testing.T) {
	assert.True(t, past{"a b c", "b a", ""}.history(t).hasLeftGood())
	assert.False(t, past{"b a", "b a", ""}.history(t).hasLeftGood())
	assert.False(t, past{"a b", "", ""}.history(t).hasLeftGood())
}
