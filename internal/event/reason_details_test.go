package event

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDetailsAreStoredAsOldJournalsHaveThem(t *testing.T) {
	pod := Ref{Namespace: "shop", Name: "web-1"}
	all, web := &Budget{Ref: Ref{Name: "all"}}, &Budget{Ref: Ref{Name: "web"}}

	one := Reason{Code: DisruptionBudget, Object: pod, Via: "web"}
	assert.Equal(t, one, BlockedByPDBs(pod, []*Budget{web}))
	assert.Equal(t, []string{"web"}, one.PDBNames())

	two := Reason{Code: MultipleBudgets, Object: pod, Via: "all, web"}
	assert.Equal(t, two, BlockedByPDBs(pod, []*Budget{all, web}))
	assert.Equal(t, []string{"all", "web"}, two.PDBNames())
	assert.Empty(t, Reason{Code: MultipleBudgets}.PDBNames())

	forbidden := Reason{Code: MissingPermission, Via: "pods", Detail: "list,watch"}
	assert.Equal(t, forbidden, LacksPermission(ListAndWatch(Pods)))
	assert.Equal(t, ListAndWatch(Pods), forbidden.Permission())

	refused := Reason{Code: Refused, Object: pod, Via: "Evict", Detail: "denied"}
	assert.Equal(t, refused, RequestRefused(Evict, pod, "denied"))
	assert.Equal(t, Evict, refused.RefusedAction())

	ofed := Reason{Code: NvidiaController, Object: Ref{Name: "n1"}, Via: "ofed"}
	assert.Equal(t, ofed, NvidiaUpgrading(Ref{Name: "n1"}, NvidiaOFED))
	assert.Equal(t, NvidiaOFED, ofed.NvidiaDriver())
}
