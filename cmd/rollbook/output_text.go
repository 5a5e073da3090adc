package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/layout"
	"github.com/rollbook/rollbook/internal/printable"
)

// printText prints lines, and escapes any control characters in them.
func printText(w io.Writer, lines []string) error {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(printable.Text(line) + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// fit wraps the lines of a report, so that they fit a terminal. Output that is read a line at a time, such
// as events or the result of a control, is printed without it.
func fit(lines []string) (fitted []string) {
	for _, line := range lines {
		fitted = append(fitted, layout.Wrap(printable.Text(line), layout.Columns)...)
	}
	return fitted
}

// table aligns rows of cells as kubectl does. A row that is too wide takes several lines.
func table(rows [][]string) []string { return slices.Concat(tableRows(rows)...) }

// tableRows is like table, but keeps each row's lines apart, so that others can go between them.
func tableRows(rows [][]string) [][]string { return align(rows, 0, 3) }

// subtable aligns rows of cells that are indented under a heading.
func subtable(rows [][]string) []string { return slices.Concat(align(rows, 2, 2)...) }

func align(rows [][]string, indent, gap int) [][]string {
	escaped := make([][]string, len(rows))
	for i, row := range rows {
		for _, cell := range row {
			escaped[i] = append(escaped[i], printable.Text(cell))
		}
	}
	return layout.Table(escaped, indent, gap)
}

// groupBy collects the items that have the same key. The groups are in the order of their first items.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		at, known := index[key(item)]
		if !known {
			at, groups = len(groups), append(groups, nil)
			index[key(item)] = at
		}
		groups[at] = append(groups[at], item)
	}
	return groups
}

// formatTime formats a time so that --at accepts it.
func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// formatTimeMillis includes milliseconds, to tell apart the changes within one second.
func formatTimeMillis(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// formatSeconds formats a duration in its two largest units.
func formatSeconds(seconds float64) string {
	whole := int(math.Round(seconds))
	two := func(large int, largeUnit string, small int, smallUnit string) string {
		if small == 0 {
			return strconv.Itoa(large) + largeUnit
		}
		return strconv.Itoa(large) + largeUnit + strconv.Itoa(small) + smallUnit
	}
	switch {
	case seconds <= 0:
		return "0s"
	case seconds < 1:
		return fmt.Sprintf("%.0fms", seconds*1000)
	case seconds < 10:
		return fmt.Sprintf("%.2gs", seconds)
	case whole < 60:
		return fmt.Sprintf("%ds", whole)
	case whole < 3600:
		return two(whole/60, "m", whole%60, "s")
	case whole < 48*3600:
		return two(whole/3600, "h", whole/60%60, "m")
	}
	return two(whole/86400, "d", whole/3600%24, "h")
}

func age(since, now time.Time) string {
	if since.IsZero() {
		return "-"
	}
	return duration.HumanDuration(max(now.Sub(since), 0))
}
