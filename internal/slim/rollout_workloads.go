package slim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// This file reads the parts of a spec that say how the pods on a node are treated.

// maxAnnotationValue limits a value of waitFor.annotations, which the fact of each matching pod repeats.
const maxAnnotationValue = 256

func (r *specReader) workloads(spec *event.Spec, w *v1alpha1.Workloads) {
	limit := r.amount("workloads.maxUnavailable", w.MaxUnavailable, event.Amount{Value: 25, Percent: true})
	if limit != (event.Amount{Value: 100, Percent: true}) {
		spec.WorkloadLimit = limit
	}
	spec.Together = orNil(w.Together)
}

func prepare(p *v1alpha1.Prepare) *event.Prepare {
	if p == nil || !p.Images && p.Job == nil {
		return nil
	}
	return &event.Prepare{Images: p.Images, Job: templateHash(p.Job), Timeout: duration(p.Timeout, 30*time.Minute)}
}

func (r *specReader) waitFor(w *v1alpha1.WaitFor) *event.WaitFor {
	if w == nil {
		return nil
	}
	wait := &event.WaitFor{Cordon: w.Cordon == nil || *w.Cordon, Timeout: duration(w.Timeout, 0)}
	if len(w.PodSelector.MatchLabels)+len(w.PodSelector.MatchExpressions) > 0 {
		wait.Pods = r.selector("waitFor.podSelector", &w.PodSelector)
	}
	for _, key := range slices.Sorted(maps.Keys(w.Annotations)) {
		if len(validation.IsQualifiedName(strings.ToLower(key))) > 0 {
			r.problem("waitFor.annotations", fmt.Errorf("%q is not a key such as karpenter.sh/do-not-disrupt", Text(key)))
		} else if len(w.Annotations[key]) > maxAnnotationValue {
			r.problem("waitFor.annotations", fmt.Errorf("the value of %s is longer than %d bytes", key, maxAnnotationValue))
		}
		wait.Annotations = append(wait.Annotations, key+"="+w.Annotations[key])
	}
	return wait
}

func (r *specReader) drain(d *v1alpha1.Drain) event.DrainRules {
	rules := event.DrainRules{
		Except:             r.selector("drain.except", d.Except),
		DeleteEmptyDirData: d.DeleteEmptyDirData,
		Force:              d.Force,
		Delay:              duration(d.Delay, 0),
		Timeout:            duration(d.Timeout, 10*time.Minute),
		FailOnTimeout:      d.OnTimeout == v1alpha1.OnTimeoutFail,
	}
	if only := d.Only; only != nil {
		rules.Only = &event.PodFilter{
			Pods:           r.selector("drain.only.podSelector", only.PodSelector),
			Resources:      orNil(only.Resources),
			RuntimeClasses: orNil(only.RuntimeClasses),
			ClaimDrivers:   orNil(only.ClaimDrivers),
		}
	}
	for i, rule := range d.Rules {
		field := fmt.Sprintf("drain.rules[%d]", i)
		if len(rule.Namespaces) == 0 && rule.PodSelector == nil {
			r.problem(field, errors.New("needs namespaces or podSelector"))
		}
		rules.Rules = append(rules.Rules, event.DrainRule{
			Namespaces: orNil(rule.Namespaces), Pods: r.selector(field+".podSelector", rule.PodSelector),
			Action: event.DrainAction(cmp.Or(rule.Action, v1alpha1.DrainEvict)), Order: int(rule.Order),
		})
	}
	return rules
}
