package lab

import (
	"context"
	_ "embed" // for the stages and the audit policy
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"github.com/rollbook/rollbook/test/host"
)

var (
	//go:embed stages.yaml
	stages []byte
	//go:embed stages-pull.yaml
	pullStages []byte
	// AuditPolicy makes an API server log the entries that [Requests] are built from.
	//go:embed audit-policy.yaml
	AuditPolicy []byte
)

// FreeAddress returns a loopback host:port on which nothing listened a moment ago.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// retryPortRace repeats start if another process took its port first.
func retryPortRace(start func() error) error {
	const attempts = 5
	var err error
	for range attempts {
		if err = start(); err == nil || !strings.Contains(err.Error(), "address already in use") {
			break
		}
	}
	return err
}

func (l *Lab) boot(ctx context.Context) error {
	if err := host.EmptyFolder(l.Dir); err != nil {
		return err
	}
	var err error
	if l.credentials, err = newCredentials(); err != nil {
		return err
	}
	l.audit.path = l.path("audit.log")
	for name, content := range map[string][]byte{
		"tls.crt":           l.credentials.certificate,
		"tls.key":           l.credentials.key,
		"tokens.csv":        l.credentials.tokenFile(),
		"stages.yaml":       slices.Concat(stages, []byte("---\n"), pullStages),
		"audit-policy.yaml": AuditPolicy,
		"audit.log":         nil,
	} {
		if err := os.WriteFile(l.path(name), content, 0o600); err != nil {
			return err
		}
	}
	if err := retryPortRace(func() error { return l.startEtcd(ctx, "") }); err != nil {
		return err
	}
	err = retryPortRace(func() error {
		if err := l.chooseAPIAddress(); err != nil {
			return err
		}
		return l.startAPIServer(ctx)
	})
	if err != nil {
		return err
	}
	if err := l.startControllers(); err != nil {
		return err
	}
	if err := l.waitControllers(ctx); err != nil {
		return err
	}
	return l.Reset(ctx)
}

func (l *Lab) startServer(program string, args ...string) (*Process, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped {
		return nil, errStopped
	}
	cmd := exec.Command(l.programs[program], args...)
	cmd.Env = host.IsolatedEnv(l.Dir, l.Kubeconfig(Admin))
	p, err := host.SpawnLogged(cmd, l.Dir)
	if err == nil {
		l.servers[program] = p
	}
	return p, err
}

func (l *Lab) server(program string) *Process {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.servers[program]
}

// startEtcd starts etcd on a copy of the backup, or empty for "".
func (l *Lab) startEtcd(ctx context.Context, backup string) error {
	client, clientErr := FreeAddress()
	peer, peerErr := FreeAddress()
	if err := errors.Join(clientErr, peerErr, host.EmptyFolder(l.path("etcd"))); err != nil {
		return err
	}
	if backup != "" {
		if err := os.CopyFS(l.path("etcd"), os.DirFS(backup)); err != nil {
			return err
		}
	}
	l.etcdURL = "http://" + client
	p, err := l.startServer(etcd,
		"--data-dir="+l.path("etcd"),
		"--unsafe-no-fsync",
		"--listen-client-urls="+l.etcdURL,
		"--advertise-client-urls="+l.etcdURL,
		"--listen-peer-urls=http://"+peer,
		"--initial-advertise-peer-urls=http://"+peer,
		"--initial-cluster=default=http://"+peer,
		"--heartbeat-interval=20",
		"--election-timeout=200",
		"--quota-backend-bytes=8589934592",
	)
	if err != nil {
		return err
	}
	return p.WaitUntil(ctx, func(ctx context.Context) error {
		return host.Download(ctx, l.etcdURL+"/health", io.Discard, 1<<10)
	})
}

// chooseAPIAddress picks the API server's port and points every client at it.
func (l *Lab) chooseAPIAddress() (err error) {
	if l.apiAddress, err = FreeAddress(); err != nil {
		return err
	}
	for _, user := range users {
		if err := l.credentials.writeKubeconfig(l.Kubeconfig(user), l.apiAddress, user); err != nil {
			return err
		}
	}
	config := l.Config(Admin)
	if l.Client, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	if l.Dynamic, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	l.metadata, err = metadata.NewForConfig(config)
	return err
}

