package main

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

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

// table aligns rows of cells as kubectl does.
func table(rows [][]string) []string { return align(rows, "", 3) }

// subtable aligns rows of cells that are indented under a heading.
func subtable(rows [][]string) []string { return align(rows, "  ", 2) }

func align(rows [][]string, indent string, gap int) (lines []string) {
	var text strings.Builder
	// Writing to a strings.Builder cannot fail.
	columns := tabwriter.NewWriter(&text, 0, 0, gap, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			_, _ = fmt.Fprint(columns, printable.Text(cell), "\t")
		}
		_, _ = fmt.Fprintln(columns)
	}
	_ = columns.Flush()
	for line := range strings.Lines(text.String()) {
		lines = append(lines, strings.TrimRight(indent+line, " \n"))
	}
	return lines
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
