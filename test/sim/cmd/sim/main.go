package main

import (
	"bufio"
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/rollbook/rollbook/test/sim"
)

const (
	traceLines    = 60
	progressEvery = 10_000
)

func main() {
	var sweep sim.Sweep
	seed := flag.Uint64("seed", 0, "run only this seed, and print its whole trace")
	coverage := flag.Bool("coverage", false, "print how many seeds reached each fault, action and reason")
	flag.Uint64Var(&sweep.Seeds, "seeds", 1000, "how many seeds to run")
	flag.Uint64Var(&sweep.From, "from", 1, "the first seed")
	flag.IntVar(&sweep.Workers, "workers", runtime.GOMAXPROCS(0), "how many seeds to run at a time")
	flag.IntVar(&sweep.MaxFailures, "failures", 20, "stop after this many failures; 0 never stops")
	flag.DurationVar(&sweep.Timeout, "timeout", sim.DefaultTimeout, "how long one seed may take; raise it for a run at low priority")
	flag.BoolVar(&sweep.Options.Thorough, "thorough", false, "run the expensive checks after every batch")
	flag.BoolVar(&sweep.Options.Audit, "audit", false, "also audit each seed's journal")
	flag.BoolVar(&sweep.Options.Explanations, "digests", false,
		"print each seed with the digests of its journal and of its explanations; with -seed, add the explanations to the trace")
	flag.Parse()
	if flag.NArg() > 0 || sweep.From == 0 {
		fmt.Fprintln(os.Stderr, "sim takes only flags, and seeds begin at 1")
		flag.Usage()
		os.Exit(2)
	}
	// A seed keeps little and discards much, so by default the collector would run all the time.
	debug.SetGCPercent(1600)

	if *seed != 0 && !trace(*seed, sweep.Options) || *seed == 0 && !run(sweep, *coverage) {
		os.Exit(1)
	}
}

func trace(seed uint64, o sim.Options) (passed bool) {
	out := bufio.NewWriter(os.Stdout)
	o.Trace = out
	result := sim.Run(seed, o)
	if err := out.Flush(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return false
	}
	if result.Violation != nil {
		fmt.Printf("seed %d: %v\n", seed, result.Violation)
		return false
	}
	fmt.Printf("seed %d: %d events, journal %x, no violation\n", seed, result.Events, result.Digest)
	return true
}

func run(sweep sim.Sweep, coverage bool) (passed bool) {
	began := time.Now()
	done := 0
	// With -digests, the standard output has only digests, so that two runs can be compared with diff.
	report := os.Stdout
	if sweep.Options.Explanations {
		report = os.Stderr
	}
	digests := digestPrinter{next: sweep.From, waiting: map[uint64]sim.Result{}}
	sweep.Each = func(r sim.Result) {
		if sweep.Options.Explanations {
			digests.add(r)
		}
		if r.Violation != nil {
			_, _ = fmt.Fprintf(report, "seed %d: %v\n", r.Seed, r.Violation)
		}
		if done++; done%progressEvery == 0 {
			fmt.Fprintf(os.Stderr, "%d of %d seeds\n", done, sweep.Seeds)
		}
	}
	summary := sweep.Run()
	if coverage {
		for _, feature := range slices.Sorted(maps.Keys(summary.Coverage)) {
			_, _ = fmt.Fprintf(report, "%8d  %s\n", summary.Coverage[feature], feature)
		}
	}
	if len(summary.Failures) > 0 {
		_, _ = fmt.Fprint(report, "\n", sim.Report(summary.Failures[0], sweep.Options, traceLines))
	}
	_, _ = fmt.Fprintf(report, "%d seeds from %d, %d events, %d violations, %v\n",
		summary.Seeds, sweep.From, summary.Events, len(summary.Failures), time.Since(began).Round(100*time.Millisecond))
	return len(summary.Failures) == 0
}

// digestPrinter prints digests in the order of the seeds, although the workers finish them in any order.
type digestPrinter struct {
	next    uint64
	waiting map[uint64]sim.Result
}

func (p *digestPrinter) add(r sim.Result) {
	p.waiting[r.Seed] = r
	for r, ok := p.waiting[p.next]; ok; r, ok = p.waiting[p.next] {
		fmt.Printf("%d %016x %016x\n", r.Seed, r.Digest, r.ExplanationDigest)
		delete(p.waiting, p.next)
		p.next++
	}
}
