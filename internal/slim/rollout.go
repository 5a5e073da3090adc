package slim

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// Rollout returns the fact for a NodeRollout. It takes an unstructured object so that a rollout
// that cannot be decoded is only marked Invalid, and does not fail the whole list.
func Rollout(u *unstructured.Unstructured) *event.Rollout {
	fact := &event.Rollout{
		Ref:          Ref(u),
		Generation:   u.GetGeneration(),
		Created:      event.TimeOf(u.GetCreationTimestamp().Time),
		Deleting:     u.GetDeletionTimestamp() != nil,
		HasFinalizer: slices.Contains(u.GetFinalizers(), v1alpha1.Finalizer),
		Controls:     controlRequests(u),
		Manager:      managerOf(u, "spec"),

		FirstRevisions: revisionHistories(u),
	}
	var typed struct {
		Spec v1alpha1.NodeRolloutSpec `json:"spec"`
	}
	err := checkNumbers("spec", reflect.TypeOf(typed.Spec), u.Object["spec"])
	for _, source := range templateSources(u) {
		if err == nil {
			_, err = source.template()
		}
	}
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &typed)
	}
	if err == nil {
		fact.Spec, err = Spec(typed.Spec, u.GetAnnotations()[v1alpha1.UpgradeTo])
	}
	if err != nil {
		// The spec is otherwise empty, but the stall is worth a message.
		fact.Invalid, fact.Spec.Notify = Text(err.Error()), notifyOf(u)
	}
	if v := fact.Spec.Version; v != nil && v.SkipNewNodes {
		v.WrittenAt = versionWrittenAt(u)
	}
	return fact
}

// maxGroups is the CRD's limit.
const maxGroups = 8

// Spec converts a spec and fills in every default. annotated is the version in the rollout's annotation.
func Spec(s v1alpha1.NodeRolloutSpec, annotated string) (event.Spec, error) {
	var r specReader
	if (len(s.DaemonSets) == 0) == (s.NodeVersion == nil && s.Maintenance == nil) || s.NodeVersion != nil && s.Maintenance != nil || len(s.DaemonSets) > maxGroups {
		r.problem("daemonSets", fmt.Errorf("needs 1 to %d groups, or else one of nodeVersion and maintenance", maxGroups))
	}
	spec := event.Spec{
		NodeSelector:    *r.selector("nodeSelector", cmp.Or(s.NodeSelector, &v1alpha1.Selector{})),
		Mode:            event.Mode(cmp.Or(s.Mode, v1alpha1.ModeDrain)),
		Paused:          s.Paused,
		MaxParallel:     r.amount("maxParallel", s.MaxParallel, event.Amount{Value: 1}),
		MaxUnavailable:  r.amount("maxUnavailable", s.MaxUnavailable, event.Amount{Value: 25, Percent: true}),
		MaxFailed:       int(s.MaxFailed),
		UpgradeCordoned: s.CordonedNodes == v1alpha1.CordonedUpgrade,
		Drain:           r.drain(cmp.Or(s.Drain, &v1alpha1.Drain{})),
		ReadyTimeout:    duration(s.ReadyTimeout, 30*time.Minute),
		MinReady:        duration(s.MinReady, 0),
		MaxRestarts:     int(cmp.Or(s.MaxRestarts, 5)),
	}
	if spec.Version = versionSpec(s.NodeVersion); spec.Version != nil {
		resolveVersion(spec.Version, annotated)
	}
	if s.Validation != nil {
		spec.ValidationJob = templateHash(s.Validation.Job)
	}
	for i, g := range s.DaemonSets {
		spec.Groups = append(spec.Groups, r.group("daemonSets["+strconv.Itoa(i)+"]", g))
	}
	spec.WaitFor, spec.Prepare = r.waitFor(s.WaitFor), prepare(s.Prepare)
	r.workloads(&spec, cmp.Or(s.Workloads, &v1alpha1.Workloads{}))
	if v := s.Validation; v != nil && v.Pods != nil {
		spec.Validation = r.podSet("validation.pods", v.Pods)
	}
	for _, driver := range []event.NvidiaDriver{event.NvidiaGPU, event.NvidiaOFED} {
		if s.Compat != nil && slices.Contains(s.Compat.Nvidia, driver.String()) {
			spec.Nvidia = append(spec.Nvidia, driver)
		}
	}
	r.progressive(&spec, s)
	spec.Hooks, spec.Notify, spec.References = r.hooks(s.Hooks), notify(s.Notify), referencesHash(s)
	spec.WhileClaimed = r.whileClaimed(s.WhileClaimed, &spec)
	r.maintenance(s.Maintenance, &spec)
	if r.err != nil {
		return event.Spec{}, r.err
	}
	return spec, nil
}

// specReader converts parts of a spec, and remembers the first error and its field.
type specReader struct{ err error }

func (r *specReader) problem(field string, err error) {
	if r.err == nil {
		r.err = fmt.Errorf("spec.%s: %w", field, err)
	}
}

func (r *specReader) group(field string, g v1alpha1.DaemonSetGroup) event.Group {
	if g.IgnoreLabels == nil {
		g.IgnoreLabels = []string{"helm.sh/chart"}
	}
	return event.Group{
		Namespace:      g.Namespace,
		Names:          orNil(g.Names),
		Selector:       r.selector(field+".selector", g.Selector),
		IgnoreLabels:   orNil(g.IgnoreLabels),
		OrphanSelector: r.selector(field+".orphanSelector", g.OrphanSelector),
		ReplaceOrphans: g.Orphans == v1alpha1.OrphansReplace,
	}
}

func (r *specReader) selector(field string, s *v1alpha1.Selector) *event.Selector {
	if s == nil {
		return nil
	}
	standard := s.LabelSelector()
	if _, err := metav1.LabelSelectorAsSelector(standard); err != nil {
		r.problem(field, err)
	}
	return selector(standard)
}

func (r *specReader) podSet(field string, pods *v1alpha1.PodSet) *event.PodSet {
	return &event.PodSet{Namespace: pods.Namespace, Selector: r.selector(field+".selector", &pods.Selector)}
}

func (r *specReader) amount(field string, a *intstr.IntOrString, fallback event.Amount) event.Amount {
	if a == nil {
		return fallback
	}
	amount := event.Amount{Value: int(a.IntVal)}
	if a.Type == intstr.String {
		if digits, percent := strings.CutSuffix(a.StrVal, "%"); percent {
			amount.Value, _ = strconv.Atoi(digits)
			amount.Percent = true
		}
	}
	if amount.Value < 1 || amount.Percent && amount.Value > 100 {
		r.problem(field, errors.New("must be a number from 1, or a percentage from 1% to 100%"))
	}
	return amount
}

func duration(d *metav1.Duration, fallback time.Duration) time.Duration {
	if d == nil {
		return fallback
	}
	return d.Duration
}
