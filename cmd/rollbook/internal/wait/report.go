package wait

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// Goal is what a wait asks for beyond Complete.
type Goal struct {
	// Images must each be in a live template.
	Images []string
	// Strict waits for Deferred nodes too.
	Strict bool
}

// Outcome is how a wait ended.
type Outcome string

// The outcomes. Only Complete is a success.
const (
	Complete Outcome = "Complete"
	Halted   Outcome = "Halted"
	Aborted  Outcome = "Aborted"
	// AllDeferred is a rollout that is complete without one node on its target.
	AllDeferred Outcome = "AllDeferred"
	TimedOut    Outcome = "TimedOut"
)

// Report is how the rollout stood at one read, and whether that ends the wait.
type Report struct {
	// Outcome is empty while the wait goes on.
	Outcome Outcome `json:"outcome"`
	// Message says why the wait ended. While it goes on, Message is empty unless
	// the wait is for something that the rollout's own message does not name.
	Message string         `json:"message"`
	Rollout client.Rollout `json:"rollout"`
	// Deferred are the nodes that were passed over, as far as they are known by name.
	Deferred []client.Node `json:"deferred,omitempty"`
	// Vanished are the nodes that were deleted during the wait.
	Vanished []string `json:"vanished,omitempty"`
	// Warning says that the controller is not running, or that this cannot be ruled out.
	Warning string `json:"warning,omitempty"`

	reliance reliance
}

// isFinal reports whether a rollout in this phase can end a wait.
func isFinal(phase string) bool {
	return slices.Contains([]Outcome{Complete, Halted, Aborted}, Outcome(phase))
}

// evaluate decides whether the rollout ends the wait. stale is empty, or says why r is not about the current templates.
func (g Goal) evaluate(r client.Rollout, stale string) Report {
	s := Report{Rollout: r, Message: stale, Deferred: deferredOf(r.Blocked)}
	if stale != "" || !isFinal(r.Phase) {
		return s
	}
	deferred := r.Counts[string(event.Deferred)]
	switch missing := g.missingImage(r); {
	case missing != "":
		s.Message = missing
	case Outcome(r.Phase) != Complete:
		s.Outcome, s.Message = Outcome(r.Phase), r.Message
		if len(r.Failed) > 0 {
			first := r.Failed[0]
			s.Message = fmt.Sprintf("node %s failed (%s): %s", first.Name, first.Reason, first.Message)
		}
	case deferred > 0 && g.Strict:
		s.Message = "--strict waits for " + wording.Count(deferred, "Deferred node")
	case deferred > 0 && r.Counts[string(event.Current)] == 0:
		s.Outcome, s.Message = AllDeferred, r.Message
	default:
		s.Outcome, s.Message = Complete, r.Message
	}
	return s
}

func (g Goal) missingImage(r client.Rollout) string {
	live := query.Images(r.DaemonSets)
	for _, image := range g.Images {
		switch {
		case len(live) == 0:
			return "there is no live template to hold image " + image
		case !slices.Contains(live, image):
			return fmt.Sprintf("no live template holds image %s, only %s", image, wording.Names(live))
		}
	}
	return ""
}

func deferredOf(nodes []client.Node) []client.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n client.Node) bool { return n.Phase != string(event.Deferred) })
}

// TimedOut returns the report with the outcome TimedOut. A CI pipeline often shows
// only the last line, so the message also names a blocked node that is not in progress. The rollout's own message has the others.
func (s Report) TimedOut() Report {
	s.Outcome = TimedOut
	if s.Message != "" {
		return s
	}
	s.Message = cmp.Or(s.Rollout.Message, "the cluster has not answered yet")
	at := slices.IndexFunc(s.Rollout.Blocked, func(n client.Node) bool { return n.Phase == string(event.Pending) || n.Phase == string(event.Held) })
	if at >= 0 && s.Rollout.Phase == string(event.Progressing) {
		s.Message += fmt.Sprintf(" On %s: %s", s.Rollout.Blocked[at].Name, s.Rollout.Blocked[at].Message)
	}
	return s
}
