package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/layout"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/plan"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/forecast"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// These limits keep the summary from scrolling away on a large cluster.
const (
	planRows       = 50
	planWaitsAlike = 5
)

func planLines(plans []plan.Plan) (lines []string) {
	for i, p := range plans {
		if i > 0 {
			lines = append(lines, "")
		}
		lines = slices.Concat(lines, planSummary(p), planNodes(p.Plan), planFindings(p.Plan))
	}
	return lines
}

func planSummary(p plan.Plan) []string {
	title := fmt.Sprintf("to %s, in mode %s", cmp.Or(wording.Names(p.Images), p.Target, "no target"), p.Mode)
	counts := fmt.Sprintf("%d outdated, %d current, %d deferred.", p.Outdated, p.Current, p.Deferred)
	if p.Maintenance {
		title, counts = "holds nodes for maintenance", fmt.Sprintf("%d held or asked for, %d with no hold, %d deferred.", p.Outdated, p.Current, p.Deferred)
	}
	switch {
	case p.Selected == 0 && !p.Blocked:
		counts += " Check spec.nodeSelector against: kubectl get nodes --show-labels"
	case p.Batches == 1:
		counts += fmt.Sprintf(" 1 batch would evict %s.", wording.Count(p.Evictions, "pod"))
	case p.Batches > 1:
		counts += fmt.Sprintf(" %d batches would evict %s.", p.Batches, wording.Count(p.Evictions, "pod"))
	}
	return []string{p.Name + ": " + title, wording.Count(p.Selected, "node") + " selected: " + counts}
}

func planNodes(p query.Plan) []string {
	if len(p.Nodes) == 0 {
		return nil
	}
	waves := slices.ContainsFunc(p.Nodes, func(n query.PlanNode) bool { return n.Wave != "" })
	var rows [][]string
	row := func(batch, node, wave, domain, evictions, remark string) {
		cells := []string{batch, node}
		if waves {
			cells = append(cells, wave)
		}
		if len(p.Nodes[0].Domains) > 0 {
			cells = append(cells, domain)
		}
		rows = append(rows, append(cells, evictions, remark))
	}
	row("BATCH", "NODE", "WAVE", "DOMAIN", "EVICTIONS", "NOTE")
	for _, n := range p.Nodes[:min(planRows, len(p.Nodes))] {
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
	if more := len(p.Nodes) - planRows; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more; -o json lists them all", more))
	}
	return lines
}

var planHeadings = map[forecast.Effect]string{
	forecast.Blocks: "Would block", forecast.Defers: "Would be left out", forecast.Warns: "Warnings", forecast.Waits: "Would wait for",
}

func planFindings(p query.Plan) (lines []string) {
	for _, findings := range groupBy(p.Findings, func(f query.PlanFinding) forecast.Effect { return f.Effect }) {
		lines = slices.Concat(lines, []string{"", planHeadings[findings[0].Effect] + ":"}, findingLines(findings))
	}
	switch next := p.NextChange; {
	case next != nil:
		nodes := wording.If(next.BlockedNodes > 0, fmt.Sprintf(" on %d of %s", next.BlockedNodes, wording.Count(p.Selected, "node")))
		return slices.Concat(lines, []string{"", "Would block the next change:"}, findingLines(next.Findings),
			[]string{"", "No node is outdated, but the next change would be blocked" + nodes + "."})
	case !p.Blocked:
		return append(lines, "", "Nothing would block.")
	}
	return lines
}

// findingLines lists findings of one effect. Those with the same fix come together, and the first of them has it.
func findingLines(findings []query.PlanFinding) (lines []string) {
	for _, alike := range groupBy(findings, func(f query.PlanFinding) string { return string(f.Reason) + layout.WithoutCommands(f.Fix) }) {
		for i, f := range alike {
			// An operator may have a budget for each node.
			if i == planWaitsAlike && f.Effect == forecast.Waits && f.Fix != "" {
				lines = append(lines, fmt.Sprintf("- and %d more like these; -o json lists them all", len(alike)-i))
				break
			}
			pods := wording.If(len(f.Pods) > 1, ", "+wording.Count(len(f.Pods), "pod"))
			lines = append(lines, "- "+string(f.Reason)+pods+wording.Prefixed(" on ", wording.Names(f.Nodes)))
			lines = append(lines, "  "+f.Message+wording.If(i > 0 && f.Fix != "", " The advice above applies."))
			if i == 0 && f.Fix != "" {
				lines = append(lines, "  "+f.Fix)
			}
		}
	}
	return lines
}
