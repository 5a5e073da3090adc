package event

import (
	"strconv"
	"strings"
)

// A Reason stores its details as text, and that text is part of the journal's format. Where the
// text is more than a name or a message, the functions in this file are the only ones that write or read it.

// maxPDBNames limits a reason, and so the rollout's status, however many PodDisruptionBudgets select a pod.
const maxPDBNames = 10

// BlockedByPDBs returns the reason that one or more PodDisruptionBudgets do not allow evicting a pod.
func BlockedByPDBs(pod Ref, pdbs []*Budget) Reason {
	why := Reason{Code: DisruptionBudget, Object: pod, Via: pdbs[0].Name}
	for _, pdb := range pdbs[1:min(len(pdbs), maxPDBNames)] {
		why.Code, why.Via = MultipleBudgets, why.Via+", "+pdb.Name
	}
	return why
}

// PDBNames returns the PodDisruptionBudgets of a reason from BlockedByPDBs. They are in the pod's namespace.
func (r Reason) PDBNames() []string {
	if r.Via == "" {
		return nil
	}
	return strings.Split(r.Via, ", ")
}

// AtWorkloadLimit returns the reason that a workload is at its limit. pod is one of its replicas that is not Ready, or is about to be evicted.
func AtWorkloadLimit(pod *Pod, limit int) Reason {
	return Reason{Code: WorkloadLimit, Object: pod.Ref, Via: string(pod.Owner), Detail: pod.Problem, Count: limit}
}

// Workload returns the workload of a reason from AtWorkloadLimit.
func (r Reason) Workload() Workload { return Workload{r.Object.Namespace, Owner(r.Via)} }

// Limit is a limit on nodes: the name of its field, and its value.
type Limit struct {
	Field string
	Nodes int
}

// ControlPlaneLimit is the limit that no field sets: a control-plane node is upgraded with no other of its kind, and before the workers.
var ControlPlaneLimit = Limit{"control plane", 1}

// BudgetLimit returns the limit of one scope of a NodeBudget.
func BudgetLimit(scope BudgetScope, nodes int) Limit {
	field := "maxUnavailable of NodeBudget " + scope.Budget
	if scope.Key != "" {
		field += " for " + scope.Key
	}
	return Limit{field, nodes}
}

// GangOverLimit returns the reason that the nodes which start together with a gang do not fit within a limit.
func GangOverLimit(code Code, gang Gang, size int, limit Limit) Reason {
	return Reason{Code: code, Via: string(gang), Count: size, Detail: limit.Field + "=" + strconv.Itoa(limit.Nodes)}
}

// Limit returns the limit of a reason from GangOverLimit.
func (r Reason) Limit() Limit {
	field, value, _ := strings.Cut(r.Detail, "=")
	nodes, _ := strconv.Atoi(value)
	return Limit{field, nodes}
}

// AtBudgetLimit returns the reason that a NodeBudget has no room in one of its scopes.
func AtBudgetLimit(budget Ref, scope BudgetScope, limit int) Reason {
	return Reason{Code: NodeBudgetLimit, Object: budget, Via: scope.Key, Detail: scope.Domain, Count: limit}
}

// BudgetScope returns the scope of a reason from AtBudgetLimit.
func (r Reason) BudgetScope() BudgetScope { return BudgetScope{r.Object.Name, r.Via, r.Detail} }

// The two parts of spec.prepare, as a reason's Via names them.
const (
	ViaPrepareImages = "prepare.images"
	ViaPrepareJob    = "prepare.job"
)

// Permission is some verbs on one resource.
type Permission struct {
	Verbs []string
	// Resource is spelled as kubectl create clusterrole takes it.
	Resource string
}

// ListAndWatch returns the permission that an informer needs.
func ListAndWatch(kind Kind) Permission { return Permission{[]string{"list", "watch"}, string(kind)} }

// Permission returns the right as a permission with one verb.
func (r Right) Permission() Permission { return Permission{[]string{r.Verb}, r.Resource} }

// LacksPermission returns the reason that rollbook does not have a permission.
func LacksPermission(p Permission) Reason {
	return Reason{Code: MissingPermission, Via: p.Resource, Detail: strings.Join(p.Verbs, ",")}
}

// Permission returns the permission of a reason from LacksPermission.
func (r Reason) Permission() Permission { return Permission{strings.Split(r.Detail, ","), r.Via} }

// RequestRefused returns the reason that the API server refused a command, with its answer.
func RequestRefused(action Action, object Ref, answer string) Reason {
	return Reason{Code: Refused, Object: object, Via: string(action), Detail: answer}
}

// RefusedAction returns the action of a reason from RequestRefused.
func (r Reason) RefusedAction() Action { return Action(r.Via) }

// OnJob reports whether the action's object is a Job.
func (a Action) OnJob() bool { return a == CreateJob || a == ResumeJob || a == DeleteJob }

// NvidiaUpgrading returns the reason that NVIDIA's upgrade controller is upgrading a driver on a node.
func NvidiaUpgrading(node Ref, driver NvidiaDriver) Reason {
	return Reason{Code: NvidiaController, Object: node, Via: driver.String()}
}

// NvidiaDriver returns the driver of a reason from NvidiaUpgrading.
func (r Reason) NvidiaDriver() NvidiaDriver {
	if r.Via == NvidiaOFED.String() {
		return NvidiaOFED
	}
	return NvidiaGPU
}

// CoversNode reports whether a node is in the topology domain that the reason is about.
func (r Reason) CoversNode(n *Node) bool { return n.Domain(r.Via) == r.Detail }

// AlteredPatch returns the reason that admission has rewritten a patch.
func AlteredPatch(patch *Command) Reason {
	why := Reason{Code: PatchAltered, Object: patch.Node, Via: joinMarks(patch.Altered.Marks)}
	if left := patch.Altered.Correction; left != nil {
		why.Detail = joinMarks(left.From.Diff(left.To))
	}
	return why
}

// AlteredMarks returns the marks that were rewritten, and those that have yet to be corrected, of a reason from AlteredPatch.
func (r Reason) AlteredMarks() (altered, left []Mark) { return splitMarks(r.Via), splitMarks(r.Detail) }

func joinMarks(marks []Mark) string {
	names := make([]string, len(marks))
	for i, mark := range marks {
		names[i] = string(mark)
	}
	return strings.Join(names, " ")
}

func splitMarks(text string) (marks []Mark) {
	for name := range strings.FieldsSeq(text) {
		marks = append(marks, Mark(name))
	}
	return marks
}
