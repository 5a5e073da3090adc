package nodes

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/rollbook/rollbook/test/host"
	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/nodes/network"
)

func (c *Cluster) kubeconfig() string { return filepath.Join(c.dir, "admin.conf") }

// writeKubeconfig copies only the certificates and the key from a node's admin.conf. Other fields of a kubeconfig
// can name programs, which would run on the host.
func (c *Cluster) writeKubeconfig(adminConf []byte) error {
	theirs, err := clientcmd.Load(adminConf)
	if err != nil {
		return err
	}
	cluster, admin := theirs.Clusters["kubernetes"], theirs.AuthInfos["kubernetes-admin"]
	if cluster == nil || admin == nil {
		return errors.New("admin.conf lacks kubeadm's usual cluster or user")
	}
	const name = "lab"
	ours := clientcmdapi.NewConfig()
	ours.Clusters[name] = &clientcmdapi.Cluster{Server: fmt.Sprintf("https://%s:%d", network.BridgeAddress, apiPort), CertificateAuthorityData: cluster.CertificateAuthorityData}
	ours.AuthInfos[name] = &clientcmdapi.AuthInfo{ClientCertificateData: admin.ClientCertificateData, ClientKeyData: admin.ClientKeyData}
	ours.Contexts[name], ours.CurrentContext = &clientcmdapi.Context{Cluster: name, AuthInfo: name}, name
	return clientcmd.WriteToFile(*ours, c.kubeconfig())
}

func (c *Cluster) connect() error {
	config, err := clientcmd.BuildConfigFromFlags("", c.kubeconfig())
	if err != nil {
		return err
	}
	config.Dial, config.QPS, config.WarningHandler = c.network.Dial, -1, rest.NoWarnings{}
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	if c.Client, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	c.Dynamic, err = dynamic.NewForConfig(config)
	return err
}

// command returns a command that runs a host program in the cluster's network namespace, with the
// cluster's kubeconfig.
func (c *Cluster) command(program string, args ...string) *exec.Cmd {
	cmd := c.network.Command(program, args...)
	cmd.Dir, cmd.Env = c.lab.checkout, append(host.IsolatedEnv(c.dir, c.kubeconfig()), "NO_PROXY=*")
	return cmd
}

// Kubectl runs kubectl in the root of the checkout, and returns its standard output.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	return host.Output(ctx, c.command(c.lab.kubectl, args...))
}

// Apply applies YAML documents.
func (c *Cluster) Apply(ctx context.Context, manifest string) error {
	cmd := c.command(c.lab.kubectl, "apply", "--filename=-")
	cmd.Stdin = strings.NewReader(manifest)
	_, err := host.Output(ctx, cmd)
	return err
}

// Requests returns what rollbook has asked of all the API servers, in the order of arrival.
func (c *Cluster) Requests(context.Context) (lab.Requests, error) {
	var all lab.Requests
	for _, n := range c.controlPlane() {
		requests, err := lab.ReadAuditLog(n.VarPath("log/audit/requests.log"))
		if err != nil {
			return nil, err
		}
		all = append(all, requests.Where(func(r lab.Request) bool { return r.User == lab.Rollbook })...)
	}
	slices.SortStableFunc(all, func(a, b lab.Request) int { return a.Time.Compare(b.Time) })
	return all, nil
}

// WaitReady waits until every node is Ready, and every pod that has not ended.
func (c *Cluster) WaitReady(ctx context.Context) error {
	return Wait(ctx, func(ctx context.Context) error {
		for _, n := range c.Nodes {
			node, err := c.Client.CoreV1().Nodes().Get(ctx, n.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			if ready := Readiness(node); ready != corev1.ConditionTrue {
				return fmt.Errorf("node %s has Ready=%s", n.Name, ready)
			}
		}
		pods, err := c.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
		if err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if !lab.IsReady(&pod) {
				return fmt.Errorf("pod %s/%s is not Ready: %s", pod.Namespace, pod.Name, &pod.Status)
			}
		}
		return nil
	})
}

// Readiness returns the status of a node's Ready condition.
func Readiness(node *corev1.Node) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status
		}
	}
	return corev1.ConditionUnknown
}
