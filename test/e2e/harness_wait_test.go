package e2e

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// eventually retries check until it returns nil. If the controller was started and exits meanwhile,
// the test fails at once.
func (c *cluster) eventually(check func(context.Context) error) {
	c.t.Helper()
	if c.rollbook.Process == nil {
		c.must(lab.Wait(c.ctx, check))
		return
	}
	c.must(c.rollbook.WaitUntil(c.ctx, check))
}

// waitUnmarked waits until no node has a claim, label, taint or cordon of rollbook's.
func (c *cluster) waitUnmarked() {
	c.t.Helper()
	c.eventually(func(ctx context.Context) error {
		report, err := c.witness.Report(ctx)
		if err == nil && len(report.Marks) > 0 {
			return fmt.Errorf("still marked: %v", report.Marks)
		}
		return err
	})
}

// barrier waits until rollbook has processed every earlier change to nodes, pods and DaemonSets. Call it before
// asserting that something did not happen.
//
// Each kind has its own watch, so barrier makes one more change to each kind and waits until the journal has all
// of them. It leaves behind a label on one node, and a pod and a DaemonSet that run nowhere.
func (c *cluster) barrier() {
	c.t.Helper()
	c.barriers++
	token := fmt.Sprintf("barrier-%d-mark", c.barriers)
	journal, err := c.rollbook.api.Journal(c.ctx)
	c.must(err)
	nodes, err := c.Client.CoreV1().Nodes().List(c.ctx, metav1.ListOptions{Limit: 1})
	c.must(err)
	awaited := []string{"dev.rollbook.fact.pod-seen", "dev.rollbook.fact.daemonset-seen"}
	for _, node := range nodes.Items {
		c.setNodeLabel(node.Name, "barrier", token)
		awaited = append(awaited, "dev.rollbook.fact.node-seen")
	}
	c.must(c.AddPod(c.ctx, lab.Workload{Namespace: "barrier", Name: token, Node: "nowhere"}))
	c.must(c.AddDaemonSet(c.ctx, lab.Workload{Namespace: "barrier", Name: token + "s", NodeSelector: map[string]string{"no": "node"}}))

	query := client.EventQuery{Since: fmt.Sprint(journal.Last)}
	c.eventually(func(ctx context.Context) error {
		page, err := c.rollbook.api.Events(ctx, query)
		if err != nil {
			return err
		}
		query = client.EventQuery{Continue: page.Continue}
		for _, e := range page.Items {
			if bytes.Contains(e.Data(), []byte(token)) {
				awaited = slices.DeleteFunc(awaited, func(kind string) bool { return kind == e.Type() })
			}
		}
		if len(awaited) > 0 {
			return fmt.Errorf("the journal has no %v for %s", awaited, token)
		}
		return nil
	})
}

// waitStateLabel waits until the node's label rollbook.dev/state has the value, or is gone for "".
func (c *cluster) waitStateLabel(name, state string) *corev1.Node {
	c.t.Helper()
	var node *corev1.Node
	c.eventually(func(ctx context.Context) (err error) {
		if node, err = c.Node(ctx, name); err == nil && node.Labels[v1alpha1.State] != state {
			return fmt.Errorf("%s has the state %q, want %q", name, node.Labels[v1alpha1.State], state)
		}
		return err
	})
	return node
}

// waitEvent waits for a Kubernetes Event with the reason on an object of that kind and name.
func (c *cluster) waitEvent(kind, name, reason string) corev1.Event {
	c.t.Helper()
	var found corev1.Event
	fields := fmt.Sprintf("involvedObject.kind=%s,involvedObject.name=%s,reason=%s", kind, name, reason)
	c.eventually(func(ctx context.Context) error {
		list, err := c.Client.CoreV1().Events(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: fields})
		if err != nil {
			return err
		}
		if len(list.Items) == 0 {
			return fmt.Errorf("there is no Event with %s", fields)
		}
		found = list.Items[0]
		return nil
	})
	return found
}

// waitStarts waits until the witness has seen at least count node starts.
func (c *cluster) waitStarts(count int) {
	c.t.Helper()
	c.eventually(func(context.Context) error {
		if started := c.witnessReport().Started; len(started) < count {
			return fmt.Errorf("%v have been started, want %d starts", started, count)
		}
		return nil
	})
}

// waitRevisions waits until Kubernetes has exactly count ControllerRevisions of a DaemonSet in gpu.
func (c *cluster) waitRevisions(name string, count int) {
	c.t.Helper()
	c.must(lab.Wait(c.ctx, func(ctx context.Context) error {
		list, err := c.Client.AppsV1().ControllerRevisions(gpu).List(ctx, metav1.ListOptions{LabelSelector: "app=" + name})
		if err == nil && len(list.Items) != count {
			return fmt.Errorf("%s has %d revisions, want %d", name, len(list.Items), count)
		}
		return err
	}))
}

// waitLogged waits until the process has written the text. It fails the test if the process ends first.
func (c *cluster) waitLogged(p *lab.Process, text string) {
	c.t.Helper()
	c.must(p.WaitUntil(c.ctx, func(context.Context) error {
		if !strings.Contains(p.Log(), text) {
			return fmt.Errorf("the log has nothing about %q", text)
		}
		return nil
	}))
}
