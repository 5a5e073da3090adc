package witness

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const holds = "maintenance: {nodeMaintenance: true}, maxUnavailable: 100%"

func wantHold(n *corev1.Node) { n.Annotations[holdAnnotation] = "fan" }
func endHold(n *corev1.Node)  { delete(n.Annotations, holdAnnotation) }

func labelled(st state) nodeEdit { return func(n *corev1.Node) { n.Labels[stateLabel] = string(st) } }

func editClaim(edit func(*claim)) nodeEdit {
	return func(n *corev1.Node) {
		parsed := readNode(n).claim
		edit(&parsed)
		text, _ := json.Marshal(parsed)
		n.Annotations[claimAnnotation] = string(text)
	}
}

// heldFor gives the first holder the hold, and the node the state label that goes with it.
func heldFor(h hold) nodeEdit {
	return func(n *corev1.Node) {
		editClaim(func(c *claim) { c.Holders[0].State, c.Holders[0].Hold = changed, &h })(n)
		if labelled(changed)(n); h.active() {
			labelled(held)(n)
		}
	}
}

var (
	forPerson  = heldFor(hold{Annotation: true})
	forRequest = heldFor(hold{Requests: []types.UID{"nic"}})
	forNobody  = heldFor(hold{})
	abandon    = editClaim(func(c *claim) { c.Holders, c.Abandoned = nil, c.Holders })
)

func joins(rollout string, st state) nodeEdit {
	return editClaim(func(c *claim) {
		c.Holders = append(c.Holders, holder{Rollout: rollout, UID: types.UID(rollout), State: st})
	})
}

// addRollout adds a rollout beside "r".
func (s *historyBuilder) addRollout(name, spec string) {
	s.setSpec(spec)
	r := s.history.Rollouts[len(s.history.Rollouts)-1].Object
	r.Name, r.UID = name, types.UID(name)
}

func (s *historyBuilder) deleteRollout() {
	v := next(s, s.history.Rollouts[0].Object)
	v.Gone = true
	s.history.Rollouts = append(s.history.Rollouts, v)
}

func (s *historyBuilder) hold(name string) {
	s.editNode(name, wantHold)
	s.claim(name)
	s.rollbookEdits(name, forPerson)
	s.waitOutLag()
}

// ask writes the NodeMaintenance "nic" for the node a.
func (s *historyBuilder) ask(spec string, deleting bool) {
	m := &NodeMaintenance{ObjectMeta: metav1.ObjectMeta{Name: "nic", UID: "nic"}, Spec: maintenanceSpec{NodeName: "a"}}
	require.NoError(s.t, yaml.Unmarshal([]byte("{"+spec+"}"), &m.Spec))
	if deleting {
		m.DeletionTimestamp = &metav1.Time{}
	}
	s.history.Maintenances = append(s.history.Maintenances, next(s, m))
}

func steps(all ...func(*historyBuilder)) func(*historyBuilder) {
	return func(s *historyBuilder) {
		for _, step := range all {
			step(s)
		}
	}
}

func person(edits ...nodeEdit) func(*historyBuilder) {
	return func(s *historyBuilder) { s.editNode("a", edits...) }
}

func rollbook(edits ...nodeEdit) func(*historyBuilder) {
	return func(s *historyBuilder) { s.rollbookEdits("a", edits...) }
}

func asks(spec string) func(*historyBuilder) { return func(s *historyBuilder) { s.ask(spec, false) } }

func web(edits ...podEdit) func(*historyBuilder) {
	return func(s *historyBuilder) { s.addPod("web", "a", edits...); s.waitOutLag() }
}

func holdA(s *historyBuilder)    { s.hold("a") }
func releaseA(s *historyBuilder) { s.release("a") }

var later = (*historyBuilder).waitOutLag

func TestAHeldNodeTakesNoSlot(t *testing.T) {
	runCases(t, []testCase{
		{"held", holds, noViolation, steps(holdA, claims("b"))},
		{"being verified", holds, noViolation, steps(holdA, person(endHold), rollbook(forNobody), claims("b"))},
		{"being drained", holds, Budget, claims("a", "b")},
		{"it is unavailable", "maintenance: {}, maxUnavailable: 1", Budget, steps(holdA, claims("b"))},
		{"also to a NodeBudget", holds, Budget, budgeted("maxUnavailable: 1", steps(holdA, claims("b")))},
		{"a percentage is of all nodes", "maintenance: {}, maxUnavailable: 50%", noViolation, steps(holdA, claims("b"))},
		{"a hand-over needs a claim", holds, Budget, steps(person(wantHold, cordon), rollbook(mark(claimed, theirs), forPerson))},
		{"a second control-plane node", holds, Quorum, func(s *historyBuilder) {
			s.editNode("a", asControlPlane, cordon, wantHold)
			s.editNode("b", asControlPlane)
			steps(later, rollbook(mark(claimed, theirs)), rollbook(forPerson), claims("b"))(s)
		}},
	})
	s := newHistory(t, holds)
	s.hold("b")
	s.hold("a")
	report := s.history.check(Options{})
	require.Equal(t, map[string]int{"r": 1}, report.Peak)
	require.Equal(t, []string{"b", "a"}, report.HandedOver)
}

