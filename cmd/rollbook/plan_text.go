package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/forecast"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// planRows limits the table of nodes, so that on a large cluster the summary does not scroll away.
const planRows = 50

func planLines(plans []query.Plan) (lines []string) {
	for i, plan := range plans {
		if i > 0 {
			lines = append(lines, "")
		}
		lines = slices.Concat(lines, planSummary(plan), planNodes(plan), planFindings(plan))
	}
	return lines
}

func planSummary(plan query.Plan) []string {
	target := cmp.Or(wording.Names(plan.Images), plan.Target, "no target")
	counts := fmt.Sprintf("%s selected: %d outdated, %d current, %d deferred.", wording.Count(plan.Selected, "node"), plan.Outdated, plan.Current, plan.Deferred)
	switch {
	case plan.Selected == 0 && !plan.Blocked:
		counts += " Check spec.nodeSelector against: kubectl get nodes --show-labels"
	case plan.Batches == 1:
		counts += fmt.Sprintf(" 1 batch would evict %s.", wording.Count(plan.Evictions, "pod"))
	case plan.Batches > 1:
		counts += fmt.Sprintf(" %d batches would evict %s.", plan.Batches, wording.Count(plan.Evictions, "pod"))
	}
	return []string{fmt.Sprintf("%s: to %s, in mode %s", plan.Name, target, plan.Mode), counts}
}

func planNodes(plan query.Plan) []string {
	if len(plan.Nodes) == 0 {
		return nil
	}
	waves := slices.ContainsFunc(plan.Nodes, func(n query.PlanNode) bool { return n.Wave != "" })
	var rows [][]string
	row := func(batch, node, wave, domain, evictions, remark string) {
		cells := []string{batch, node}
		if waves {
			cells = append(cells, wave)
		}
		if len(plan.Nodes[0].Domains) > 0 {
			cells = append(cells, domain)
		}
		rows = append(rows, append(cells, evictions, remark))
	}
	row("BATCH", "NODE", "WAVE", "DOMAIN", "EVICTIONS", "NOTE")
	for _, n := range plan.Nodes[:min(planRows, len(plan.Nodes))] {
		batch, remark := strconv.Itoa(n.Batch), string(n.Reason)
		if n.Batch == 0 {
			batch = "-"
		}
		if n.Phase != event.Pending {
			remark = strings.TrimSuffix(string(n.Phase)+": "+remark, ": ")
		}
		row(batch, n.Name, cmp.Or(n.Wave, "-"), cmp.Or(strings.Join(n.Domains, "/"), "-"), strconv.Itoa(n.Evictions), remark)
	}
	lines := append([]string{""}, table(rows)...)
	if more := len(plan.Nodes) - planRows; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more; -o json lists them all", more))
	}
	return lines
}

var planHeadings = map[forecast.Effect]string{
	forecast.Blocks: "Would block", forecast.Defers: "Would be left out", forecast.Warns: "Warnings", forecast.Waits: "Would wait for",
}

func planFindings(plan query.Plan) (lines []string) {
	for i, f := range plan.Findings {
		if i == 0 || f.Effect != plan.Findings[i-1].Effect {
			lines = append(lines, "", planHeadings[f.Effect]+":")
		}
		pods := wording.If(len(f.Pods) > 1, ", "+wording.Count(len(f.Pods), "pod"))
		title := "- " + string(f.Reason) + pods + wording.Prefixed(" on ", wording.Names(f.Nodes))
		lines = append(lines, title, "  "+f.Message)
		if f.Fix != "" {
			lines = append(lines, "  "+f.Fix)
		}
	}
	if !plan.Blocked {
		lines = append(lines, "", "Nothing would block.")
	}
	return lines
}
