package slim

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// NodeBudgetResource is where the API server serves NodeBudgets.
var NodeBudgetResource = v1alpha1.GroupVersion.WithResource("nodebudgets")

// These are the CRD's limits.
const maxDomainLimits, maxFreezes = 4, 32

// NodeBudget returns the fact for a NodeBudget. One that cannot be decoded is only marked Invalid, as a rollout is.
func NodeBudget(u *unstructured.Unstructured) *event.NodeBudget {
	var typed struct {
		Spec v1alpha1.NodeBudgetSpec `json:"spec"`
	}
	fact := &event.NodeBudget{}
	err := checkNumbers("spec", reflect.TypeOf(typed.Spec), u.Object["spec"])
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &typed)
	}
	if err == nil {
		fact, err = NodeBudgetSpec(typed.Spec)
	}
	if err != nil {
		fact = &event.NodeBudget{Invalid: Text(err.Error())}
	}
	fact.Ref, fact.Generation = Ref(u), u.GetGeneration()
	return fact
}

// NodeBudgetSpec converts a spec into a fact that has no name yet.
func NodeBudgetSpec(s v1alpha1.NodeBudgetSpec) (*event.NodeBudget, error) {
	var r specReader
	b := &event.NodeBudget{NodeSelector: *r.selector("nodeSelector", cmp.Or(s.NodeSelector, &v1alpha1.Selector{}))}
	if s.MaxUnavailable != nil {
		b.MaxUnavailable = new(r.budgetAmount("maxUnavailable", s.MaxUnavailable))
	}
	if len(s.Topology) > maxDomainLimits {
		r.problem("topology", fmt.Errorf("may have at most %d entries", maxDomainLimits))
	}
	for i, t := range s.Topology[:min(len(s.Topology), maxDomainLimits)] {
		field := fmt.Sprintf("topology[%d]", i)
		if len(validation.IsQualifiedName(t.Key)) > 0 || slices.ContainsFunc(b.Topology, func(other event.DomainLimit) bool { return other.Key == t.Key }) {
			r.problem(field+".key", errors.New("must be a label's key that no other entry has"))
		}
		b.Topology = append(b.Topology, event.DomainLimit{Key: t.Key, MaxUnavailable: r.budgetAmount(field+".maxUnavailable", t.MaxUnavailable)})
	}
	b.Freezes = r.freezes(s.Freezes)
	return b, r.err
}

// budgetAmount also accepts zero, which a rollout's own limits do not.
func (r *specReader) budgetAmount(field string, a *intstr.IntOrString) event.Amount {
	var inner specReader
	amount := inner.amount(field, a, event.Amount{})
	switch {
	case a != nil && (*a == intstr.FromInt32(0) || *a == intstr.FromString("0%")):
		return event.Amount{}
	case a == nil || inner.err != nil:
		r.problem(field, errors.New("must be a number from 0, or a percentage from 0% to 100%"))
	}
	return amount
}

func (r *specReader) freezes(typed []v1alpha1.Freeze) (freezes []event.Freeze) {
	if len(typed) > maxFreezes {
		r.problem("freezes", fmt.Errorf("may have at most %d entries", maxFreezes))
		return nil
	}
	for i, f := range typed {
		if !f.Until.After(f.From.Time) {
			r.problem(fmt.Sprintf("freezes[%d].until", i), errors.New("must be later than from"))
		}
		freezes = append(freezes, event.Freeze{From: event.TimeOf(f.From.Time), Until: event.TimeOf(f.Until.Time), Reason: Text(f.Reason)})
	}
	slices.SortStableFunc(freezes, func(a, b event.Freeze) int { return cmp.Compare(a.From, b.From) })
	return freezes
}
