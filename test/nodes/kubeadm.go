package nodes

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"strings"
	"text/template"

	"golang.org/x/sync/errgroup"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/nodes/debian"
	"github.com/rollbook/rollbook/test/nodes/images"
	"github.com/rollbook/rollbook/test/nodes/network"
)

var (
	//go:embed templates
	templateFiles embed.FS
	templates     = template.Must(template.ParseFS(templateFiles, "templates/*"))

	// secret is the source of kubeadm's bootstrap token and certificate key.
	secret = sha256.Sum256([]byte(rand.Text()))
)

// templateData is the input of the scripts in the folder templates.
type templateData struct {
	ClusterSpec
	Node                                       *Node
	BridgeAddress, PodCIDR, Registry, Packages string
	Token, CertificateKey                      string
	AuditPolicy                                string
}

// runTemplate runs one of the scripts in the folder templates on a node.
func (c *Cluster) runTemplate(ctx context.Context, n *Node, name string) error {
	var script strings.Builder
	err := templates.ExecuteTemplate(&script, name, templateData{
		ClusterSpec: c.ClusterSpec, Node: n,
		BridgeAddress: network.BridgeAddress, PodCIDR: network.PodCIDR, Registry: images.Host, Packages: debian.RepositoryPath(c.Kubernetes),
		Token: fmt.Sprintf("%x.%x", secret[:3], secret[3:11]), CertificateKey: fmt.Sprintf("%x", secret),
		AuditPolicy: string(lab.AuditPolicy),
	})
	if err != nil {
		return err
	}
	if _, err := n.Run(ctx, script.String()); err != nil {
		return fmt.Errorf("%w\n%s", err, n.Logs(context.WithoutCancel(ctx)))
	}
	return nil
}

// Logs returns the last lines logged by the kubelet, containerd and the containers of kube-system,
// for an error message.
func (n *Node) Logs(ctx context.Context) string {
	logs, err := n.Run(ctx, `journalctl --unit=containerd --lines=10; journalctl --unit=kubelet --lines=25
tail --lines=4 /var/log/pods/kube-system_*/*/*.log || true`)
	if err != nil {
		return err.Error()
	}
	return "the logs of node " + n.Name + " end:\n" + logs
}

func (c *Cluster) provision(ctx context.Context) error {
	var all errgroup.Group
	for _, n := range c.Nodes {
		all.Go(func() error {
			if err := n.PowerOn(ctx); err != nil {
				return err
			}
			return c.runTemplate(ctx, n, "provision.sh")
		})
	}
	return all.Wait()
}

func (c *Cluster) initialize(ctx context.Context) error {
	if err := c.runTemplate(ctx, c.Nodes[0], "init.sh"); err != nil {
		return err
	}
	kubeconfig, err := c.Nodes[0].Run(ctx, "cat /etc/kubernetes/admin.conf")
	if err != nil {
		return err
	}
	if err := c.writeKubeconfig([]byte(kubeconfig)); err != nil {
		return err
	}
	return c.connect()
}

// join adds the control-plane nodes one by one, because etcd admits one new member at a time.
// Workers join in parallel.
func (c *Cluster) join(ctx context.Context) error {
	var workers errgroup.Group
	var err error
	for _, n := range c.Nodes[1:] {
		if n.ControlPlane {
			err = errors.Join(err, c.runTemplate(ctx, n, "join.sh"))
		} else {
			workers.Go(func() error { return c.runTemplate(ctx, n, "join.sh") })
		}
	}
	return errors.Join(err, workers.Wait())
}
