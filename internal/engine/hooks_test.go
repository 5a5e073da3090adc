package engine_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

// hookServers is what lies outside the cluster: the servers of HTTP hooks, and rollbook's credentials.
type hookServers struct {
	// answers has the status for each stage, such as "before lb", that does not answer 200.
	answers map[string]int
	// lastAnswers has the last status for each request's ID. A transcript leaves out a repeat that gets the same.
	lastAnswers map[event.UID]int
	// missingReference is the message of a check that fails.
	missingReference string
}

// setAnswer carries out "hook lb before=202 after=200".
func (s *story) setAnswer(name, options string) {
	s.parseOptions(options, func(stage, value string) bool {
		status, err := strconv.Atoi(value)
		s.answers[stage+" "+name] = status
		return err == nil
	})
}

func beginsHooks(c *event.Claim) bool {
	return slices.ContainsFunc(c.AllHolders(), func(h event.Holder) bool { return h.Hooks != nil })
}

func describeHook(call event.HookCall) string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", call.Stage, call.Name, call.Outcome))
}

func (w *fakeCluster) CallHook(_ context.Context, _ guard.RolloutCopy, c *event.Command) (guard.HookReply, error) {
	status := cmp.Or(w.answers[string(c.Hook.Stage)+" "+c.Hook.Name], http.StatusOK)
	if last, repeated := w.lastAnswers[c.Object.UID]; last != status {
		w.say("%s: %s %s: %d", c.Node.Name, map[bool]string{false: "call", true: "repeat"}[repeated], describeHook(c.Hook), status)
	}
	w.lastAnswers[c.Object.UID] = status
	return guard.HookReply{Status: status, Message: "HTTP " + strconv.Itoa(status)}, nil
}

func (w *fakeCluster) CheckReferences(context.Context, guard.RolloutCopy) error {
	if w.missingReference != "" {
		return &guard.StatusError{Status: http.StatusUnprocessableEntity, Message: w.missingReference}
	}
	return nil
}

// relabel gives the node the labels of whileClaimed, and removes the pods of the DaemonSets that no longer select it.
func (w *fakeCluster) relabel(n *event.Node, wanted *event.WhileClaimed) {
	if n.Marks.WhileClaimed == nil {
		w.labelsBefore[n.Name] = n.Labels
	}
	n.Labels = w.labelsBefore[n.Name]
	for _, label := range cmp.Or(wanted, &event.WhileClaimed{}).Labels {
		n.Labels = withLabel(n.Labels, label.Key, label.Value)
	}
	for _, ds := range all[*event.DaemonSet](w) {
		for _, pod := range all[*event.Pod](w) {
			if pod.DaemonSet == ds.UID && pod.Node == n.Name && !ds.Placement.Selects(n) && w.onRemoval[pod.Name] != "linger" {
				w.remove(pod)
			}
		}
	}
}

func describeWhileClaimed(w *event.WhileClaimed) string {
	if w == nil {
		return "put back"
	}
	var pairs []string
	for _, label := range w.Labels {
		pairs = append(pairs, label.Key+"="+label.Value)
	}
	return "set " + strings.Join(pairs, " ")
}
