package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/journal"
)

const exampleServer = "http://127.0.0.1:8080"

// source is where the reading commands get their answers: a running rollbook, or a stopped journal.
type source interface {
	Rollouts(ctx context.Context) (*client.List[client.Rollout], error)
	Nodes(ctx context.Context, rollout string) (*client.List[client.Node], error)
	Node(ctx context.Context, name string) (*client.NodeDetail, error)
	Pod(ctx context.Context, namespace, name string) (*client.PodDetail, error)
	NodeBudgets(ctx context.Context) (*client.List[client.NodeBudget], error)
	Runs(ctx context.Context, rollout string) (*client.List[client.Run], error)
	Timeline(ctx context.Context, rollout string, run int) (*client.Timeline, error)
	Impact(ctx context.Context, rollout string, run int) (*client.Impact, error)
	TotalImpact(ctx context.Context, rollout, since string) (*client.Impact, error)
	Events(ctx context.Context, q client.EventQuery) (*client.EventPage, error)
	Verify(ctx context.Context, head string) (*client.Journal, error)
	Backup(ctx context.Context) (io.ReadCloser, error)
}

// sourceFlags are --journal, --server, and kubectl's for when neither is given.
type sourceFlags struct {
	journal, server, at string
	cluster             clusterFlags
}

func addSourceFlags(cmd *cobra.Command) *sourceFlags {
	f := &sourceFlags{cluster: clusterFlags{genericclioptions.NewConfigFlags(true)}}
	cmd.Flags().StringVar(&f.journal, "journal", "", "read the stopped journal in `DIR`, without writing to it")
	cmd.Flags().StringVar(&f.server, "server", "", "ask the running rollbook at `URL`, such as "+exampleServer+" (default: find it through the kubeconfig)")
	// Here --server is rollbook's address. Most of kubectl's other flags are hidden,
	// because they would crowd the command's own out of its help.
	f.cluster.APIServer, f.cluster.CacheDir = nil, nil
	kubectl := pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	f.cluster.AddFlags(kubectl)
	kubectl.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"kubeconfig", "context", "token", "certificate-authority"}, flag.Name)
	})
	cmd.Flags().AddFlagSet(kubectl)
	cmd.PreRun = func(*cobra.Command, []string) { f.noteUnusedBySource(cmd, kubectl) }
	return f
}

// withAt adds --at.
func (f *sourceFlags) withAt(cmd *cobra.Command) *sourceFlags {
	cmd.Flags().StringVar(&f.at, "at", "", "show how things stood at `WHEN`: a sequence number, a time, or a duration ago such as 90m")
	return f
}

func (f *sourceFlags) check(cmd *cobra.Command) error {
	// An unset variable in a script must not silently select another source, or the present.
	for _, name := range []string{"journal", "server", "at"} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return usageErrorf("--%s is empty", name)
		}
	}
	if f.journal != "" && f.server != "" {
		return usageErrorf("give either --journal or --server, not both")
	}
	if _, err := history.ParsePosition(f.at, time.Now()); err != nil {
		return usageErrorf("--at: %w", err)
	}
	return nil
}

// read calls use with the source that the flags name.
func (f *sourceFlags) read(cmd *cobra.Command, use func(source) error) error {
	if err := f.check(cmd); err != nil {
		return err
	}
	if f.server != "" {
		server, err := connectServer(cmd, &f.cluster, f.server)
		if err != nil {
			return err
		}
		return use(server.At(f.at))
	}
	if f.journal == "" {
		server, disconnect, err := findController(cmd, &f.cluster)
		if err != nil {
			return err
		}
		defer disconnect()
		return use(server.At(f.at))
	}
	j, err := journal.OpenReadOnly(f.journal)
	if errors.Is(err, journal.ErrInUse) {
		line := strings.Join(append([]string{cmd.CommandPath()}, cmd.Flags().Args()...), " ")
		return fmt.Errorf("journal %s is in use by a running rollbook; ask that at its --listen address: %s --server %s", f.journal, line, exampleServer)
	}
	if err != nil {
		return err
	}
	return errors.Join(use(&stoppedJournal{journal: j, reader: history.NewStoppedReader(j), at: f.at, now: time.Now()}), j.Close())
}

// needServer returns an error if a flag that waits for changes is combined with --at or --journal.
func (f *sourceFlags) needServer(cmd *cobra.Command, flag string) error {
	switch {
	case f.at != "":
		return usageErrorf("give either %s or --at, not both: the past does not change", flag)
	case f.journal != "":
		return usageErrorf("%s needs a running rollbook, since a stopped journal does not change; try: %s %s --server %s", flag, cmd.CommandPath(), flag, exampleServer)
	}
	return nil
}

// asOf prints which state an answer is from, unless that is the present, and prints the
// answer's warning. It returns the time that ages are counted up to.
func (f *sourceFlags) asOf(cmd *cobra.Command, format output, view client.View) time.Time {
	now, where := view.At, ""
	if now.IsZero() && f.journal != "" && view.Sequence > 0 {
		now, where = view.Time, ", where the journal ends"
	}
	if !now.IsZero() && format == textOutput {
		note(cmd, fmt.Sprintf("as of %s, event %d%s", now.Format(time.RFC3339), view.Sequence, where))
	}
	// A stopped journal always warns that rollbook has stopped, so that warning is left out.
	if view.Warning != "" && (where == "" || view.Synced) {
		note(cmd, view.Warning)
	}
	if now.IsZero() {
		return time.Now()
	}
	return now
}
