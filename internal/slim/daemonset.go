package slim

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/rollbook/rollbook/internal/event"
)

// DaemonSet returns the fact for a DaemonSet.
func DaemonSet(ds *appsv1.DaemonSet) *event.DaemonSet {
	spec := &ds.Spec.Template.Spec
	return &event.DaemonSet{
		Ref:        Ref(ds),
		Labels:     labels(ds.Labels),
		Generation: ds.Generation,
		Observed:   ds.Status.ObservedGeneration >= ds.Generation,
		OnDelete:   ds.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType,
		Deleting:   ds.DeletionTimestamp != nil,
		Template:   template(ds.Spec.Template),
		Placement:  placement(spec),
		Manager:    managerOf(ds, "spec", "template"),
		Images:     images(spec),
		Created:    event.TimeOf(ds.CreationTimestamp.Time),

		TemplateGeneration: Text(ds.Annotations[appsv1.DeprecatedTemplateGeneration]),
		KuredLock:          kuredLock(ds.Annotations),
	}
}

// kuredLock returns a node that holds kured's lock. With --concurrency above 1 the annotation has a list, which can be empty.
func kuredLock(annotations map[string]string) string {
	type holder struct {
		NodeID string `json:"nodeID"`
	}
	var lock struct {
		holder
		Locks []holder `json:"locks"`
	}
	text, found := annotations["weave.works/kured-node-lock"]
	if found && json.Unmarshal([]byte(text), &lock) == nil && len(lock.Locks) > 0 {
		return Text(lock.Locks[0].NodeID)
	}
	return Text(lock.NodeID)
}

// The API server limits neither the number of images nor their length, and a rollout's status repeats
// those of all its DaemonSets. maxImageLength is more than any image that can be pulled has.
const (
	maxImages      = 64
	maxImageLength = 600
)

func images(spec *corev1.PodSpec) (all []string) {
	for _, containers := range [][]corev1.Container{spec.Containers, spec.InitContainers} {
		for i := 0; i < len(containers) && len(all) < maxImages; i++ {
			if image := clip(containers[i].Image, maxImageLength); !slices.Contains(all, image) {
				all = append(all, image)
			}
		}
	}
	return all
}

// Revision returns the fact for a ControllerRevision, or nil if it does not belong to a DaemonSet or its data is not a template.
func Revision(r *appsv1.ControllerRevision) *event.Revision {
	owner := metav1.GetControllerOfNoCopy(r)
	if owner == nil || owner.Kind != "DaemonSet" {
		return nil
	}
	// The data is a patch that replaces spec.template, so it can be decoded as a DaemonSet.
	var data appsv1.DaemonSet
	if !cheapToDecode(r.Data.Raw) || json.Unmarshal(r.Data.Raw, &data) != nil {
		return nil
	}
	return &event.Revision{
		Ref:       Ref(r),
		DaemonSet: event.UID(owner.UID),
		Number:    r.Revision,
		Hash:      r.Labels[appsv1.DefaultDaemonSetUniqueLabelKey],
		Template:  template(data.Spec.Template),
		Images:    images(&data.Spec.Template.Spec),
		Created:   event.TimeOf(r.CreationTimestamp.Time),
	}
}

func template(t corev1.PodTemplateSpec) event.Template {
	fact := event.Template{Labels: labels(t.Labels)}
	t.Labels = nil
	fact.Digest = templateHash(&t)
	return fact
}

// CreateFailure returns the fact for a FailedCreate Event, or nil if it is about
// neither a DaemonSet nor one of rollbook's Jobs.
func CreateFailure(e *corev1.Event) *event.CreateFailure {
	if o := e.InvolvedObject; o.Kind != "DaemonSet" && (o.Kind != "Job" || !strings.HasPrefix(o.Name, event.NodeTask{}.JobName())) {
		return nil
	}
	at := max(event.TimeOf(e.LastTimestamp.Time), event.TimeOf(e.EventTime.Time))
	if e.Series != nil {
		at = max(at, event.TimeOf(e.Series.LastObservedTime.Time))
	}
	return &event.CreateFailure{Ref: Ref(e), Owner: event.UID(e.InvolvedObject.UID), At: at, Message: Text(e.Message)}
}
