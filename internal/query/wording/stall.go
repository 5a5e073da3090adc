package wording

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
)

// stallAdvice covers the reasons for which a rollout cannot start any node.
func stallAdvice(s Situation) advice {
	switch s.Code {
	case event.InvalidSpec:
		return advice{"the spec is not valid" + s.detail(), "To correct it: kubectl edit noderollout " + shellQuote(s.Rollout)}
	case event.NoDaemonSet:
		return noDaemonSet(s)
	case event.RollingUpdate:
		return advice{
			fmt.Sprintf("DaemonSet %s has the update strategy RollingUpdate, so Kubernetes would replace its pods by itself", s.Object),
			"Use mode Observe, or switch it to OnDelete: " + kubectl("patch", "daemonset", s.Object) +
				` --type=merge -p '{"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}'`,
		}
	case event.MissingPermission:
		return missingPermission(s.known().Process.User, s.Permission())
	case event.Conflict:
		if s.Object.Namespace == "" {
			return advice{
				fmt.Sprintf("rollout %s already manages %snode %s", s.Via, s.ifUpgrade("the kubelet of ", ""), s.Object.Name),
				"Narrow nodeSelector until the two share no node, or delete one of them.",
			}
		}
		return advice{
			fmt.Sprintf("rollout %s already manages %s", s.Via, s.Object),
			"Narrow daemonSets or nodeSelector until the two share no pod, or delete one of them. See: kubectl get noderollout " + shellQuote(s.Via) + " -o yaml",
		}
	case event.NvidiaController:
		return nvidiaController(s)
	case event.MissingReference:
		return advice{"the spec names something that rollbook cannot use" + s.detail(), "The rollout goes on by itself once that is corrected."}
	case event.KuredLock:
		if s.State != nil && s.State.Node(s.Via) == nil {
			return advice{
				fmt.Sprintf("kured's lock is held for %s, which is no node, so someone may have taken it to stop all reboots", s.Via),
				"To let rollbook reboot nodes, turn kured off, with helm uninstall or: " + kubectl("delete", "daemonset", s.Object),
			}
		}
		return advice{
			fmt.Sprintf("node %s holds kured's lock, and kured and rollbook must not reboot nodes side by side", s.Via),
			"Wait until kured has uncordoned that node, and then turn kured off, with helm uninstall or: " + kubectl("delete", "daemonset", s.Object),
		}
	case event.WhileClaimedClash:
		return whileClaimedClash(s)
	}
	return advice{}
}

func noDaemonSet(s Situation) advice {
	cause := fmt.Sprintf("spec.daemonSets[%d] matches no DaemonSet", s.Count)
	groups := s.Spec().Groups
	if s.Count < 0 || s.Count >= len(groups) {
		return advice{cause + If(s.Count > 0, " that is not in an earlier group"), "Create the DaemonSet, or correct the group."}
	}
	if twice := NamedTwice(s.State, groups, s.Count); twice != "" {
		return advice{
			fmt.Sprintf("%s, which leaves spec.daemonSets[%d] empty", twice, s.Count),
			"Take it out of one of the groups: kubectl edit noderollout " + shellQuote(s.Rollout),
		}
	}
	group := groups[s.Count]
	wanted := cmp.Or(Prefixed("named ", Names(group.Names)), "labelled "+selectorText(group.Selector))
	return advice{
		fmt.Sprintf("%s: namespace %s has none %s", cause, group.Namespace, wanted),
		"Create it, or correct the group. See what there is: kubectl -n " + shellQuote(group.Namespace) + " get daemonsets --show-labels",
	}
}

func nvidiaController(s Situation) advice {
	node, driver := cmp.Or(s.Object.Name, s.Node), s.NvidiaDriver()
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
	return printable.Text(sentence(a.cause) + " " + a.next)
}

var notInRoleName = regexp.MustCompile(`[^a-z0-9]+`)

func missingPermission(user string, p event.Permission) advice {
	verbs, resource := strings.Join(p.Verbs, ","), p.Resource
	role := "rollbook-" + notInRoleName.ReplaceAllString(verbs+"-"+resource, "-")
	subject := "--user=" + shellQuote(cmp.Or(user, "USER"))
	if account, ok := strings.CutPrefix(user, "system:serviceaccount:"); ok {
		subject = "--serviceaccount=" + shellQuote(account)
	}
	cause := fmt.Sprintf("rollbook%s lacks the permission to %s %s", If(user != "", " (user "+user+")"), Names(p.Verbs), resource)
	if resource == string(event.Jobs) {
		// A ClusterRole for Jobs would grant far more than rollbook needs.
		return advice{cause, "With the chart, set jobs.enabled. Otherwise, with rollbook's namespace for NS: kubectl -n NS apply -f deploy/rbac/jobs.yaml && " +
			"kubectl -n NS create rolebinding rollbook-jobs --role=rollbook-jobs " + subject}
	}
	grant := "To grant it"
	switch kind, _, _ := strings.Cut(resource, "/"); event.Kind(kind) {
	case event.NodeMaintenances:
		grant = "With the chart, set nodeMaintenance.enabled. Otherwise"
	case event.NodeBudgets:
		grant = "This release's chart and deploy/install.yaml grant it. Otherwise"
	}
	return advice{
		cause,
		grant + fmt.Sprintf(": kubectl create clusterrole %[1]s --verb=%[2]s --resource=%[3]s && kubectl create clusterrolebinding %[1]s --clusterrole=%[1]s %[4]s",
			role, shellQuote(verbs), shellQuote(resource), subject),
	}
}