func TestANodeIsDrainedBeforeItIsHandedOver(t *testing.T) {
	usesRDMA := func(p *corev1.Pod) {
		p.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"rdma/hca": resource.MustParse("1")}}}}
	}
	const rdma = `podEvictionFilters: [{byResourceNameRegex: "^rdma/"}]`
	served := func(spec string) func(*historyBuilder) { return steps(asks(spec), claims("a"), rollbook(forRequest)) }
	uncordoned := func(spec string) func(*historyBuilder) {
		return steps(asks(spec), rollbook(mark(claimed, "none")), rollbook(forRequest))
	}
	runCases(t, []testCase{
		{"a pod is left", holds, DrainedFirst, steps(web(), holdA)},
		{"it is gone", holds, noViolation, steps(web(), person(wantHold), claims("a"), func(s *historyBuilder) { s.evict("web") }, rollbook(forPerson))},
		{"it is terminating", holds, DrainedFirst, steps(web(terminating), holdA)},
		{"it is terminating on a node that is down", holds, noViolation, steps(web(terminating), person(down), holdA)},
		{"it is not even evicted from a node that is down", holds, DrainedFirst, steps(web(), person(down), holdA)},
		{"no cordon", holds, DrainedFirst, steps(person(wantHold), rollbook(mark(claimed, "none")), rollbook(forPerson))},
		{"again after an uncordon", holds, DrainedFirst, steps(holdA, person(uncordon), web(), rollbook(cordon, forNobody), rollbook(forPerson))},
		{"a person comes after a request", holds, DrainedFirst, steps(web(), served(""), person(wantHold),
			rollbook(heldFor(hold{Annotation: true, Requests: []types.UID{"nic"}})))},

		{"a request for every pod", holds, DrainedFirst, steps(web(), served("drainSpec: {}"))},
		{"the rollout's except does not apply", holds + ", drain: {except: {}}", DrainedFirst, steps(web(), served("drainSpec: {}"))},
		{"a request for no drain", holds, noViolation, steps(web(), served(""))},
		{"a request for other pods", holds, noViolation, steps(web(), served("drainSpec: {podSelector: app!=web}"))},
		{"a filter that matches", holds, DrainedFirst, steps(web(usesRDMA), served("drainSpec: {"+rdma+"}"))},
		{"a filter that does not", holds, noViolation, steps(web(), served("drainSpec: {"+rdma+"}"))},
		{"selector and filter must both match", holds, noViolation, steps(web(usesRDMA), served("drainSpec: {podSelector: app=db, "+rdma+"}"))},
		{"a request for no cordon", holds, noViolation, uncordoned("cordon: false")},
		{"a drain needs one all the same", holds, DrainedFirst, uncordoned("cordon: false, drainSpec: {}")},
		{"a request for a cordon", holds, DrainedFirst, uncordoned("")},
		{"a request for another node", holds, DrainedFirst, served("nodeName: b")},
		{"no request", holds, DrainedFirst, steps(claims("a"), rollbook(forRequest))},
	})
}

