package witness

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// A historyBuilder writes a History. It begins with the nodes a to d, each with a Ready pod of the DaemonSet "driver", whose
// template has since changed from v1 to v2.
type historyBuilder struct {
	t        *testing.T
	history  History
	now      time.Time
	revision int64
	nodes    map[string]*corev1.Node
	pods     map[string]*corev1.Pod
	sets     map[string]*appsv1.DaemonSet
}

func newHistory(t *testing.T, spec string) *historyBuilder {
	s := &historyBuilder{
		t: t, now: time.Unix(1e9, 0),
		nodes: map[string]*corev1.Node{}, pods: map[string]*corev1.Pod{}, sets: map[string]*appsv1.DaemonSet{},
	}
	s.setTemplate("driver", "v1")
	for _, name := range []string{"a", "b", "c", "d"} {
		s.nodes[name] = &corev1.Node{ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{"name": name}, Annotations: map[string]string{},
		}}
		s.editNode(name)
		s.addDaemonPod("driver", name, true)
	}
	s.setTemplate("driver", "v2")
	s.setSpec(spec)
	s.waitOutLag()
	return s
}

func next[T any](s *historyBuilder, object T) Version[T] {
	s.revision++
	s.now = s.now.Add(time.Millisecond)
	return Version[T]{Object: object, Revision: s.revision, Seen: s.now}
}

// waitOutLag lets more time pass than any watch may lag.
func (s *historyBuilder) waitOutLag() { s.now = s.now.Add(time.Minute) }

func (s *historyBuilder) setSpec(setSpec string) {
	r := &Rollout{ObjectMeta: metav1.ObjectMeta{Name: "r", UID: "r"}}
	require.NoError(s.t, yaml.Unmarshal([]byte("{"+setSpec+"}"), &r.Spec))
	if r.Spec.DaemonSets == nil && !r.hasNoPods() {
		r.Spec.DaemonSets = []group{{Namespace: "ns", Names: []string{"driver"}}}
	}
	s.history.Rollouts = append(s.history.Rollouts, next(s, r))
}

func (s *historyBuilder) setTemplate(name, image string) {
	set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name)}}
	set.Spec.Template.Spec.Containers = []corev1.Container{{Image: image}}
	set.Annotations = map[string]string{appsv1.DeprecatedTemplateGeneration: strconv.FormatInt(s.revision, 10)}
	s.addRevision(set)
}

// addRevision writes a DaemonSet, and a new revision for it.
func (s *historyBuilder) addRevision(set *appsv1.DaemonSet) {
	data, err := json.Marshal(set)
	require.NoError(s.t, err)
	name := set.Name
	s.sets[name] = set
	s.history.DaemonSets = append(s.history.DaemonSets, next(s, set))
	s.history.Revisions = append(s.history.Revisions, next(s, &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Labels: s.hash(name), OwnerReferences: ownedBy(name)}, Data: runtime.RawExtension{Raw: data},
	}))
}

func (s *historyBuilder) hash(set string) map[string]string {
	return map[string]string{
		appsv1.DefaultDaemonSetUniqueLabelKey: fmt.Sprint(set, s.sets[set].Spec.Template.Spec.Containers[0].Image, s.sets[set].Status.CollisionCount != nil),
		"pod-template-generation":             s.sets[set].Annotations[appsv1.DeprecatedTemplateGeneration],
	}
}

func ownedBy(set string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{Kind: "DaemonSet", UID: types.UID(set), Controller: new(true)}}
}

type nodeEdit = func(*corev1.Node)

func (s *historyBuilder) editNode(name string, edits ...nodeEdit) {
	s.nodes[name] = s.nodes[name].DeepCopy()
	for _, edit := range edits {
		edit(s.nodes[name])
	}
	s.history.Nodes = append(s.history.Nodes, next(s, s.nodes[name]))
}

func (s *historyBuilder) rollbookEdits(name string, edits ...nodeEdit) {
	s.editNode(name, edits...)
	s.history.Nodes[len(s.history.Nodes)-1].Sent = s.now
}

func cordon(n *corev1.Node)         { n.Spec.Unschedulable = true }
func uncordon(n *corev1.Node)       { n.Spec.Unschedulable = false }
func keep(n *corev1.Node)           { n.Annotations[keepAnnotation] = "" }
func request(n *corev1.Node)        { n.Annotations[requestedAnnotation] = "yes" }
func asControlPlane(n *corev1.Node) { n.Labels["node-role.kubernetes.io/control-plane"] = "" }

