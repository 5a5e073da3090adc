package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestReadersThatDoNotReadAreRefusedAndTakeLittleMemory(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	// Together these make the first page of events some 5 MiB, which is more than a socket holds.
	const pdbs, readers = 40, 150
	var values []string
	for i := range 2000 {
		values = append(values, fmt.Sprintf("%060d", i))
	}
	for i := range pdbs {
		_, err := c.Client.PolicyV1().PodDisruptionBudgets("default").Create(c.ctx, &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("large-", i)},
			Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{
				MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: values}},
			}},
		}, metav1.CreateOptions{})
		c.must(err)
	}
	c.rollbook.start()

	answers := make([]*http.Response, readers)
	var asking errgroup.Group
	for i := range answers {
		asking.Go(func() error {
			request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, c.rollbook.server+"/api/v1/events", nil)
			if err == nil {
				answers[i], err = http.DefaultClient.Do(request) //nolint:bodyclose // It stays unread until the test ends.
			}
			return err
		})
	}
	c.setDriverImage("driver:v2")
	c.applyDriverRollout("maxParallel: 1").waitUpgraded("node-01")
	assert.Contains(t, c.mustRun("status", "--server", c.rollbook.server).Stdout, "driver")
	c.rollbook.assertHealthy()
	c.must(asking.Wait())

	refused := 0
	for _, answer := range answers {
		t.Cleanup(func() { _ = answer.Body.Close() })
		if answer.StatusCode != http.StatusOK {
			refused++
			assert.Equal(t, http.StatusTooManyRequests, answer.StatusCode)
			assert.NotEmpty(t, answer.Header.Get("Retry-After"))
		}
	}
	metrics, err := c.rollbook.probe(c.ctx, "/metrics")
	c.must(err)
	heap, err := strconv.ParseFloat(regexp.MustCompile(`(?m)^go_memstats_heap_sys_bytes (.*)$`).FindStringSubmatch(metrics)[1], 64)
	c.must(err)
	assert.Less(t, int(heap)>>20, 250, "the largest that the heap has been, in MiB")
	require.Positive(t, refused, "readers that got a 429")
	assert.Contains(t, metrics, fmt.Sprintf("rollbook_api_requests_total{code=\"429\"} %d\n", refused))
	assert.Contains(t, c.mustRun("events", "--server", c.rollbook.server).Stdout, "default/large-39", "a client that reads takes the place of those that do not")
}
