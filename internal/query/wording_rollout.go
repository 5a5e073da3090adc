package query

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// deferredShown is larger than namesShown, because Complete is the last word on these nodes.
const deferredShown = 10

// wordWait words what a rollout waits for. A node that waits with it has the same words.
func wordWait(s situation) advice {
	switch s.Code {
	case event.RolloutPaused:
		return advice{"the rollout is paused", "To resume it: " + s.patchSpec(`"paused":false`)}
	case event.RolloutDeleted:
		return advice{"the rollout is being deleted" + after(", and still holds ", Names(s.nodes)), "It goes once its unchanged nodes are released and the changed ones have finished or failed."}
	case event.TargetUnknown:
		return advice{
			"Kubernetes has not yet recorded the revision of " + cmp.Or(after("DaemonSet ", s.Object.String()), "a DaemonSet"),
			"If this lasts, check that kube-controller-manager runs.",
		}
	case event.NotSynced:
		return advice{"rollbook has no current view of " + cmp.Or(s.Via, "the cluster") + s.detail(), "Nothing starts until it has. If this lasts, read rollbook's log."}
	case event.MaxParallel:
		return advice{
			fmt.Sprintf("maxParallel (%d) is reached%s", s.Count, after(" by ", Names(s.nodes))),
			"The next node starts when one finishes, or when maxParallel is raised.",
		}
	case event.MaxUnavailable:
		return advice{
			fmt.Sprintf("maxUnavailable (%d) is used up%s", s.Count, after(" by ", Names(s.nodes))),
			"The next node starts when one is back in service, or when maxUnavailable is raised.",
		}
	case event.MaxFailed:
		if s.spec().Mode == event.Observe {
			return advice{"new pods have failed" + s.examples(), s.afterFailure("")}
		}
		return advice{fmt.Sprintf("more nodes have failed than maxFailed (%d) allows%s", s.Count, s.examples()), s.afterFailure("raise maxFailed, or ")}
	case event.Quorum:
		return advice{
			fmt.Sprintf("control-plane node %s is held or down, and only one may be at a time", s.Object.Name),
			"The next goes on once it is Ready and uncordoned.",
		}
	case event.InProgress:
		return s.inProgress()
	case event.Repairing:
		return advice{cause: "failed nodes are being repaired" + after(": ", Names(s.nodes))}
	case event.NodesBlocked:
		a := advice{cause: "every node that is left is blocked" + s.examples(), next: "The reason of each node says what frees it."}
		if first, ok := s.firstNode(); ok {
			a.next = cmp.Or(first.advice().next, a.next)
		}
		return a
	case event.NodesFailed:
		return advice{"only failed nodes are left" + s.examples(), s.afterFailure("")}
	case event.UpToDate:
		return advice{cause: s.upToDate()}
	}
	return advice{}
}

// inProgress also names the nodes that wait for Kubernetes, which in mode Observe are the ones that take the time.
func (s situation) inProgress() advice {
	a := advice{cause: "the upgrade is under way" + after(" on ", Names(s.nodes))}
	if s.state == nil || s.spec().Mode != event.Observe {
		return a
	}
	var outdated []string
	for p := range s.state.Notable(s.rollout) {
		if p.Reason.Code != event.AwaitingRollout {
			continue
		}
		if outdated = append(outdated, p.Node); len(outdated) == 1 {
			a.next = situation{Reason: p.Reason, state: s.state}.awaitingRollout().next
		}
	}
	a.cause += after("; Kubernetes has yet to replace the pod on ", Names(outdated))
	return a
}

// firstNode returns the situation of the first node that the reason names, passing over those under repair.
func (s situation) firstNode() (situation, bool) {
	if s.state == nil {
		return situation{}, false
	}
	for _, name := range s.nodes {
		if p := s.state.Progress.Get(s.rollout, name); p != nil && !p.Phase.InFlight() {
			return situation{Reason: p.Reason, rollout: s.rollout, node: p.Node, phase: p.Phase, state: s.state}, true
		}
	}
	return situation{}, false
}

// examples names the nodes and, in the rollout's own message, what is wrong on the first.
func (s situation) examples() string {
	names := after(": ", Names(s.nodes))
	if first, ok := s.firstNode(); ok && s.node == "" {
		names += after(". On "+first.node+", ", first.advice().cause)
	}
	return names
}

func (s situation) afterFailure(alternative string) string {
	next := "To go on, " + alternative + "fix or revert the template; a node that heals by itself stops counting."
	switch first, ok := s.firstNode(); {
	case !ok || s.spec().Mode == event.Observe:
	case first.Code.DrainGaveUp():
		next = first.advice().next
	case s.spec().Version != nil:
		next = "On " + first.node + ", " + first.nextAttempt()
	default:
		next += " To try a node again: " + first.retry()
	}
	return next
}

func (s situation) upToDate() string {
	if s.state == nil {
		return "every node that can be upgraded is on the target"
	}
	plain := s.state.RoutineCounts(s.rollout)
	selected := plain.Current + plain.Queued
	var deferred []string
	for p := range s.state.Notable(s.rollout) {
		selected++
		if p.Phase == event.Deferred {
			deferred = append(deferred, fmt.Sprintf("%s (%s)", p.Node, p.Reason.Code))
		}
	}
	switch current := selected - len(deferred); {
	case selected == 0:
		return "no node is selected, so there is nothing to upgrade"
	case len(deferred) > 0:
		return fmt.Sprintf("%d of %s %s on the target; %d %s Deferred: %s", current, Count(selected, "node"), byNumber(current, "is", "are"),
			len(deferred), byNumber(len(deferred), "is", "are"), firstOf(deferred, deferredShown))
	case selected == 1:
		return "the one selected node is on the target"
	}
	return fmt.Sprintf("all %d nodes are on the target", selected)
}

