package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// clusterFlags are kubectl's, for the commands that use the Kubernetes API with the caller's own rights.
type clusterFlags struct {
	*genericclioptions.ConfigFlags
}

func addClusterFlags(cmd *cobra.Command) clusterFlags {
	f := genericclioptions.NewConfigFlags(true)
	// Nothing is cached, since nothing is discovered.
	f.CacheDir = nil
	f.AddFlags(cmd.Flags())
	return clusterFlags{f}
}

// requestTimeout returns --request-timeout, which is 0 if it is not given.
func (f clusterFlags) requestTimeout() (time.Duration, error) {
	// client-go multiplies a bare number by a second, which can wrap.
	if seconds, err := strconv.ParseInt(*f.Timeout, 10, 64); err == nil && (seconds < 0 || seconds > int64(math.MaxInt64/time.Second)) {
		return 0, usageErrorf("--request-timeout %d is out of range; try: --request-timeout 30s", seconds)
	}
	timeout, err := clientcmd.ParseTimeout(cmp.Or(*f.Timeout, "0"))
	if err != nil || timeout < 0 {
		return 0, usageErrorf("--request-timeout %q is not a length of time; try: --request-timeout 30s", *f.Timeout)
	}
	return timeout, nil
}

func (f clusterFlags) load() (cfg *rest.Config, namespace string, err error) {
	if _, err := f.requestTimeout(); err != nil {
		return nil, "", err
	}
	loader := f.ToRawKubeConfigLoader()
	if cfg, err = loader.ClientConfig(); err == nil {
		namespace, _, err = loader.Namespace()
	}
	if err != nil {
		return nil, "", fmt.Errorf("cannot use the kubeconfig: %w; check --kubeconfig, $KUBECONFIG and --context", err)
	}
	// With no cluster configured, client-go falls back to localhost:8080, which is more likely to be rollbook's own API.
	if raw, _ := loader.RawConfig(); cfg.Host == clientcmd.ClusterDefaults.Server && (f.APIServer == nil || *f.APIServer == "") &&
		raw.Contexts[cmp.Or(*f.Context, raw.CurrentContext)] == nil {
		return nil, "", errors.New("no cluster is configured; give --kubeconfig FILE or --context NAME, or set $KUBECONFIG")
	}
	return cfg, namespace, nil
}