func (l *Lab) startAPIServer(ctx context.Context) error {
	_, port, _ := strings.Cut(l.apiAddress, ":")
	p, err := l.startServer(apiServer,
		"--etcd-servers="+l.etcdURL,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--secure-port="+port,
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--cert-dir="+l.Dir,
		"--tls-cert-file="+l.path("tls.crt"),
		"--tls-private-key-file="+l.path("tls.key"),
		"--token-auth-file="+l.path("tokens.csv"),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://lab.invalid",
		"--service-account-key-file="+l.path("tls.key"),
		"--service-account-signing-key-file="+l.path("tls.key"),
		// Without TaintNodesByCondition a node that is created Ready is usable at once.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		"--allow-privileged",
		"--watch-cache="+strconv.FormatBool(l.options.WatchCache),
		"--delete-collection-workers=8",
		"--audit-policy-file="+l.path("audit-policy.yaml"),
		"--audit-log-path="+l.audit.path,
		// The reader keeps an offset into the file, so it must never rotate.
		"--audit-log-maxsize=1000000",
	)
	if err != nil {
		return err
	}
	return p.WaitUntil(ctx, func(ctx context.Context) error {
		return l.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

func (l *Lab) startControllers() error {
	return errors.Join(l.startController(scheduler), l.startControllerManager(), l.startKwok())
}

func (l *Lab) startController(program string, args ...string) error {
	shared := []string{"--kubeconfig=" + l.Kubeconfig(Admin), "--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=2000"}
	_, err := l.startServer(program, append(args, shared...)...)
	return err
}

func (l *Lab) startControllerManager() error {
	return l.startController(controllerManager,
		"--controllers=daemonset,deployment,replicaset,statefulset,job,disruption,garbagecollector,podgc,namespace,nodelifecycle",
		// No kubelet sends heartbeats; a node is NotReady only when a test says so.
		"--node-monitor-grace-period=720h",
		"--node-startup-grace-period=720h",
	)
}

func (l *Lab) startKwok() error {
	_, err := l.startServer(kwok, "--kubeconfig="+l.Kubeconfig(Admin), "--manage-all-nodes", "--config="+l.path("stages.yaml"))
	return err
}

// waitControllers waits until a DaemonSet's pod is Ready, which shows that the controller manager, the
// scheduler and kwok all work.
func (l *Lab) waitControllers(ctx context.Context) error {
	if err := l.AddNodes(ctx, Node{Name: "boot"}); err != nil {
		return err
	}
	if err := l.AddDaemonSet(ctx, Workload{Name: "boot"}); err != nil {
		return err
	}
	var crash error
	err := Wait(ctx, func(ctx context.Context) error {
		if crash = l.checkServersRunning(); crash == nil {
			return l.hasReady(ctx, metav1.NamespaceDefault, "boot", 1)
		}
		return nil
	})
	return errors.Join(crash, err)
}

// checkServersRunning returns an error if one of the control plane's processes has exited.
func (l *Lab) checkServersRunning() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.servers {
		if p.Exited() {
			return p.ExitError()
		}
	}
	return nil
}

// StopAPIServer kills the API server. Everything else keeps running.
func (l *Lab) StopAPIServer() {
	l.server(apiServer).Kill()
	l.audit.abandonOpen()
}

// StartAPIServer brings the API server back on its address, unless it is running.
func (l *Lab) StartAPIServer(ctx context.Context) error {
	if !l.server(apiServer).Exited() {
		return nil
	}
	if err := retryPortRace(func() error { return l.startAPIServer(ctx) }); err != nil {
		return fmt.Errorf("restart the API server: %w", err)
	}
	// Unlike a kubelet, kwok may not retry a write that failed in the outage, so a pod might never start or stop.
	// Restarting kwok makes it look at every pod again.
	l.server(kwok).Kill()
	return errors.Join(l.startKwok(), l.finishPodDeletions(ctx))
}

// RestartAPIServer kills the API server and returns when it is ready again.
func (l *Lab) RestartAPIServer(ctx context.Context) error {
	l.StopAPIServer()
	return l.StartAPIServer(ctx)
}
