package audit

import (
	"fmt"

	"github.com/rollbook/rollbook/internal/event"
)

// recorder counts the checks within the scope, and collects the findings.
type recorder struct {
	*cluster
	scope    Scope
	checks   map[Promise]*Check
	findings []Finding
}

func newRecorder(c *cluster, scope Scope) *recorder {
	rec := &recorder{cluster: c, scope: scope, checks: map[Promise]*Check{}}
	for _, check := range allChecks {
		rec.checks[check.Promise] = &check
	}
	return rec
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
	count := s.checks[p]
	count.Checked++
	if problem == "" {
		return
	}
	count.Broken++
	if len(s.findings) < maxFindings {
		s.finding.Promise, s.finding.Detail = p, problem
		s.findings = append(s.findings, s.finding)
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
