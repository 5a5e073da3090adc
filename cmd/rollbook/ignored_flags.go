package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rollbook/rollbook/internal/query/wording"
)

// A flag that has no effect is not an error, because scripts and aliases pass kubectl's flags to
// every command. But the user must not believe that it narrowed the answer, or chose the cluster.

// noteNamespace says that --namespace has no effect, if it was given.
func noteNamespace(cmd *cobra.Command, why string) {
	if cmd.Flags().Changed("namespace") {
		note(cmd, "--namespace does not filter, and is ignored: "+why)
	}
}

// noteIgnored says that those of the named flags that were given have no effect.
func noteIgnored(cmd *cobra.Command, when string, names ...string) {
	var given []string
	for _, name := range names {
		if cmd.Flags().Changed(name) {
			given = append(given, "--"+name)
		}
	}
	if len(given) > 0 {
		note(cmd, wording.Names(given)+wording.Plural(len(given), " is", " are")+" ignored "+when)
	}
}

// noteUnusedBySource says which of kubectl's flags the chosen source does not use.
func (f *sourceFlags) noteUnusedBySource(cmd *cobra.Command, kubectl *pflag.FlagSet) {
	noteNamespace(cmd, "rollouts and nodes have no namespace, and rollbook is found through its Lease")
	var names []string
	kubectl.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	names = slices.DeleteFunc(names, func(name string) bool { return name == "namespace" })
	switch {
	case f.journal != "":
		noteIgnored(cmd, "with --journal, which reads the whole journal and asks no cluster", names...)
	case f.server != "" && !strings.HasPrefix(strings.ToLower(f.server), "https://"):
		noteIgnored(cmd, "with a --server that has no TLS, since no cluster is asked and no token is sent", names...)
	}
}
