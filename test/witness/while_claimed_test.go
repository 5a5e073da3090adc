package witness

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestWhileClaimedIsPutBack(t *testing.T) {
	const spec = "whileClaimed: {labels: {lb: out}, annotations: {note: busy}}"
	label := func(value string) nodeEdit { return func(n *corev1.Node) { n.Labels["lb"] = value } }
	unlabel := func(n *corev1.Node) { delete(n.Labels, "lb") }
	note := func(n *corev1.Node) { n.Annotations["note"] = "busy" }
	unnote := func(n *corev1.Node) { delete(n.Annotations, "note") }
	nothing := func(*corev1.Node) {}
	story := func(atFirst, meanwhile nodeEdit, atRelease ...nodeEdit) func(*historyBuilder) {
		return func(s *historyBuilder) {
			s.editNode("a", atFirst)
			s.rollbookEdits("a", cordon, mark(claimed, ours), label("out"), note)
			s.editNode("a", meanwhile)
			s.rollbookEdits("a", append(atRelease, uncordon, unmark)...)
		}
	}
	runCases(t, []testCase{
		{"removed", spec, noViolation, story(nothing, nothing, unlabel, unnote)},
		{"the label stays", spec, Undone, story(nothing, nothing, unnote)},
		{"the annotation stays", spec, Undone, story(nothing, nothing, unlabel)},
		{"the old value returns", spec, noViolation, story(label("in"), nothing, label("in"), unnote)},
		{"the old value is lost", spec, Undone, story(label("in"), nothing, unlabel, unnote)},
		{"an empty old value is lost", spec, Undone, story(label(""), nothing, unlabel, unnote)},
		{"the same old value is lost", spec, Undone, story(label("out"), nothing, unlabel, unnote)},
		{"someone's change is kept", spec, noViolation, story(label("in"), label("mine"), unnote)},
		{"someone's change is overwritten", spec, Undone, story(label("in"), label("mine"), label("in"), unnote)},
		{"someone's removal is undone", spec, Undone, story(label("in"), unlabel, label("in"), unnote)},
	})
}

func TestADaemonSetThatWhileClaimedSendsAwayIsNotWaitedFor(t *testing.T) {
	const spec = byReboot + ", whileClaimed: {labels: {plugin: away}}, validation: {pods: {namespace: ns, selector: {matchLabels: {validates: gpu}}}}"
	gpus := func(count string) nodeEdit {
		return func(n *corev1.Node) {
			n.Status.Allocatable = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse(count)}
		}
	}
	story := func(selector map[string]string) func(*historyBuilder) {
		return func(s *historyBuilder) {
			s.editNode("a", gpus("8"), func(n *corev1.Node) { n.Labels["plugin"] = "here" })
			s.setTemplate("plugin", "v1")
			s.sets["plugin"].Spec.Template.Spec.NodeSelector = selector
			s.addDaemonPod("plugin", "a", true)
			s.editPod("plugin-a", func(p *corev1.Pod) { p.Labels["validates"] = "gpu" })
			s.waitOutLag()
			s.rollbookEdits("a", cordon, mark(claimed, ours), func(n *corev1.Node) {
				n.Labels["plugin"], n.Annotations[whileClaimedAnnotation] = "away", "{}"
			})
			s.rollbookEdits("a", mark(changed, ours), instruct)
			s.gone("plugin-a")
			s.editNode("a", reboot, gpus("0"))
			s.editPod("driver-a", restarted)
			s.waitOutLag()
			s.rollbookEdits("a", uncordon, unmark, func(n *corev1.Node) { n.Labels["plugin"] = "here" })
		}
	}
	runCases(t, []testCase{
		{"sent away", spec, noViolation, story(map[string]string{"plugin": "here"})},
		{"gone for another reason", spec, HealthyFirst, story(nil)},
	})
}