func down(n *corev1.Node) {
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse}}
}

func taint(key string) nodeEdit {
	return func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}} }
}

func mark(st state, whose string) nodeEdit {
	return func(n *corev1.Node) {
		n.Annotations[claimAnnotation] = fmt.Sprintf(`{"cordon":%q,"holders":[{"rollout":"r","uid":"r","state":%q}]}`, whose, st)
		n.Labels[stateLabel] = string(st)
	}
}

func unmark(n *corev1.Node) {
	delete(n.Annotations, claimAnnotation)
	delete(n.Labels, stateLabel)
}

type podEdit = func(*corev1.Pod)

func (s *historyBuilder) addPod(name, node string, edits ...podEdit) {
	s.pods[name] = &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(strconv.FormatInt(s.revision, 10)), Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{NodeName: node},
	}
	s.editPod(name, edits...)
}

func (s *historyBuilder) editPod(name string, edits ...podEdit) {
	s.pods[name] = s.pods[name].DeepCopy()
	for _, edit := range edits {
		edit(s.pods[name])
	}
	s.history.Pods = append(s.history.Pods, next(s, s.pods[name]))
}

func isReady(p *corev1.Pod) {
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
}

func notReady(p *corev1.Pod)    { p.Status.Conditions = nil }
func hasFailed(p *corev1.Pod)   { p.Status.Phase, p.Status.Conditions = corev1.PodFailed, nil }
func terminating(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} }
func static(p *corev1.Pod)      { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "x"} }

// addDaemonPod adds the pod set-node, made from the DaemonSet's present template.
func (s *historyBuilder) addDaemonPod(set, node string, ready bool) {
	s.addPod(set+"-"+node, node, func(p *corev1.Pod) {
		p.Labels = s.hash(set)
		p.OwnerReferences = ownedBy(set)
		if ready {
			isReady(p)
		}
	})
}

func (s *historyBuilder) sendRemoval(name string, evict bool) {
	s.now = s.now.Add(time.Millisecond)
	s.history.Removals = append(s.history.Removals, Removal{Pod: s.pods[name].UID, Evicted: evict, Sent: s.now, Arrived: s.now, Answered: s.now})
}

func (s *historyBuilder) gone(name string) {
	v := next(s, s.pods[name])
	v.Gone = true
	s.history.Pods = append(s.history.Pods, v)
}

func (s *historyBuilder) delete(name string) { s.sendRemoval(name, false); s.gone(name) }
func (s *historyBuilder) evict(name string)  { s.sendRemoval(name, true); s.gone(name) }

func (s *historyBuilder) claim(nodes ...string) {
	for _, n := range nodes {
		s.rollbookEdits(n, cordon, mark(claimed, ours))
	}
}

// start claims nodes as a release with workloadRules does.
func (s *historyBuilder) start(nodes ...string) {
	for _, name := range nodes {
		s.rollbookEdits(name, cordon, func(n *corev1.Node) {
			n.Annotations[claimAnnotation] = `{"cordon":"ours","holders":[{"rollout":"r","uid":"r","state":"claimed","mode":"Drain","rules":2,"domains":["zone=` + n.Labels["zone"] + `"]}]}`
		})
	}
}

func (s *historyBuilder) replace(n string, ready bool) {
	s.rollbookEdits(n, mark(changed, ours))
	s.delete("driver-" + n)
	s.addDaemonPod("driver", n, ready)
}

func (s *historyBuilder) release(n string) { s.rollbookEdits(n, uncordon, unmark) }
func (s *historyBuilder) fail(n string) {
	s.claim(n)
	s.replace(n, false)
	s.rollbookEdits(n, mark(failed, ours))
}
func (s *historyBuilder) upgrade(n string) { s.claim(n); s.replace(n, true); s.release(n) }

// A testCase builds a history, and names the one promise that it breaks, if any.
type testCase struct {
	name, spec string
	breaks     Promise
	build      func(*historyBuilder)
}

func runCases(t *testing.T, cases []testCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := newHistory(t, c.spec)
			c.build(s)
			report := s.history.check(Options{})
			want := slices.DeleteFunc([]Promise{c.breaks}, func(p Promise) bool { return p == "" })
			require.ElementsMatch(t, want, report.Broken(), report.Err())
		})
	}
}
