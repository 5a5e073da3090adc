package lab

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/util/retry"
)

// GPU is the resource that [Node.GPUs] offers and [Workload.GPUs] requests.
const GPU corev1.ResourceName = "nvidia.com/gpu"

// The annotations that stages.yaml reads.
const (
	manualAnnotation  = "lab/manual"
	startAnnotation   = "lab/start"
	stopAnnotation    = "lab/stop"
	unmountAnnotation = "lab/unmount"
)

// Node describes a node. Only the name is needed.
type Node struct {
	Name                string
	Labels, Annotations map[string]string
	Taints              []corev1.Taint
	GPUs                int64
	Cordoned, NotReady  bool
	// ControlPlane sets the role label. It adds no taint.
	ControlPlane bool
	// Version is the kubelet's. The default is the control plane's.
	Version string
}

// Nodes returns count copies of template, named node-01, node-02 and so on. If template has a name, it
// replaces the prefix "node".
func Nodes(count int, template Node) []Node {
	prefix, digits := cmp.Or(template.Name, "node"), max(2, len(strconv.Itoa(count)))
	nodes := make([]Node, count)
	for i := range nodes {
		nodes[i] = template
		nodes[i].Name = fmt.Sprintf("%s-%0*d", prefix, digits, i+1)
	}
	return nodes
}

// AddNodes creates the nodes.
func (l *Lab) AddNodes(ctx context.Context, nodes ...Node) error {
	for _, n := range nodes {
		if _, err := l.Client.CoreV1().Nodes().Create(ctx, n.object(), metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func (n Node) object() *corev1.Node {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("64"),
		corev1.ResourceMemory: resource.MustParse("256Gi"),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
	if n.GPUs > 0 {
		capacity[GPU] = *resource.NewQuantity(n.GPUs, resource.DecimalSI)
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:        n.Name,
			Labels:      map[string]string{corev1.LabelHostname: n.Name, corev1.LabelOSStable: "linux"},
			Annotations: maps.Clone(n.Annotations),
		},
		Spec: corev1.NodeSpec{Unschedulable: n.Cordoned, Taints: n.Taints},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: capacity,
			Conditions:  []corev1.NodeCondition{nodeReadiness(!n.NotReady)},
			NodeInfo:    corev1.NodeSystemInfo{KubeletVersion: cmp.Or(n.Version, kubernetesVersion), BootID: string(uuid.NewUUID())},
		},
	}
	maps.Copy(node.Labels, n.Labels)
	if n.ControlPlane {
		node.Labels["node-role.kubernetes.io/control-plane"] = ""
	}
	if n.NotReady {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, manualAnnotation, "true")
	}
	return node
}

func nodeReadiness(ready bool) corev1.NodeCondition {
	condition := corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady",
		LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now(),
	}
	if !ready {
		condition.Status, condition.Reason = corev1.ConditionFalse, "KubeletNotReady"
	}
	return condition
}

func setReadiness(status *corev1.NodeStatus, ready bool) {
	others := slices.DeleteFunc(status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
	status.Conditions = append(others, nodeReadiness(ready))
}

// Node returns the node as it is now.
func (l *Lab) Node(ctx context.Context, name string) (*corev1.Node, error) {
	return l.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
}

// EditNode changes a node's metadata or spec. Its labels and annotations are never nil in edit.
func (l *Lab) EditNode(ctx context.Context, name string, edit func(*corev1.Node)) error {
	nodes := l.Client.CoreV1().Nodes()
	return update(ctx, name, nodes.Get, nodes.Update, edit)
}

// EditNodeStatus changes what a node's kubelet reports, such as its version.
func (l *Lab) EditNodeStatus(ctx context.Context, name string, edit func(*corev1.NodeStatus)) error {
	nodes := l.Client.CoreV1().Nodes()
	return update(ctx, name, nodes.Get, nodes.UpdateStatus, func(node *corev1.Node) {
		node.Annotations[manualAnnotation] = "true"
		edit(&node.Status)
	})
}

// Cordon cordons the node, as an administrator would.
func (l *Lab) Cordon(ctx context.Context, name string) error {
	return l.EditNode(ctx, name, func(node *corev1.Node) { node.Spec.Unschedulable = true })
}

// Uncordon lifts the node's cordon, whoever set it.
func (l *Lab) Uncordon(ctx context.Context, name string) error {
	return l.EditNode(ctx, name, func(node *corev1.Node) { node.Spec.Unschedulable = false })
}

// SetNodeReady makes the node Ready or NotReady, and Kubernetes then updates the not-ready taints. Kubernetes
// marks the node's pods not Ready only if its periodic check has seen the node Ready before. A test that depends
// on that should call [Lab.SetPodState].
func (l *Lab) SetNodeReady(ctx context.Context, name string, ready bool) error {
	err := l.EditNodeStatus(ctx, name, func(status *corev1.NodeStatus) { setReadiness(status, ready) })
	if err != nil || !ready {
		return err
	}
	return l.restorePodReadiness(ctx, name)
}

// DeleteNode deletes the node and then its pods. Kubernetes would take a minute to garbage-collect them.
func (l *Lab) DeleteNode(ctx context.Context, name string) error {
	if err := l.Client.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	pods, err := l.PodsOn(ctx, name)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		if err := l.RemovePod(ctx, pod.Namespace, pod.Name); err != nil {
			return err
		}
	}
	return nil
}

// update reads, edits and writes an object, and retries on a conflict.
func update[T metav1.Object](
	ctx context.Context,
	name string,
	get func(context.Context, string, metav1.GetOptions) (T, error),
	put func(context.Context, T, metav1.UpdateOptions) (T, error),
	edit func(T),
) error {
	backoff := retry.DefaultRetry
	backoff.Steps = 50
	return retry.RetryOnConflict(backoff, func() error {
		object, err := get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if object.GetLabels() == nil {
			object.SetLabels(map[string]string{})
		}
		if object.GetAnnotations() == nil {
			object.SetAnnotations(map[string]string{})
		}
		edit(object)
		_, err = put(ctx, object, metav1.UpdateOptions{})
		return err
	})
}
