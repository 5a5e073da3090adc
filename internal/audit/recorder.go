package audit

import (
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// recorder counts the checks within the scope, and collects the findings.
type recorder struct {
	*cluster
	scope Scope
	// tallies has one for each run, and under the zero Scope one for the journal as a whole.
	tallies map[Scope]*tally
}

type tally struct {
	checks   map[Promise]Check
	findings []Finding
}

func newRecorder(c *cluster, scope Scope) *recorder {
	return &recorder{cluster: c, scope: scope, tallies: map[Scope]*tally{}}
}

func (rec *recorder) tally(of Scope) *tally {
	t := rec.tallies[of]
	if t == nil {
		t = &tally{checks: map[Promise]Check{}}
		rec.tallies[of] = t
	}
	return t
}

// counts returns the counts of every promise, in the report's order.
func (t *tally) counts() []Check {
	counts := slices.Clone(allChecks)
	for i, c := range counts {
		counts[i].Checked, counts[i].Broken = t.checks[c.Promise].Checked, t.checks[c.Promise].Broken
	}
	return counts
}

// subject is the rollout, node and event that some checks are about.
type subject struct {
	*recorder
	finding Finding
}

// about returns a subject at the current event. If r is nil the subject is the whole journal, which is in every scope.
func (rec *recorder) about(r *rollout, node string) subject {
	s := subject{rec, Finding{Moment: rec.now, Node: node}}
	if r != nil {
		s.finding.Rollout, s.finding.Run = r.name, r.run().Number
	}
	return s
}

func (rec *recorder) aboutCommand(rollout string, c *event.Command) subject {
	s := rec.about(rec.rollouts[rollout], c.Node.Name)
	s.finding.Sequence = c.Issued
	return s
}

func (s subject) inScope() bool {
	return !s.restoring && (s.finding.Rollout == "" || s.scope.includes(s.finding.Rollout, s.finding.Run))
}

// check counts one check of a promise. problem says how the promise was broken, or is empty if it was kept.
func (s subject) check(p Promise, problem string) {
	if !s.inScope() {
		return
	}
	t := s.tally(Scope{s.finding.Rollout, s.finding.Run})
	count := t.checks[p]
	count.Checked, count.Broken = count.Checked+1, count.Broken+oneIf(problem != "")
	t.checks[p] = count
	if problem != "" && len(t.findings) < maxFindings {
		s.finding.Promise, s.finding.Detail = p, problem
		t.findings = append(t.findings, s.finding)
	}
}

func (s subject) violation(p Promise, format string, args ...any) {
	s.check(p, fmt.Sprintf(format, args...))
}

// when returns text if the condition is true, and "" otherwise.
func when(applies bool, problem string) string {
	if applies {
		return problem
	}
	return ""
}