// wordStall words what keeps a rollout from touching a node at all.
func wordStall(s situation) advice {
	switch s.Code {
	case event.InvalidSpec:
		return advice{"the spec is not valid" + s.detail(), "To correct it: kubectl edit noderollout " + shellWord(s.rollout)}
	case event.NoDaemonSet:
		return s.noDaemonSet()
	case event.RollingUpdate:
		return advice{
			fmt.Sprintf("DaemonSet %s has the update strategy RollingUpdate, so Kubernetes would replace its pods by itself", s.Object),
			"Use mode Observe, or switch it to OnDelete: " + kubectl("patch", "daemonset", s.Object) +
				` --type=merge -p '{"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}'`,
		}
	case event.MissingPermission:
		var user string
		if s.state != nil {
			user = s.state.Process.User
		}
		return missingPermission(user, s.Permission())
	case event.Conflict:
		if s.Object.Namespace == "" {
			return advice{
				fmt.Sprintf("rollout %s already manages the kubelet of node %s", s.Via, s.Object.Name),
				"Narrow nodeSelector until the two share no node, or delete one of them.",
			}
		}
		return advice{
			fmt.Sprintf("rollout %s already manages %s", s.Via, s.Object),
			"Narrow daemonSets or nodeSelector until the two share no pod, or delete one of them. See: kubectl get noderollout " + shellWord(s.Via) + " -o yaml",
		}
	case event.NvidiaController:
		return s.nvidiaController()
	}
	return advice{}
}

func (s situation) noDaemonSet() advice {
	cause := fmt.Sprintf("spec.daemonSets[%d] matches no DaemonSet", s.Count)
	groups := s.spec().Groups
	if s.Count < 0 || s.Count >= len(groups) {
		return advice{cause, "Create the DaemonSet, or correct the group."}
	}
	group := groups[s.Count]
	wanted := cmp.Or(after("named ", Names(group.Names)), "labelled "+selectorText(group.Selector))
	return advice{
		fmt.Sprintf("%s: namespace %s has none %s", cause, group.Namespace, wanted),
		"Create it, or correct the group. See what there is: kubectl -n " + shellWord(group.Namespace) + " get daemonsets --show-labels",
	}
}

func (s situation) nvidiaController() advice {
	node, driver := cmp.Or(s.Object.Name, s.node), s.NvidiaDriver()
	a := advice{
		cause: fmt.Sprintf("NVIDIA's upgrade controller is still on: the label nvidia.com/%s-driver-upgrade-state of node %s shows an upgrade under way", driver, node),
		next: "Set ENABLE_GPU_POD_EVICTION and ENABLE_AUTO_DRAIN to false in the ClusterPolicy's driver.manager.env, and turn the controller off: " +
			`kubectl patch clusterpolicies.nvidia.com cluster-policy --type=merge -p '{"spec":{"driver":{"upgradePolicy":{"autoUpgrade":false}}}}'`,
	}
	if driver == event.NvidiaOFED {
		a.next = `To turn it off: kubectl patch nicclusterpolicy nic-cluster-policy --type=merge -p '{"spec":{"ofedDriver":{"upgradePolicy":{"autoUpgrade":false,"safeLoad":false}}}}'`
	}
	return a
}

// MissingPermission says that rollbook, as this user, lacks a right, and gives the commands that grant it.
func MissingPermission(user string, p event.Permission) string {
	a := missingPermission(user, p)
	return Plain(sentence(a.cause) + " " + a.next)
}

var notInRoleName = regexp.MustCompile(`[^a-z0-9]+`)

func missingPermission(user string, p event.Permission) advice {
	verbs, resource := strings.Join(p.Verbs, ","), p.Resource
	role := "rollbook-" + notInRoleName.ReplaceAllString(verbs+"-"+resource, "-")
	subject := "--user=" + shellWord(cmp.Or(user, "USER"))
	if account, ok := strings.CutPrefix(user, "system:serviceaccount:"); ok {
		subject = "--serviceaccount=" + shellWord(account)
	}
	cause := fmt.Sprintf("rollbook%s lacks the permission to %s %s", when(user != "", " (user "+user+")"), Names(p.Verbs), resource)
	if resource == string(event.Jobs) {
		// Across the cluster, this right would be far more than is needed.
		return advice{cause, "With the chart, set jobs.enabled. Otherwise, with rollbook's namespace for NS: kubectl -n NS apply -f deploy/rbac/jobs.yaml && " +
			"kubectl -n NS create rolebinding rollbook-jobs --role=rollbook-jobs " + subject}
	}
	return advice{
		cause,
		fmt.Sprintf("To grant it: kubectl create clusterrole %[1]s --verb=%[2]s --resource=%[3]s && kubectl create clusterrolebinding %[1]s --clusterrole=%[1]s %[4]s",
			role, shellWord(verbs), shellWord(resource), subject),
	}
}