func TestAHeldNodeStaysOutAndIsLeftAlone(t *testing.T) {
	served := steps(asks(""), claims("a"), rollbook(forRequest))
	deletes := func(spec string) func(*historyBuilder) { return func(s *historyBuilder) { s.ask(spec, true) } }
	other := func(spec string) func(*historyBuilder) {
		return func(s *historyBuilder) { s.addRollout("other", spec) }
	}
	abandoned := steps(holdA, rollbook(abandon), (*historyBuilder).deleteRollout, later)
	adopt := editClaim(func(c *claim) {
		c.Holders, c.Abandoned = c.Abandoned, nil
		c.Holders[0].Rollout, c.Holders[0].UID = "other", "other"
	})
	runCases(t, []testCase{
		{"released when it is over", holds, noViolation, steps(holdA, person(endHold), rollbook(forNobody), releaseA)},
		{"released too soon", holds, Held, steps(holdA, releaseA)},
		{"uncordoned too soon", holds, Held, steps(holdA, rollbook(uncordon))},
		{"ended too soon", holds, Held, steps(holdA, rollbook(forNobody))},
		{"ended as it is asked for again", holds, noViolation, steps(holdA, person(endHold), person(wantHold), rollbook(forNobody), releaseA)},
		{"cordoned again", holds, noViolation, steps(holdA, person(uncordon), rollbook(cordon, forNobody), rollbook(forPerson))},
		{"released after that", holds, Held, steps(holdA, person(uncordon), rollbook(cordon, forNobody), releaseA)},
		{"a request is open", holds, Held, steps(served, releaseA)},
		{"it is deleted", holds, noViolation, steps(served, deletes(""), rollbook(forNobody), releaseA)},
		{"another requestor is still at work", holds, Held, steps(served, deletes("additionalRequestors: [sriov]"), rollbook(forNobody))},

		{"abandoned", holds, noViolation, abandoned},
		{"released once abandoned", holds, Held, steps(abandoned, releaseA)},
		{"released by a deletion because it has no cordon", holds, Held, steps(asks("cordon: false"), rollbook(mark(claimed, "none")), rollbook(forRequest),
			func(s *historyBuilder) {
				s.setSpec(holds)
				s.history.Rollouts[1].Object.DeletionTimestamp = &metav1.Time{}
			}, releaseA)},
		{"taken back by a person", holds, noViolation, steps(abandoned, person(down), later, person(uncordon), rollbook(unmark))},
		{"adopted in a freeze", holds, noViolation, steps(abandoned, other(holds),
			budgeted(`freezes: [{from: "2000-01-01T00:00:00Z", until: "2100-01-01T00:00:00Z"}]`, rollbook(adopt)))},

		{"another rollout starts", holds, Held, steps(other(noLimits), holdA, rollbook(joins("other", claimed)))},
		{"on an abandoned node", holds, Held, steps(other(noLimits), abandoned, rollbook(joins("other", claimed)))},
		{"another rollout is at work", holds, Held, steps(other(noLimits), person(wantHold), claims("a"), rollbook(joins("other", claimed)), rollbook(forPerson))},
		{"it has failed", holds, noViolation, steps(other(noLimits), person(wantHold), claims("a"), rollbook(joins("other", failed)), rollbook(forPerson, labelled(failed)))},

		{"not labelled held", holds, Held, steps(person(wantHold), claims("a"), rollbook(forPerson, labelled(changed)))},
		{"labelled held too soon", holds, Held, rollbook(cordon, mark(claimed, ours), labelled(held))},
		{"labelled held too long", holds, Held, steps(holdA, person(endHold), rollbook(forNobody, labelled(held)))},
		{"a requestor's pods are kept off", holds, Held, steps(asks(""), claims("a"), rollbook(forRequest, taint(keepOffTaint)))},
	})
}

func TestRollbookIsNotPoweredOffWithAHeldNode(t *testing.T) {
	for name, c := range map[string]struct {
		runsOn   string
		selector map[string]string
		handOver []nodeEdit
		breaks   []Promise
	}{
		"with the taint":        {"b", nil, []nodeEdit{forPerson, taint(keepOffTaint)}, nil},
		"without it":            {"b", nil, []nodeEdit{forPerson}, []Promise{Held}},
		"its pod does not fit":  {"b", map[string]string{"name": "b"}, []nodeEdit{forPerson}, nil},
		"its pod is still here": {"a", nil, []nodeEdit{forPerson, taint(keepOffTaint)}, []Promise{Held}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newHistory(t, holds)
			s.addPod("rollbook-0", c.runsOn, func(p *corev1.Pod) { p.Spec.NodeSelector = c.selector })
			steps(later, person(wantHold), claims("a"), rollbook(c.handOver...))(s)
			report := s.history.check(Options{OwnPod: "ns/rollbook-0"})
			require.Equal(t, c.breaks, report.Broken(), report.Err())
		})
	}
}

func TestANodeIsVerifiedAfterAHold(t *testing.T) {
	after := func(happens ...func(*historyBuilder)) func(*historyBuilder) {
		return steps(holdA, steps(happens...), person(endHold), rollbook(forNobody), later, releaseA)
	}
	driver := func(edit podEdit) func(*historyBuilder) {
		return func(s *historyBuilder) { s.editPod("driver-a", edit) }
	}
	runCases(t, []testCase{
		{"nothing was done", holds, noViolation, after()},
		{"it is NotReady", holds, HealthyFirst, after(person(down))},
		{"its pod's status is from before the boot", holds, HealthyFirst, after(person(reboot))},
		{"its pod has restarted", holds, noViolation, after(person(reboot), driver(restarted))},
		{"its pod is not Ready", holds, HealthyFirst, after(driver(notReady))},
		{"that pod was broken before", holds, noViolation, steps(driver(notReady), after())},
		{"a GPU is missing", holds, HealthyFirst, steps(person(gpus(8)), later, after(person(gpus(7))))},
		{"no validator", holds + ", validation: {pods: {namespace: ns, selector: {matchLabels: {app: check}}}}", HealthyFirst, after()},
	})
}
