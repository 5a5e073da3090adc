package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// describeEvidence has a sentence for each kind of run that is not reported from all of its events.
func describeEvidence(runs []audit.Run) (sentences []string) {
	var summarized []client.RunSummary
	for _, run := range runs {
		if run.Summarized != 0 {
			summarized = append(summarized, client.RunSummary{RunID: client.RunID{Rollout: run.Rollout, Number: run.Run}, Made: run.Summarized.UTC()})
		}
	}
	if len(summarized) > 0 {
		sentences = append(sentences, describeSummaries(summarized))
	}
	if partial := filterRuns(runs, func(r audit.Run) bool { return r.Partial }); len(partial) > 0 {
		sentences = append(sentences, "partial, because retention dropped the beginning before there was a summary: "+wording.Names(runNames(partial)))
	}
	if gone := filterRuns(runs, func(r audit.Run) bool { return r.Gone }); len(gone) > 0 {
		sentences = append(sentences, "gone, because retention has dropped the events and there is no summary: "+wording.Names(runNames(gone)))
	}
	return sentences
}

// describeSummaries says that these runs are answered from their summaries, and when those were made.
func describeSummaries(summaries []client.RunSummary) string {
	var runs []string
	for _, s := range summaries {
		runs = append(runs, fmt.Sprintf("%s run %d (made %s)", s.Rollout, s.Number, formatTime(s.Made)))
	}
	return fmt.Sprintf("from the %s that the controller kept before retention dropped the events: %s", wording.Plural(len(runs), "summary", "summaries"), wording.Names(runs))
}

// asSentence is for text that begins with a word of rollbook's own.
func asSentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] + "." }

func areAllGone(runs []audit.Run) bool {
	return len(runs) > 0 && !slices.ContainsFunc(runs, func(r audit.Run) bool { return !r.Gone })
}

func filterRuns(runs []audit.Run, wanted func(audit.Run) bool) []audit.Run {
	return slices.DeleteFunc(slices.Clone(runs), func(r audit.Run) bool { return !wanted(r) })
}

func runNames(runs []audit.Run) (names []string) {
	for _, run := range runs {
		names = append(names, fmt.Sprintf("%s run %d", run.Rollout, run.Run))
	}
	return names
}
