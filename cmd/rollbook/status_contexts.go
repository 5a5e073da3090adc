package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	utilwait "k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/contexts"
)

const (
	contextsTimeout = 10 * time.Second
	// contextsEvery is slower than pollEvery, because these requests go to API servers.
	contextsEvery = 2 * time.Second
)

// flagsForAllContexts are those that mean the same in every cluster. Any other names
// one source, cluster or credential, and a credential must not be sent to the others.
var flagsForAllContexts = []string{
	"contexts", "all-contexts", "output", "watch", "kubeconfig", "request-timeout", "namespace", "as", "as-group", "as-uid",
}

// contextsFlags choose the clusters of rollbook status, if it is to show several.
type contextsFlags struct {
	names []string
	all   bool
}

func (c *statusCommand) addContextsFlags() {
	c.Flags().StringSliceVar(&c.contexts.names, "contexts", nil, "show the rollouts of these kubeconfig contexts in one table, such as `a,b`")
	c.Flags().BoolVar(&c.contexts.all, "all-contexts", false, "show the rollouts of every kubeconfig context in one table")
	// Flags that clash are refused before any of them is called ignored.
	preRun := c.PreRun
	c.PreRunE = func(cmd *cobra.Command, args []string) (err error) {
		if c.asksContexts() {
			err = c.checkContextsFlags()
		}
		if err == nil {
			preRun(cmd, args)
		}
		return err
	}
	// This fails only for a flag that does not exist.
	_ = c.RegisterFlagCompletionFunc("contexts", c.completeContexts)
}

// completeContexts completes the name after the last comma.
func (c *statusCommand) completeContexts(_ *cobra.Command, _ []string, typed string) (choices []string, _ cobra.ShellCompDirective) {
	// A kubeconfig that cannot be read has no names to offer.
	kubeconfig, _ := c.from.cluster.ToRawKubeConfigLoader().RawConfig()
	before := typed[:strings.LastIndex(typed, ",")+1]
	for _, name := range slices.Sorted(maps.Keys(kubeconfig.Contexts)) {
		if strings.HasPrefix(before+name, typed) && !slices.Contains(strings.Split(before, ","), name) {
			choices = append(choices, before+name)
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func (c *statusCommand) asksContexts() bool { return c.contexts.all || c.Flags().Changed("contexts") }

func (c *statusCommand) showContexts() error {
	timeout, err := c.from.cluster.requestTimeout()
	if err != nil {
		return err
	}
	clusters, err := c.openContexts()
	if err != nil {
		return err
	}
	ask := func() contextsReport {
		return contextsReport{contexts.Ask(c.Context(), clusters, cmp.Or(timeout, contextsTimeout))}
	}
	if c.watch {
		return c.watchContexts(ask)
	}
	all := ask()
	if err := c.Context().Err(); err != nil {
		return err
	}
	report := all.only(c.rollout)
	return cmp.Or(printResult(c.Command, *c.format, report, report.lines()...), all.err(c.rollout))
}

func (c *statusCommand) checkContextsFlags() (err error) {
	chosen := "--all-contexts"
	if c.Flags().Changed("contexts") {
		chosen = "--contexts"
		if c.contexts.all {
			return usageErrorf("give either --contexts or --all-contexts, not both")
		}
		// An unset variable in a script must not silently leave a cluster out.
		if len(c.contexts.names) == 0 || slices.ContainsFunc(c.contexts.names, func(name string) bool { return strings.TrimSpace(name) == "" }) {
			return usageErrorf("--contexts has an empty name; try: kubectl config get-contexts")
		}
	}
	c.Flags().Visit(func(flag *pflag.Flag) {
		if err == nil && !slices.Contains(flagsForAllContexts, flag.Name) {
			err = usageErrorf("give either %s or --%s, not both: %[1]s asks each cluster for its present status, with the server and the credentials of its own context", chosen, flag.Name)
		}
	})
	return err
}

func (c *statusCommand) openContexts() (clusters []*contexts.Cluster, err error) {
	flags := c.from.cluster
	kubeconfig, err := flags.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w; check --kubeconfig and $KUBECONFIG", err)
	}
	if len(kubeconfig.Contexts) == 0 {
		return nil, errors.New("the kubeconfig has no contexts; give --kubeconfig FILE, or set $KUBECONFIG")
	}
	names := c.contexts.names
	if c.contexts.all {
		names = slices.Sorted(maps.Keys(kubeconfig.Contexts))
	}
	var overrides clientcmd.ConfigOverrides
	user := &overrides.AuthInfo
	user.Impersonate, user.ImpersonateUID, user.ImpersonateGroups = *flags.Impersonate, *flags.ImpersonateUID, *flags.ImpersonateGroup
	for _, repeated := range groupBy(names, strings.TrimSpace) {
		clusters = append(clusters, contexts.Open(kubeconfig, strings.TrimSpace(repeated[0]), &overrides))
	}
	return clusters, nil
}

// watchContexts shows the table again whenever it changes, until it is interrupted.
func (c *statusCommand) watchContexts(ask func() contextsReport) error {
	live := c.screen()
	var shown *contextsReport
	err := utilwait.PollUntilContextCancel(c.Context(), contextsEvery, true, func(ctx context.Context) (done bool, err error) {
		switch report := ask().only(c.rollout); {
		case ctx.Err() != nil:
		case live != nil:
			err = live.draw(report.lines())
		case shown == nil || !reflect.DeepEqual(*shown, report):
			shown, err = &report, printChange(c.OutOrStdout(), *c.format, report, report.lines())
		}
		return false, err
	})
	if c.Context().Err() != nil {
		return nil //nolint:nilerr // An interrupt is how watching is meant to end.
	}
	return err
}
