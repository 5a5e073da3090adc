package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/forecast"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/slim"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/internal/window"
	"github.com/rollbook/rollbook/projector"
)

// Proposal is what is about to be applied.
type Proposal struct {
	// Rollouts have no UID. Without any, the plan is for the live ones that manage the DaemonSets
	// or, if there are NodeBudgets, for all the live ones.
	Rollouts    []*event.Rollout
	DaemonSets  []*appsv1.DaemonSet
	NodeBudgets []*event.NodeBudget
	// References has the credentials and kinds that each of Rollouts names, by its name.
	References map[string][]slim.Reference
	// Credentials is the folder of a controller that runs outside the cluster. It may be empty.
	Credentials string
}

// Plan is what one rollout would do.
type Plan struct {
	query.Plan
	// Maintenance is set for a rollout that holds nodes. Its outdated nodes are those that are held or asked for.
	Maintenance bool `json:"maintenance,omitempty"`
}

// Make returns what each rollout would do if the proposal were applied now.
// note is called with each assumption that the plans make.
func Make(ctx context.Context, config *rest.Config, p Proposal, note func(string)) ([]Plan, error) {
	client, err := apiserver.NewClient(apiserver.Config(config, "plan"))
	if err != nil {
		return nil, apiserver.Explain(config.Host, err)
	}
	// With no rollout in the files, it is not known yet whether one in the cluster needs the ResourceClaims.
	resourceClaims := len(p.Rollouts) == 0 || slices.ContainsFunc(p.Rollouts, func(r *event.Rollout) bool {
		return r.Spec.Drain.Only != nil && len(r.Spec.Drain.Only.ClaimDrivers) > 0
	})
	var podAnnotations []string
	for _, r := range p.Rollouts {
		if r.Spec.WaitFor != nil {
			podAnnotations = append(podAnnotations, r.Spec.WaitFor.Annotations...)
		}
	}
	s, hidden, err := snapshot(ctx, client, resourceClaims, podAnnotations, note)
	if err != nil {
		return nil, err
	}
	if err := addEnvironment(ctx, client, s); err != nil {
		return nil, apiserver.Explain(config.Host, err)
	}
	names, err := proposeRollouts(s, p.Rollouts)
	if err != nil {
		return nil, err
	}
	if proposeNodeBudgets(s, p.NodeBudgets, note); len(p.Rollouts) == 0 && len(p.NodeBudgets) > 0 {
		names = query.RolloutNames(s)
	}
	proposed := map[string]bool{}
	for _, ds := range p.DaemonSets {
		managers := managersOf(s, ds)
		if len(p.Rollouts) == 0 {
			names = append(names, managers...)
		}
		if !slices.ContainsFunc(managers, func(name string) bool { return slices.Contains(names, name) }) {
			continue
		}
		name := ds.Namespace + "/" + ds.Name
		if proposed[name] {
			note("DaemonSet " + name + " is in the input twice; the later one counts")
		}
		proposed[name] = true
		outcome, err := proposeDaemonSet(ctx, client, s, ds)
		if err != nil {
			return nil, err
		}
		note("DaemonSet " + name + " " + outcome)
	}
	if len(p.Rollouts) == 0 {
		slices.Sort(names)
		names = slices.Compact(names)
	}
	if len(names) == 0 && len(p.NodeBudgets) == 0 {
		return nil, errors.New("the input has no NodeRollout, and none in the cluster manages its DaemonSets; add one with another -f")
	} else if len(names) == 0 {
		note("there is no NodeRollout to plan, in the input or in the cluster")
	}
	noteHidden(s, hidden, names, note)
	noteNamedTwice(s, names, note)
	statusMessages := map[string]string{}
	for _, name := range names {
		if r := s.Rollout(name); r.Spec.References != "" {
			if statusMessages[name], err = checkReferences(ctx, client, s, r, p, note); err != nil {
				return nil, err
			}
		}
	}
	plans := []Plan{}
	for _, described := range describe(s, names, time.Now()) {
		showStatusMessage(&described, statusMessages[described.Name])
		plans = append(plans, Plan{described, s.Rollout(described.Name).Spec.Maintenance != nil})
	}
	return plans, nil
}

