package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// Auditor judges the events of one journal, in order.
type Auditor struct {
	cluster
	ledger
	coverage
	scope    Scope
	rollouts map[string]*rollout

	first, now Moment
	// restoring is set while the snapshot that the journal begins with is read. It is believed, not judged.
	restoring bool
	// patches are this batch's. They are judged at its end, as one, since the
	// journal has them in the order of their nodes and not of their admission.
	patches []*event.Command

	tallies  map[Promise]*Check
	findings []Finding
	upgrades []*Upgrade
	controls []*event.Control
}

// New returns an auditor that has seen nothing.
func New(scope Scope) *Auditor {
	a := &Auditor{cluster: newCluster(), ledger: newLedger(), scope: scope, rollouts: map[string]*rollout{}, tallies: map[Promise]*Check{}}
	for _, c := range checks {
		a.tallies[c.Promise] = &c
	}
	return a
}

// Restore takes an event of the snapshot that stands for what retention has dropped.
func (a *Auditor) Restore(e event.Event) {
	a.restoring, a.now = true, Moment{e.Sequence, e.Time}
	a.fold(e.Body)
	a.restoring, a.forgetful = false, true
	a.dropped = a.now
}

// Apply takes the next event.
func (a *Auditor) Apply(e event.Event) {
	switch e.Body.(type) {
	case *event.Progress, *event.NodeLeft, *event.RolloutStatus, *event.RolloutLeft, *event.Run, *event.Control, *event.Command, *event.Withdrawn:
	default:
		// A batch is its facts and then its decisions.
		a.settle()
	}
	before := a.now
	a.now = Moment{e.Sequence, e.Time}
	if a.first.Sequence == 0 {
		a.first = a.now
	}
	if e.Time < before.Time {
		a.about(nil, "").broke(Replay, "the event is %s older than the one before it", between(e.Time, before.Time))
	}
	a.watchCoverage(e.Body, before)
	a.fold(e.Body)
}

func (a *Auditor) fold(body event.Body) {
	switch b := body.(type) {
	case *event.Pod:
		a.seePod(b)
	case *event.Node:
		a.seeNode(b)
	case *event.Gone:
		a.seeGone(b)
	case *event.DaemonSet:
		a.seeDaemonSet(b)
	case *event.Revision:
		a.revisions[b.UID] = b
		if b.Images != nil {
			a.images[b.Template.Digest] = b.Images
		}
	case *event.ResourceClaim:
		a.devices[event.Ref{Namespace: b.Namespace, Name: b.Name}] = b
	case *event.Job:
		a.seeJob(b)
	case *event.Rollout:
		a.rollout(b.Name).see(b)
	case *event.WindowState:
		a.rollout(b.Rollout.Name).opening = b
	case *event.GateAnswer:
		a.rollout(b.Rollout.Name).answers[b.Gate] = b
	case *event.Control:
		a.controls = append(a.controls, b)
	case *event.Started:
		a.seeStarted(b)
	case *event.OwnPlacement:
		a.placement = b
	case *event.Progress:
		a.seeProgress(b)
	case *event.NodeLeft:
		a.seeNodeLeft(b)
	case *event.RolloutStatus:
		a.seeStanding(b)
	case *event.RolloutLeft:
		a.rollout(b.Rollout).standing = event.RolloutStatus{}
	case *event.Run:
		a.seeRun(b)
	case *event.Command:
		a.seeCommand(b)
	case *event.Withdrawn:
		a.close(b.CommandRef)
	case *event.Result:
		a.seeResult(b)
	}
	if a.restoring {
		a.trackView(body)
	}
}

func (a *Auditor) settle() {
	if len(a.patches) == 0 {
		return
	}
	a.judgeStarts()
	for _, c := range a.patches {
		n := a.nodes[c.Node.Name]
		a.judgePatch(n, c)
		n.patch = c
		a.touch(c.Node.Name)
	}
	a.patches = a.patches[:0]
}

// Report returns what has been found. Call it at the end of a batch.
func (a *Auditor) Report() *Report {
	a.settle()
	r := &Report{
		Scope: a.scope, Passed: true, First: a.first, Last: a.now, Rollouts: slices.Sorted(maps.Keys(a.rollouts)),
		Findings: append([]Finding{}, a.findings...), Runs: []Run{}, Upgrades: []*Upgrade{},
	}
	slices.SortStableFunc(r.Findings, func(x, y Finding) int { return cmp.Compare(x.Sequence, y.Sequence) })
	for _, c := range checks {
		r.Checks = append(r.Checks, *a.tallies[c.Promise])
		r.Passed = r.Passed && a.tallies[c.Promise].Broken == 0
	}
	for _, name := range r.Rollouts {
		for _, run := range a.rollouts[name].runs {
			if a.scope.holds(name, run.Number) {
				r.Runs = append(r.Runs, Run{name, run.Number, run.Target.Name, run.Started, run.Ended, run.Outcome})
			}
		}
	}
	for _, u := range a.upgrades {
		u.AskedBy = a.claimant(u)
		if a.scope.holds(u.Rollout, u.Run) {
			r.Upgrades = append(r.Upgrades, u)
		}
	}
	r.Gaps = a.gapsDuring(r.Runs)
	return r
}

// subject is whom a check is about.
type subject struct {
	*Auditor
	finding Finding
}

// about takes a nil rollout for the journal as a whole, which is in every scope.
func (a *Auditor) about(r *rollout, node string) subject {
	s := subject{a, Finding{Moment: a.now, Node: node}}
	if r != nil {
		s.finding.Rollout, s.finding.Run = r.name, r.run().Number
	}
	return s
}

func (a *Auditor) aboutCommand(rollout string, c *event.Command) subject {
	s := a.about(a.rollouts[rollout], c.Node.Name)
	s.finding.Sequence = c.Issued
	return s
}

func (s subject) counts() bool {
	return !s.restoring && (s.finding.Rollout == "" || s.scope.holds(s.finding.Rollout, s.finding.Run))
}

// check counts one instance of a promise. fault says how it was broken, or is empty.
func (s subject) check(p Promise, fault string) {
	if !s.counts() {
		return
	}
	tally := s.tallies[p]
	tally.Checked++
	if fault == "" {
		return
	}
	tally.Broken++
	if len(s.findings) < maxFindings {
		s.finding.Promise, s.finding.Detail = p, fault
		s.findings = append(s.findings, s.finding)
	}
}

func (s subject) broke(p Promise, format string, args ...any) {
	s.check(p, fmt.Sprintf(format, args...))
}

// when returns the fault if it applies.
func when(applies bool, fault string) string {
	if applies {
		return fault
	}
	return ""
}
