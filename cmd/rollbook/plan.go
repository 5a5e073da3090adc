package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/plan"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/manifest"
	"github.com/rollbook/rollbook/internal/planner/forecast"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/slim"
)

func newPlanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show what a rollout would do now, and what would block it",
		Long: `Show which nodes a NodeRollout would upgrade, in what order, how many pods it would
evict, and what would block it. It only reads, and needs neither the controller nor the CRD.
A DaemonSet or a NodeBudget in the input is used in place of the one in the cluster.

It exits 1 if something would block. If no node is outdated, it shows what would block
the next change, and that does not count.`,
		Example: `  rollbook plan -f rollout.yaml
  rollbook plan -f rollout.yaml -f driver-v2.yaml
  rollbook plan -f budget.yaml
  helm template ./chart | rollbook plan -f - -o json`,
	}
	input, format, cluster := addFilesFlag(cmd), addOutputFlag(cmd), addClusterFlags(cmd)
	strict := cmd.Flags().Bool("strict", false, "also exit 1 for a Deferred node, a closed window or a change freeze")
	credentials := cmd.Flags().String("credentials", "", "the `folder` of credentials to check, for a controller that runs outside the cluster")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		objects, err := input.read(cmd)
		if err != nil {
			return err
		}
		proposal, err := proposalOf(objects)
		if err != nil {
			return err
		}
		proposal.Credentials = *credentials
		if !slices.ContainsFunc(proposal.DaemonSets, func(ds *appsv1.DaemonSet) bool { return ds.Namespace == "" }) {
			noteNamespace(cmd, "it is only for a DaemonSet in the input that has no namespace")
		}
		config, namespace, err := cluster.load()
		if err != nil {
			return err
		}
		for _, ds := range proposal.DaemonSets {
			ds.Namespace = cmp.Or(ds.Namespace, namespace)
		}
		plans, err := plan.Make(cmd.Context(), config, proposal, func(text string) { note(cmd, text) })
		if err != nil {
			return err
		}
		list := struct {
			Items []plan.Plan `json:"items"`
		}{plans}
		return cmp.Or(printResult(cmd, *format, list, fit(planLines(plans))...), planError(plans, *strict))
	}
	return cmd
}

var errNamedTwice = errors.New("the input has another of this name; keep one")

// proposalOf picks the NodeRollouts, NodeBudgets and DaemonSets out of the input.
func proposalOf(objects []manifest.Object) (p plan.Proposal, err error) {
	p.References = map[string][]slim.Reference{}
	for _, o := range objects {
		isRollout, rolloutErr := o.Is(manifest.RolloutKind)
		isDaemonSet, daemonSetErr := o.Is(appsv1.SchemeGroupVersion.WithKind("DaemonSet"))
		isBudget, budgetErr := o.Is(manifest.NodeBudgetKind)
		switch err := cmp.Or(rolloutErr, daemonSetErr, budgetErr); {
		case err != nil:
			return p, err
		case isRollout:
			r, references, err := readRollout(o)
			if err != nil {
				return p, o.Wrap(err)
			}
			if slices.ContainsFunc(p.Rollouts, func(other *event.Rollout) bool { return other.Name == r.Name }) {
				return p, o.Wrap(errNamedTwice)
			}
			p.Rollouts, p.References[r.Name] = append(p.Rollouts, r), references
		case isBudget:
			b, err := readNodeBudget(o)
			if err != nil {
				return p, o.Wrap(err)
			}
			if slices.ContainsFunc(p.NodeBudgets, func(other *event.NodeBudget) bool { return other.Name == b.Name }) {
				return p, o.Wrap(errNamedTwice)
			}
			if p.NodeBudgets = append(p.NodeBudgets, b); len(p.NodeBudgets) > event.MaxNodeBudgets {
				return p, o.Wrap(fmt.Errorf("a cluster may have at most %d NodeBudgets; one can cover many pools with spec.topology", event.MaxNodeBudgets))
			}
		case isDaemonSet:
			ds, err := manifest.Decode[appsv1.DaemonSet](o)
			if err != nil {
				return p, o.Wrap(err)
			}
			if len(ds.Spec.Template.Spec.Containers) == 0 {
				return p, o.Wrap(errors.New("spec.template.spec.containers: is required; give the whole DaemonSet, not a patch"))
			}
			p.DaemonSets = append(p.DaemonSets, ds)
		}
	}
	if len(p.Rollouts)+len(p.DaemonSets)+len(p.NodeBudgets) == 0 {
		return p, nothingToRead("NodeRollout", objects, "write one, or convert another tool's policy with: rollbook import -f FILE")
	}
	return p, nil
}

// readRollout returns a rollout, and the credentials and kinds that it names, of which an event.Rollout has only the hash.
// It returns an error for a rollout that the API server would reject, or that would stall as InvalidSpec.
func readRollout(o manifest.Object) (*event.Rollout, []slim.Reference, error) {
	stored, err := manifest.Rollout(o)
	if err != nil {
		return nil, nil, err
	}
	r := slim.Rollout(stored)
	if r.Invalid != "" {
		return nil, nil, errors.New(r.Invalid)
	}
	var typed v1alpha1.NodeRollout
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &typed)
	return r, slim.References(typed.Spec), err
}

// readNodeBudget returns an error for a budget that the API server would reject, or that rollbook could not use.
func readNodeBudget(o manifest.Object) (*event.NodeBudget, error) {
	stored, err := manifest.NodeBudget(o)
	if err != nil {
		return nil, err
	}
	b := slim.NodeBudget(stored)
	if b.Invalid != "" {
		return nil, errors.New(b.Invalid)
	}
	return b, nil
}

func planError(plans []plan.Plan, strict bool) error {
	var blocked []string
	for _, p := range plans {
		if p.Blocked || strict && slices.ContainsFunc(p.Findings, func(f query.PlanFinding) bool {
			return f.Effect == forecast.Defers || f.Reason == event.OutsideWindow || f.Reason == event.ChangeFreeze
		}) {
			blocked = append(blocked, p.Name)
		}
	}
	if len(blocked) == 0 {
		return nil
	}
	return fmt.Errorf("%s would not get through as things stand; each finding has its fix", wording.Names(blocked))
}
