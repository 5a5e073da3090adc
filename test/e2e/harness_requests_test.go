package e2e

import (
	"slices"
	"strings"

	"github.com/rollbook/rollbook/test/lab"
)

// requests returns those of rollbook's requests that match.
func (c *cluster) requests(match func(lab.Request) bool) lab.Requests {
	c.t.Helper()
	all, err := c.Requests(c.ctx, lab.Rollbook)
	c.must(err)
	return all.Where(match)
}

// changesNodeOrPod matches writes to nodes and pods, including evictions.
func changesNodeOrPod(call lab.Call) bool {
	return call.Writes() && (call.Resource == "nodes" || call.Resource == "pods")
}

// writesObject matches all writes except token and access reviews, which store nothing.
func writesObject(call lab.Call) bool {
	return call.Writes() && !strings.HasSuffix(call.Resource, "reviews")
}

func patchesNode(call lab.Call) bool { return call.Verb == "patch" && call.Resource == "nodes" }

// nodeAndPodWrites returns every write to a node or a pod that rollbook has sent.
func (c *cluster) nodeAndPodWrites() lab.Requests {
	c.t.Helper()
	return c.requests(func(r lab.Request) bool { return changesNodeOrPod(r.Call) })
}

// evictedPods returns the sorted names of the pods that rollbook evicted, once for each eviction.
func (c *cluster) evictedPods() []string {
	c.t.Helper()
	var names []string
	for _, request := range c.requests(func(r lab.Request) bool { return r.Evicts() && r.Accepted() }) {
		names = append(names, request.Name)
	}
	slices.Sort(names)
	return names
}
