package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/rollbook/rollbook/internal/controller"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/notify"
	"github.com/rollbook/rollbook/internal/outbound"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/sink"
	"github.com/rollbook/rollbook/journal"
)

type runFlags struct {
	controller.Options
	kubeconfig, retainSize, retainAge string
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run --journal DIR",
		Short: "Run the controller",
		Long: `Run the controller: carry out every NodeRollout of the cluster, keep the journal,
and serve the read-only API. It may be stopped or killed at any instant, and goes
on from its journal and the claims on the nodes.`,
		Example: `  rollbook run --journal ./journal --kubeconfig ~/.kube/config
  rollbook run --journal ./journal --listen :8443 --tls-cert tls.crt --tls-key tls.key`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.JournalDir, "journal", "", "the journal's `folder`, created if need be (required)")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: as kubectl, or the pod's service account)")
	flags.StringVarP(&f.Self.Namespace, "namespace", "n", "", "the namespace of rollbook's Jobs and of its own pod (default: the context's or the pod's)")
	flags.StringVar(&f.Listen, "listen", "127.0.0.1:8080", "the API's `address`; any but loopback needs TLS")
	flags.StringVar(&f.TLSCert, "tls-cert", "", "serve the API with the certificate in this `file`, reloaded when it changes, and ask readers for a Kubernetes token")
	flags.StringVar(&f.TLSKey, "tls-key", "", "the `file` with the certificate's key")
	flags.StringVar(&f.Credentials, "credentials", outbound.DefaultCredentials, "the `folder` that holds a folder for each of the credentials that gates, hooks and notify name")
	flags.StringVar(&f.ClusterName, "cluster-name", "", "the cluster's `name` in chat messages (default: the UID of the namespace kube-system)")
	flags.StringVar(&f.Sink, "sink", "", "deliver every event to this `URL` as CloudEvents (default: $ROLLBOOK_SINK, or none)")
	flags.StringVar(&f.OpsListen, "ops-listen", "", "the `address` of /healthz, /readyz and /metrics (default: none)")
	flags.StringVar(&f.retainSize, "retain-size", "", "drop the oldest segments beyond this `size`, such as 10Gi (default: 80% of the volume)")
	flags.StringVar(&f.retainAge, "retain-age", "", "drop segments older than this `duration`, such as 90d (default: keep)")
	return cmd
}

func (f runFlags) run(cmd *cobra.Command) (err error) {
	if f.JournalDir == "" {
		return usageErrorf("run needs a folder for its journal; try: %s --journal ./journal", cmd.CommandPath())
	}
	retention, err := f.retention()
	if err != nil {
		return err
	}
	if err := f.checkListen(); err != nil {
		return err
	}
	if len(f.ClusterName) > notify.MaxClusterName || printable.Text(f.ClusterName) != f.ClusterName {
		return usageErrorf("--cluster-name is not one line of text of at most %d bytes; try: --cluster-name prod-eu", notify.MaxClusterName)
	}
	f.Sink = cmp.Or(f.Sink, os.Getenv("ROLLBOOK_SINK"))
	if f.Sink != "" {
		if err := sink.Check(f.Sink); err != nil {
			return usageErrorf("%w", err)
		}
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("no cluster is configured; name a kubeconfig with --kubeconfig")
	} else if err != nil {
		return fmt.Errorf("cannot use the kubeconfig: %w; name another with --kubeconfig", err)
	}
	contextNamespace, _, _ := loader.Namespace()
	// A pod's host name is its name, unless the pod shares the node's network.
	host, _ := os.Hostname()

	// The controller may still refuse the journal, and must then leave it as it was.
	retention.AwaitBind = true
	j, err := journal.Open(f.JournalDir, retention)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, j.Close()) }()
	f.Cluster, f.Journal, f.Version, f.Log = config, j, version(), slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	f.Self = event.Ref{Namespace: cmp.Or(f.Self.Namespace, contextNamespace), Name: cmp.Or(os.Getenv("POD_NAME"), host)}
	return controller.Run(cmd.Context(), f.Options)
}

func (f runFlags) checkListen() error {
	_, _, err := net.SplitHostPort(f.Listen)
	switch {
	case err != nil:
		return usageErrorf("--listen %q is not a host and port; try: --listen 127.0.0.1:8080", f.Listen)
	case (f.TLSCert == "") != (f.TLSKey == ""):
		return usageErrorf("TLS needs both a certificate and its key; try: --tls-cert tls.crt --tls-key tls.key")
	case f.TLSCert == "" && !isLoopback(f.Listen):
		return usageErrorf("--listen %q is not a loopback address, and without --tls-cert and --tls-key the API has no authentication; try: --listen 127.0.0.1:8080", f.Listen)
	}
	return nil
}

func isLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	ip, _ := netip.ParseAddr(host)
	return err == nil && (host == "localhost" || ip.IsLoopback())
}

func (f runFlags) retention() (o journal.Options, err error) {
	if f.retainSize != "" {
		if o.RetainSize = parseSize(f.retainSize); o.RetainSize <= 0 {
			return o, usageErrorf("--retain-size %q is not a size; try: --retain-size 10Gi", f.retainSize)
		}
	}
	if f.retainAge != "" {
		if o.RetainAge = parseAge(f.retainAge); o.RetainAge <= 0 {
			return o, usageErrorf("--retain-age %q is not a duration; try: --retain-age 90d", f.retainAge)
		}
	}
	return o, nil
}

// longExponent matches an exponent that is too large for any size. The parser of quantities would wrap it.
var longExponent = regexp.MustCompile(`E[-+]?\d{3}`)

// parseSize reads 10Gi, 10GiB, 10 GB and 10gb, and returns 0 for anything else.
// Unlike in a Kubernetes quantity, 500m means megabytes.
func parseSize(text string) int64 {
	text = strings.TrimSuffix(strings.ToUpper(strings.ReplaceAll(text, " ", "")), "B")
	if longExponent.MatchString(text) {
		return 0
	}
	size, err := resource.ParseQuantity(strings.NewReplacer("KI", "Ki", "K", "k", "I", "i").Replace(text))
	if err != nil {
		return 0
	}
	bytes, _ := size.AsInt64()
	if scaled := size.AsApproximateFloat64(); bytes == 0 && scaled >= 1 && scaled < 1<<62 {
		return int64(scaled)
	}
	return bytes
}

// parseAge reads Go's durations and whole days, and returns 0 for anything else.
func parseAge(text string) time.Duration {
	if digits, isDays := strings.CutSuffix(text, "d"); isDays {
		days, err := strconv.ParseUint(digits, 10, 16)
		if err != nil {
			return 0
		}
		return time.Duration(days) * 24 * time.Hour
	}
	age, _ := time.ParseDuration(text)
	return age
}
