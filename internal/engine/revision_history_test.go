package engine_test

import "github.com/rollbook/rollbook/internal/event"

// sayRevisions prints the revisions that a rollout's status records: "revisions gpu". As the mirror does, it also puts them in the cluster.
func (s *story) sayRevisions(name string) {
	s.run(0)
	status := s.lastStatus[name]
	for _, set := range status.Target.DaemonSets {
		h, _ := status.Revisions.Of(set.UID)
		s.say("%s: good %v, failed %v", set.Name, h.Good, h.Failed)
	}
	r := find[event.Rollout](s.fakeCluster, name)
	r.FirstRevisions = status.Revisions
	s.put(r)
}
