package sim

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

// EtcdBackup is a backup of the cluster, and what the checker knew of its nodes' past at the time.
type EtcdBackup struct {
	objects *model.Backup
	history check.Histories
}

// BackUpEtcd takes a backup.
func (w *World) BackUpEtcd() EtcdBackup {
	w.tracef("act", "etcd is backed up")
	return EtcdBackup{w.Cluster.BackUp(), w.checker.Histories()}
}

// shortestRestore is how long the API server is away at least. Every watch has noticed that by then.
const shortestRestore = 2100 * ms

// RestoreEtcd takes the API server away for a time, and restores a backup just before it returns.
func (w *World) RestoreEtcd(b EtcdBackup, away time.Duration) {
	w.restoreEtcdIf(b, away, func() bool { return true })
}

func (w *World) restoreEtcdIf(b EtcdBackup, away time.Duration, wanted func() bool) {
	if w.apiServerDown {
		return
	}
	away = max(away, shortestRestore)
	w.clock.After(away, func() {
		// A frozen process has not noticed the outage, and the checker cannot judge decisions about a cluster that has been undone.
		if p := w.process; wanted() && (p == nil || !p.frozen) {
			w.restoreEtcd(b)
		}
	})
	w.Outage(away)
}

func (w *World) restoreEtcd(b EtcdBackup) {
	w.tracef("fault", "etcd is restored")
	w.cover("etcd went back")
	w.etcdRestores++
	w.Cluster.Restore(b.objects, w.random.Chance(0.3))
	var objects []event.Input
	for _, kind := range event.Kinds {
		objects = append(objects, w.Cluster.List(kind)...)
	}
	for _, in := range objects {
		w.traceChange(in)
	}
	w.checker.EtcdRestored(objects, b.history)
	// The Lease shows a restore at its next renewal, unless the backup is from after the last one.
	if p := w.process; p != nil && w.random.Chance(0.5) {
		p.after(w.random.Between(100*ms, 3*time.Second), func() { p.beginNewTerm(&event.EtcdRestored{}) })
	}
}

// backUpAndRestore takes a backup, and restores it later. Only one is kept at a time, so none is from an undone past.
func (s *scenario) backUpAndRestore(*model.Node) {
	if s.hasEtcdBackup || s.needsJournal || s.editsUnderWay > 0 {
		return
	}
	backup, away := s.BackUpEtcd(), model.Pick(s.random, shortestRestore, s.random.Between(0, 15*time.Second))
	s.hasEtcdBackup = true
	s.later(100*ms, model.Pick(s.random, 5*time.Second, time.Minute), func() {
		s.restoreEtcdIf(backup, away, func() bool { return !s.faultsStopped && s.editsUnderWay == 0 })
		s.clock.After(shortestRestore+away, func() { s.hasEtcdBackup = false })
	})
}

// finishEdit does the second half of an edit, such as to create again what was deleted. etcd is neither backed up nor
// restored in between, because no person would leave half of it undone, or do it twice.
func (s *scenario) finishEdit(delay time.Duration, do func()) {
	s.editsUnderWay++
	s.clock.After(delay, func() {
		s.editsUnderWay--
		do()
	})
}

// failRestoredAgentStatus corrects an "in-progress" that a restore has brought back. The agent has answered, and will not do so again.
func (s *scenario) failRestoredAgentStatus() bool {
	for _, n := range s.Cluster.Nodes {
		if s.etcdRestores > 0 && n.Marks.Agent.Status == event.AgentInProgress && s.Cluster.AgentIsIdle(n) {
			s.tracef("act", "a person sets the agent's status on %s to failed", n.Name)
			s.Cluster.EditNode(n, func() { n.Marks.Agent.Status = event.AgentFailed })
			return true
		}
	}
	return false
}