// noteNamedTwice reports the DaemonSets that two groups of a rollout match. That stalls the rollout only if it leaves a group empty.
func noteNamedTwice(s *state.State, rollouts []string, note func(string)) {
	for _, name := range rollouts {
		groups := s.Rollout(name).Spec.Groups
		for i := range groups {
			if twice := wording.NamedTwice(s, groups, i); twice != "" {
				note("rollout " + name + ": " + twice)
			}
		}
	}
}

func describe(s *state.State, rollouts []string, now time.Time) (plans []query.Plan) {
	record := func(cause uint64, b event.Body) {
		projector.Apply(s, event.Event{Sequence: s.Sequence + 1, Time: s.Time, Cause: cause, Body: b})
	}
	for _, name := range rollouts {
		if r := s.Rollout(name); len(r.Spec.Windows) > 0 {
			open, until := window.At(r.Spec.Windows, now)
			record(0, &event.WindowState{Rollout: r.Ref, Open: open, Until: event.TimeOf(until)})
		}
	}
	for b := range s.NodeBudgets.All() {
		record(0, new(b.FreezeAt(event.TimeOf(now))))
	}
	for _, f := range forecast.Rollouts(s, record, rollouts) {
		plans = append(plans, query.DescribeForecast(s, f))
	}
	return plans
}

// addEnvironment adds to s the API server's version and where rollbook's own pod can run, as the controller would.
func addEnvironment(ctx context.Context, client *apiserver.Client, s *state.State) error {
	ctx, cancel := context.WithTimeout(ctx, apiserver.RequestTimeout)
	defer cancel()
	server, err := apiserver.ReadVersion(ctx, client)
	if err != nil {
		return err
	}
	if s.Server, s.Process.Self = *server, findSelf(s); s.Process.Self.Name != "" {
		s.OwnPlacement, err = apiserver.ReadOwnPlacement(ctx, client, s.Process.Self)
	}
	return err
}

// findSelf returns the controller's pod, if it is installed in the cluster.
func findSelf(s *state.State) event.Ref {
	for pod := range s.Pods.All() {
		if name, _ := pod.Labels.Lookup("app.kubernetes.io/name"); name == "rollbook" && pod.Controller == "StatefulSet" {
			return event.Ref{Namespace: pod.Namespace, Name: pod.Name}
		}
	}
	return event.Ref{}
}

// proposeRollouts creates each rollout in s, or changes the spec of the live one.
func proposeRollouts(s *state.State, rollouts []*event.Rollout) (names []string, err error) {
	for _, proposed := range rollouts {
		r := *proposed
		r.UID, r.Generation, r.Created = event.UID("planned/"+r.Name), 1, s.Time
		for live := range s.Rollouts.All() {
			// The server's clock may be ahead of this one.
			r.Created = max(r.Created, live.Created+1)
		}
		if live := s.Rollout(r.Name); live != nil {
			if was, is := targetField(&live.Spec), targetField(&r.Spec); live.Invalid == "" && was != is {
				return nil, fmt.Errorf("NodeRollout %s: spec: cannot change between %s and %s; create another rollout", r.Name, was, is)
			}
			r = *live
			r.Spec, r.Invalid, r.Generation = proposed.Spec, "", live.Generation+1
		}
		s.Put(&r)
		names = append(names, r.Name)
	}
	return names, nil
}

func targetField(spec *event.Spec) string {
	switch {
	case spec.Version != nil:
		return "spec.nodeVersion"
	case spec.Maintenance != nil:
		return "spec.maintenance"
	}
	return "spec.daemonSets"
}
