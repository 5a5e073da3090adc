package main

import (
	"bytes"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func invokeAs(t *testing.T, argv ...string) result {
	var stdout, stderr bytes.Buffer
	root := invokedAs(argv)
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	code := execute(t.Context(), root)
	return result{code, stdout.String(), stderr.String()}
}

// leaves returns the commands that have no commands of their own.
func leaves(parent *cobra.Command) (all []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.HasSubCommands() {
			all = append(all, leaves(cmd)...)
		} else {
			all = append(all, cmd)
		}
	}
	return all
}

func TestEveryCommandHasHelpWithExamples(t *testing.T) {
	for _, cmd := range leaves(newRootCommand()) {
		words := strings.Fields(cmd.CommandPath())
		got := invokeAs(t, append(words, "--help")...)
		assert.Zero(t, got.code, words)
		assert.NotEmpty(t, cmd.Short, words)
		_, examples, _ := strings.Cut(got.stdout, "Examples:\n")
		assert.Contains(t, examples, cmd.CommandPath(), "%s has no example of itself", cmd.CommandPath())

		words[0] = "/usr/bin/kubectl-rollbook"
		plugin := invokeAs(t, append(words, "--help")...).stdout
		assert.Contains(t, plugin, "kubectl "+cmd.CommandPath())
		assert.NotContains(t, plugin, "  "+cmd.CommandPath())
		assert.NotContains(t, plugin, "kubectl kubectl")
	}
}

func TestExamplesUseFlagsThatExist(t *testing.T) {
	for _, cmd := range leaves(newRootCommand()) {
		for line := range strings.Lines(cmd.Example) {
			_, rest, _ := strings.Cut(line, cmd.CommandPath())
			for _, word := range strings.Fields(rest) {
				if word == "|" || word == "#" || word == "&&" {
					break
				}
				if flag, isFlag := strings.CutPrefix(word, "--"); isFlag {
					name, _, _ := strings.Cut(flag, "=")
					assert.NotNil(t, cmd.Flag(name), "%s has no flag %s", cmd.CommandPath(), word)
				}
			}
		}
	}
}

func TestHintsSpellThePluginAsItIsTyped(t *testing.T) {
	assertFails(t, invokeAs(t, "kubectl-rollbook", "stats"), exitUsage, "try: kubectl rollbook status\n")
	assertFails(t, invokeAs(t, "rollbook", "stats"), exitUsage, "try: rollbook status\n")
	assert.Equal(t, "rollbook runs; try: kubectl rollbook retry a", asTyped(invokedAs([]string{"kubectl-rollbook"}), "rollbook runs; try: rollbook retry a"))
}

func TestCompletion(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		got := invokeAs(t, "rollbook", "completion", shell)
		assert.Zero(t, got.code, got.stderr)
		assert.Contains(t, got.stdout, cobra.ShellCompRequestCmd, shell)
	}
	got := invokeAs(t, "kubectl_complete-rollbook", "sta")
	require.Zero(t, got.code, got.stderr)
	assert.True(t, strings.HasPrefix(got.stdout, "status\t"), got.stdout)
}
