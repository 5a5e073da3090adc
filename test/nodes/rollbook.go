package nodes

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/test/host"
	"github.com/rollbook/rollbook/test/nodes/images"
	"github.com/rollbook/rollbook/test/nodes/machine"
)

const (
	journalFolder = machine.SharedFolder + "/journal"
	journalLabel  = "example.com/journal"

	journalVolume = `
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: shared
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: kubernetes.io/no-provisioner
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: journal}
spec:
  storageClassName: shared
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  local: {path: ` + journalFolder + `}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - matchExpressions: [{key: ` + journalLabel + `, operator: In, values: ["true"]}]
`
)

// InstallRollbook installs the chart as docs/install.md says, with Jobs allowed, and pull pods in the given
// namespaces. The journal's volume can be mounted only on the given node.
func (c *Cluster) InstallRollbook(ctx context.Context, node string, pullNamespaces ...string) error {
	ctx, cancel := context.WithTimeout(ctx, bringUpTimeout)
	defer cancel()
	return c.runStage(ctx, "installing rollbook", func(ctx context.Context) error {
		if _, err := c.Nodes[0].Run(ctx, "mkdir "+journalFolder); err != nil {
			return err
		}
		if err := c.SetJournalNodes(ctx, node); err != nil {
			return err
		}
		if err := c.Apply(ctx, journalVolume); err != nil {
			return err
		}
		flags := []string{"--create-namespace", "--set=jobs.enabled=true", "--set=image.repository=" + images.Host + "/rollbook", "--set=image.tag=" + rollbookTag}
		for i, namespace := range pullNamespaces {
			flags = append(flags, fmt.Sprintf("--set=prepare.namespaces[%d]=%s", i, namespace))
		}
		return c.helm(ctx, "install", flags...)
	})
}

// SetChartValues upgrades the installed chart with values such as "sentinel.enabled=true".
func (c *Cluster) SetChartValues(ctx context.Context, values ...string) error {
	return c.helm(ctx, "upgrade", "--reset-then-reuse-values", "--set="+strings.Join(values, ","))
}

// helm installs or upgrades the chart, and waits for rollbook's pod.
func (c *Cluster) helm(ctx context.Context, verb string, flags ...string) error {
	args := append([]string{verb, "rollbook", "deploy/chart", "--namespace=rollbook"}, flags...)
	if _, err := host.Output(ctx, c.command(cmp.Or(os.Getenv("ROLLBOOK_HELM"), "helm"), args...)); err != nil {
		return err
	}
	_, err := c.Kubectl(ctx, "--namespace=rollbook", "rollout", "status", "statefulset/rollbook", "--timeout=3m")
	return err
}

// SetJournalNodes sets which nodes can mount the journal's volume. The volume is a folder that all nodes share.
func (c *Cluster) SetJournalNodes(ctx context.Context, nodes ...string) error {
	for _, n := range c.Nodes {
		label := fmt.Sprint(journalLabel, "=", slices.Contains(nodes, n.Name))
		if _, err := c.Kubectl(ctx, "label", "--overwrite", "node", n.Name, label); err != nil {
			return err
		}
	}
	return nil
}

// Rollbook runs one command as the cluster's administrator, with the same binary that is in the image. A non-zero
// exit code is not an error.
func (c *Cluster) Rollbook(ctx context.Context, args ...string) (host.Result, error) {
	return host.Capture(ctx, c.command(c.lab.rollbook, args...))
}
