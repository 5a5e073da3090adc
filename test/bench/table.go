package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// figure is one line of the table.
type figure struct {
	measure string
	samples []float64
	unit    string
	target  target
}

// target is a limit on a median. A figure that is only there for comparison has the zero target.
type target struct {
	words string
	limit float64
	met   func(median float64) bool
}

func atMost(limit float64) target {
	return target{"at most", limit, func(m float64) bool { return m <= limit }}
}

func atLeast(limit float64) target {
	return target{"at least", limit, func(m float64) bool { return m >= limit }}
}

func under(limit float64) target {
	return target{"under", limit, func(m float64) bool { return m < limit }}
}

// table collects the figures, and prints progress.
type table struct {
	progress io.Writer
	began    time.Time
	figures  []figure
}

func newTable(progress io.Writer) *table { return &table{progress: progress, began: time.Now()} }

func (t *table) logf(format string, args ...any) {
	_, _ = fmt.Fprintf(t.progress, "%6s  %s\n", time.Since(t.began).Round(time.Second), fmt.Sprintf(format, args...))
}

// add leaves out a figure with no samples, such as one about a peer that was not run.
func (t *table) add(measure string, samples []float64, unit string, goal target) {
	if len(samples) > 0 {
		t.figures = append(t.figures, figure{measure, samples, unit, goal})
		t.logf("%s", t.figures[len(t.figures)-1])
	}
}

func (t *table) markdown() string {
	if len(t.figures) == 0 {
		return ""
	}
	text := "| Measure | Median | Least to most | Runs | Target | Result |\n|---|---|---|---|---|---|\n"
	for _, f := range t.figures {
		text += f.String() + "\n"
	}
	return text
}

func (f figure) String() string {
	var spread, goal, result string
	if len(f.samples) > 1 {
		spread = number(slices.Min(f.samples)) + " to " + number(slices.Max(f.samples))
	}
	if f.target.met != nil {
		goal, result = strings.TrimSpace(f.target.words+" "+number(f.target.limit)+" "+f.unit), "**missed**"
		if f.target.met(median(f.samples)) {
			result = "met"
		}
	}
	value := strings.TrimSpace(number(median(f.samples)) + " " + f.unit)
	return "| " + strings.Join([]string{f.measure, value, spread, strconv.Itoa(len(f.samples)), goal, result}, " | ") + " |"
}

// number writes three significant digits, or a whole number with its thousands marked.
func number(x float64) string {
	if math.Abs(x) < 100 || math.IsNaN(x) || math.IsInf(x, 0) {
		return strconv.FormatFloat(x, 'g', 3, 64)
	}
	text := strconv.FormatFloat(x, 'f', 0, 64)
	for at := len(text) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// p99 is by nearest rank, in milliseconds.
func p99(samples []time.Duration) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return milliseconds(sorted[(99*len(sorted)+99)/100-1])
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func each[T any](items []T, value func(T) float64) (values []float64) {
	for _, item := range items {
		values = append(values, value(item))
	}
	return values
}

// ratios divides each sample by the median of the others, if there are any.
func ratios(samples, others []float64) []float64 {
	if len(others) == 0 {
		return nil
	}
	return each(samples, func(x float64) float64 { return x / median(others) })
}

func inverses(samples []float64) []float64 {
	return each(samples, func(x float64) float64 { return 1 / x })
}
