package wording

import "strings"

// InContext returns a command of kubectl or rollbook, or several with && between them, for one context of the kubeconfig.
func InContext(command, context string) string {
	flag := " --context " + shellQuote(context)
	return strings.ReplaceAll(command, " && ", flag+" && ") + flag
}
