package main

import (
	"cmp"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/sentinel"
	"github.com/rollbook/rollbook/internal/apiserver"
)

type sentinelFlags struct {
	sentinel.Options
	cluster clusterFlags
}

func newSentinelCommand() *cobra.Command {
	f := sentinelFlags{cluster: clusterFlags{genericclioptions.NewConfigFlags(true)}}
	cmd := &cobra.Command{
		Use:   "sentinel --file PATH",
		Short: "On a node, ask for a reboot when a file appears",
		Long: `Watch a file on a node, and keep the node's annotation rollbook.dev/reboot-required
up to date for rollouts with when: RebootRequired. A file that was modified in this
boot asks for a reboot. One from an earlier boot is reported as stale, and asks for
nothing. The chart runs this on every node with sentinel.enabled.`,
		Example: `  rollbook sentinel --file /var/run/reboot-required --node worker-1`,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.File, "file", "", "the `path` of the file that asks for a reboot; its folder must exist (required)")
	flags.StringVar(&f.Node, "node", "", "this node's `name` (default: $NODE_NAME)")
	flags.DurationVar(&f.Interval, "interval", time.Minute, "how often to look for the file")
	flags.StringVar(f.cluster.KubeConfig, "kubeconfig", "", "the kubeconfig `file` (default: as kubectl, or the pod's service account)")
	flags.StringVar(f.cluster.Context, "context", "", "the `name` of the kubeconfig context to use")
	return cmd
}

func (f sentinelFlags) run(cmd *cobra.Command) error {
	f.Node = nodeArgument(cmp.Or(f.Node, os.Getenv("NODE_NAME")))
	switch {
	case f.File == "":
		return usageErrorf("sentinel needs a file to watch; try: %s --file /var/run/reboot-required", cmd.CommandPath())
	case f.Node == "":
		return usageErrorf("sentinel needs the name of its node, in --node or $NODE_NAME; try: %s --file %s --node NAME", cmd.CommandPath(), f.File)
	case len(validation.IsDNS1123Subdomain(f.Node)) > 0:
		return usageErrorf("%q is not a name that a node can have; try: kubectl get nodes", f.Node)
	case f.Interval <= 0:
		return usageErrorf("--interval %s is not above zero; try: --interval 1m", f.Interval)
	}
	config, _, err := f.cluster.load()
	if err != nil {
		return err
	}
	f.Cluster, f.Log = apiserver.Config(config, version()), slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	return sentinel.Run(cmd.Context(), f.Options)
}
