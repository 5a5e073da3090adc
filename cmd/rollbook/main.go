package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
)

const pluginName = "kubectl rollbook"

func main() {
	// client-go logs errors that it also returns or retries.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)

	os.Exit(execute(ctx, invokedAs(os.Args)))
}

// invokedAs returns the command line for the name that the binary was run by.
// kubectl runs a plugin as kubectl-NAME, and asks kubectl_complete-NAME to complete it.
func invokedAs(argv []string) *cobra.Command {
	root, name, args := newRootCommand(), filepath.Base(argv[0]), argv[1:]
	if strings.HasPrefix(name, "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	if strings.HasPrefix(name, "kubectl") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: pluginName}
		rewriteHelp(root)
	}
	root.SetArgs(args)
	return root
}

func rewriteHelp(cmd *cobra.Command) {
	cmd.Long, cmd.Example = asTyped(cmd, cmd.Long), asTyped(cmd, cmd.Example)
	for _, child := range cmd.Commands() {
		rewriteHelp(child)
	}
}

// asTyped rewrites the rollbook commands in text to kubectl rollbook, if the binary runs as a kubectl plugin.
func asTyped(cmd *cobra.Command, text string) string {
	root := cmd.Root()
	if root.DisplayName() != pluginName {
		return text
	}
	var names []string
	for _, child := range root.Commands() {
		names = append(names, child.Name())
	}
	command := regexp.MustCompile(`(^|\s|\()(?:kubectl )?rollbook (` + strings.Join(names, "|") + `)\b`)
	return command.ReplaceAllString(text, "${1}"+pluginName+" ${2}")
}
