package witness

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestTheCostIsOfRollbooksEvictionsAndCordonsAlone(t *testing.T) {
	s := newHistory(t, "")
	withWeb(func(s *historyBuilder) {
		s.editNode("a", func(n *corev1.Node) {
			n.Status.Allocatable = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("8")}
		})
		s.editNode("b", cordon)
		s.claim("a", "b")
		s.evict("web-a")
		s.evict("web-b")
		s.delete("driver-a")
		s.addPod("web-d", "d", ofWeb, isReady)
		s.waitOutLag()
		s.addPod("web-e", "d", ofWeb, isReady)
		s.waitOutLag()
		s.release("a")
		s.release("b")
	})(s)

	cost := s.history.Cost()
	web := cost.Workloads["Deployment ns/web"]
	assert.Len(t, cost.Workloads, 1)
	assert.Equal(t, WorkloadCost{Evictions: 2, Short: time.Minute, FewestReady: 1}, WorkloadCost{web.Evictions, web.Short.Round(time.Second), web.FewestReady})
	assert.Equal(t, 2*time.Minute, cost.Cordoned.Round(time.Second))
	assert.Equal(t, map[string]time.Duration{"nvidia.com/gpu": 8 * cost.Cordoned}, cost.Devices)
}
