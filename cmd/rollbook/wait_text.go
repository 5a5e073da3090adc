package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	utilwait "k8s.io/apimachinery/pkg/util/wait"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/wait"
	"github.com/rollbook/rollbook/internal/event"
)

const redrawEvery = 250 * time.Millisecond

// waitPrinter prints the progress of a wait. On a terminal it redraws in
// place. Otherwise it prints a line for each change.
type waitPrinter struct {
	result, progress io.Writer
	format           output
	live             *screen
	// printed is the lines for the previous report. They are not printed again.
	printed []string
}

func newWaitPrinter(cmd *cobra.Command, format output) *waitPrinter {
	v := &waitPrinter{result: cmd.OutOrStdout(), progress: cmd.OutOrStdout(), format: format}
	if format == jsonOutput {
		v.progress = cmd.ErrOrStderr()
	}
	v.live = screenOf(v.progress)
	return v
}

// during runs follow, prints its latest report at a fixed rate, and returns the last one. Each goes through complete first.
func (v *waitPrinter) during(follow func(show func(wait.Report)) error, complete func(wait.Report) wait.Report) (last wait.Report, err error) {
	var latest atomic.Pointer[wait.Report]
	redraw := func() {
		if s := latest.Load(); s != nil {
			last = complete(*s)
			// The wait continues even if its progress cannot be printed.
			_ = v.show(last)
		}
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = follow(func(s wait.Report) { latest.Store(&s) })
	}()
	utilwait.Until(redraw, redrawEvery, ended)
	redraw()
	return last, err
}

func (v *waitPrinter) show(s wait.Report) error {
	var notes []string
	if s.Outcome == "" && s.Message != "" {
		notes = append(notes, "  Waiting: "+s.Message)
	}
	if s.Warning != "" {
		notes = append(notes, "  Warning: "+s.Warning)
	}
	if v.live != nil {
		// The notes go above the nodes, which a small window cuts off.
		return v.live.draw(progressLines(s.Rollout, time.Now(), notes...))
	}
	told := v.printed
	v.printed = append(pipelineLines(s), notes...)
	return printText(v.progress, fit(slices.DeleteFunc(slices.Clone(v.printed), func(line string) bool { return slices.Contains(told, line) })))
}

// pipelineLines is a report for a pipeline. Nodes with the same message share a line.
func pipelineLines(s wait.Report) []string {
	r := s.Rollout
	lines := []string{fmt.Sprintf("%s: %s (%s)", r.Name, r.Phase, r.Reason)}
	if r.Nodes > 0 || r.Phase == string(event.Complete) {
		lines[0] += ", " + phaseCounts(r)
	}
	// If the message ends the wait, it is printed as the result or the error.
	if r.Message != "" && r.Message != s.Message && r.Phase != string(event.Complete) {
		lines = append(lines, "  "+r.Message)
	}
	describe := func(n client.Node) string { return fmt.Sprintf("%s (%s): %s", n.Phase, n.Reason, n.Message) }
	for _, nodes := range groupBy(slices.Concat(r.Failed, r.Blocked), describe) {
		var names []string
		for _, n := range nodes {
			names = append(names, n.Name)
		}
		lines = append(lines, "  "+strings.Join(names, ", ")+": "+describe(nodes[0]))
	}
	return lines
}

// printResult prints the result. The reason for a failure is not printed here, because it is the command's error.
func (v *waitPrinter) printResult(target waitTarget, s wait.Report) error {
	if v.format == jsonOutput {
		return printJSON(v.result, s)
	}
	var lines []string
	if s.Outcome == wait.Complete {
		lines = append(lines, fmt.Sprintf("%s is complete. %s", target, s.Message))
	}
	if deferred := s.Rollout.Counts[string(event.Deferred)]; len(s.Deferred) > 0 {
		names := make([]string, len(s.Deferred))
		for i, n := range s.Deferred {
			names[i] = n.Name + " (" + n.Reason + ")"
		}
		if unnamed := deferred - len(names); unnamed > 0 {
			names = append(names, fmt.Sprintf("and %d more", unnamed))
		}
		// The message of Complete has named them, unless there are too many for it.
		if s.Outcome != wait.Complete || !strings.Contains(s.Message, names[len(s.Deferred)-1]) {
			lines = append(lines, "Deferred: "+strings.Join(names, ", "))
		}
	}
	if len(s.Vanished) > 0 {
		lines = append(lines, "Vanished during the wait: "+strings.Join(s.Vanished, ", "))
	}
	return printText(v.result, fit(lines))
}
