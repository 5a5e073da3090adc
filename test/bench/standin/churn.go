package standin

import "k8s.io/apimachinery/pkg/watch"

// FinishRollout makes every driver current, so that the rollout has nothing to do. Call it before rollbook connects.
func (s *Server) FinishRollout() {
	c := s.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	for serial := range c.nodes {
		driver := c.pods[serial]
		driver.revision = 2
		c.pods[serial] = driver
	}
}

// ReplaceOldestPod deletes the oldest pod that is no driver, and starts one of a new workload. Call it only after FinishRollout.
func (s *Server) ReplaceOldestPod() {
	c := s.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	oldest := c.pods[c.serial-len(c.pods)+len(c.nodes)]
	oldest.terminating = true
	c.write(watch.Modified, oldest)
	c.write(watch.Deleted, oldest)
	c.start(pod{node: c.schedule(), workload: (c.serial - len(c.nodes)) / replicas}, podStart)
}
