package witness

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/lab"
)

func TestAWriteIsRollbooksOnlyIfItsRequestMadeIt(t *testing.T) {
	for name, c := range map[string]struct {
		code    int
		arrived time.Duration
		own     bool
	}{
		"answered":                      {code: 200, arrived: -time.Second, own: true},
		"the API server died":           {code: 0, arrived: -time.Second, own: true},
		"refused":                       {code: 409, arrived: -time.Second},
		"changed nothing, a bit behind": {code: 200, arrived: time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			s := newHistory(t, "")
			s.editNode("a", cordon, mark(claimed, ours))
			patch := lab.Request{Call: lab.Call{Verb: "patch", Resource: "nodes", Name: "a"}, Code: c.code, Time: s.now.Add(c.arrived)}
			if patch.Accepted() {
				patch.ResourceVersion = strconv.FormatInt(s.revision, 10)
			}
			s.history.attribute(lab.Requests{patch}, time.Time{})
			require.Equal(t, c.own, s.history.Nodes[len(s.history.Nodes)-1].byRollbook())
		})
	}
}

func TestClaimsByAnUnauditedUserAreAGap(t *testing.T) {
	s := newHistory(t, "")
	s.editNode("a", cordon, mark(claimed, ours))
	s.history.attribute(nil, time.Time{})
	require.Equal(t, []Promise{Gap}, s.history.check(Options{}).Broken())
}
