package wording

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// The functions in this file build the commands that a message suggests.

func nodeArgument(s Situation) string { return shellQuote(cmp.Or(s.Node, "NODE")) }

func requestUpgradeCommand(s Situation) string {
	return fmt.Sprintf("kubectl annotate node %s %s=%s --overwrite", nodeArgument(s), v1alpha1.UpgradeRequested, shellQuote(s.Rollout))
}

// patchSpecCommand returns the command that sets fields, given as the inside of a JSON object.
func patchSpecCommand(s Situation, fields string) string {
	return fmt.Sprintf(`kubectl patch noderollout %s --type=merge -p '{"spec":{%s}}'`, shellQuote(s.Rollout), fields)
}

func controlCommand(s Situation, verb event.Verb) string {
	return "rollbook " + string(verb) + " " + shellQuote(s.Rollout)
}

func retryCommand(s Situation) string {
	return "rollbook retry " + shellQuote(s.Rollout) + " " + nodeArgument(s)
}

func seeJobLogs(job event.Ref) string { return "See: " + jobLogsCommand(job) }

func jobLogsCommand(job event.Ref) string {
	job.Name = "job/" + job.Name
	return kubectl("logs", "--all-containers", job)
}

func kubectl(verb, kind string, object event.Ref) string {
	return "kubectl " + If(object.Namespace != "", "-n "+shellQuote(object.Namespace)+" ") + verb + " " + kind + " " + shellQuote(object.Name)
}

var needsNoQuotes = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)

// shellQuote quotes a word for a command that people will paste.
func shellQuote(word string) string {
	if needsNoQuotes.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
