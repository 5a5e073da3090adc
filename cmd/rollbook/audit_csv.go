package main

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/printable"
)

var upgradeColumns = []string{
	"rollout", "run", "node", "from", "to", "from_images", "to_images", "started", "changed", "ended", "seconds", "outcome", "failure",
	"evictions", "asked_by", "approved_by", "mode", "max_parallel", "max_unavailable", "max_failed", "wave", "topology", "windows", "gates", "sequence",
	"released_for", "asked_reason", "approved_reason",
}

func printUpgrades(w io.Writer, upgrades []*audit.Upgrade) error {
	rows := [][]string{upgradeColumns}
	for _, u := range upgrades {
		// These values are recorded at the start of the upgrade, which the journal may not have.
		atStart := func(n int) string {
			if u.Started == 0 {
				return ""
			}
			return strconv.Itoa(n)
		}
		seconds := ""
		if u.Started != 0 && u.Ended != 0 {
			seconds = strconv.FormatFloat(u.Ended.UTC().Sub(u.Started.UTC()).Seconds(), 'f', 1, 64)
		}
		limits := u.Limits
		row := []string{
			u.Rollout, strconv.Itoa(u.Run), u.Node, u.From, u.To, strings.Join(u.FromImages, " "), strings.Join(u.ToImages, " "),
			auditTime(u.Started), auditTime(u.Changed), auditTime(u.Ended), seconds, string(u.Outcome), string(u.Failure),
			strconv.Itoa(u.Evictions), u.AskedBy, u.ApprovedBy,
			string(limits.Mode), atStart(limits.MaxParallel), atStart(limits.MaxUnavailable), atStart(limits.MaxFailed),
			limits.Wave, strings.Join(limits.Topology, ", "), atStart(limits.Windows), strings.Join(limits.Gates, " "), atStart(int(u.Sequence)),
			string(u.ReleasedFor), u.AskedReason, u.ApprovedReason,
		}
		for i := range row {
			row[i] = escapeFormula(row[i])
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// formulaStart matches the start of a formula. It also matches after a
// semicolon, because some spreadsheets split cells there.
var formulaStart = regexp.MustCompile(`(^|;)([ "]*[=+\-@＝＋－＠])`)

// escapeFormula keeps a spreadsheet from running text as a formula.
func escapeFormula(cell string) string {
	return formulaStart.ReplaceAllString(printable.Text(cell), "$1'$2")
}
