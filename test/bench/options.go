package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// row is a group of figures that are measured together.
type row string

const (
	rowPlain   row = "plain"
	rowBudgets row = "budgets"
	rowGPU     row = "gpu"
	rowIdle    row = "idle"
	rowScale   row = "scale"
	rowJournal row = "journal"
	rowCeiling row = "ceiling"
	rowPaced   row = "paced"
	rowPools   row = "pools"
	rowStalled row = "stalled"
	rowSummary row = "summary"

	rowChurn        row = "churn"
	rowCeilingChurn row = "ceiling-churn"
)

var allRows = []row{rowPlain, rowIdle, rowBudgets, rowScale, rowJournal, rowGPU, rowCeiling, rowPaced, rowPools, rowStalled, rowSummary, rowChurn, rowCeilingChurn}

type options struct {
	rows                 []row
	repeats, peerRepeats int

	nodes, parallel, scaleNodes, scaleParallel int
	idle                                       time.Duration

	gpuJobs          int
	pull, modelStart time.Duration

	journal string
	events  int

	ceilingNodes, ceilingPods, window, readers int
	readerPause                                time.Duration
	segment                                    int64

	churn                time.Duration
	churnRate, churnPods int

	stalledReaders, memoryCap int

	profile, keep string
}

func (o options) wants(rows ...row) bool {
	return slices.ContainsFunc(rows, func(r row) bool { return slices.Contains(o.rows, r) })
}

func parseOptions(args []string, usage io.Writer) (options, error) {
	o := options{rows: allRows}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(usage)
	flags.Func("rows", fmt.Sprintf("a comma-separated `list` from %v (default: all)", allRows), func(list string) error {
		o.rows = nil
		for name := range strings.SplitSeq(list, ",") {
			if !slices.Contains(allRows, row(name)) {
				return fmt.Errorf("%q is not one of %v", name, allRows)
			}
			o.rows = append(o.rows, row(name))
		}
		return nil
	})
	flags.IntVar(&o.repeats, "repeats", 3, "repeats of everything but the peer's runs, the scale run, the summary and the churn rows")
	flags.IntVar(&o.peerRepeats, "peer-repeats", 1, "repeats of the peer's runs; 0 leaves the peer out")
	flags.IntVar(&o.nodes, "nodes", 100, "nodes in the lab")
	flags.IntVar(&o.parallel, "parallel", 10, "nodes at a time")
	flags.IntVar(&o.scaleNodes, "scale-nodes", 1000, "nodes in the scale run")
	flags.IntVar(&o.scaleParallel, "scale-parallel", 0, "nodes at a time in the scale run (default: the same share of the fleet as -parallel)")
	flags.DurationVar(&o.idle, "idle", 10*time.Second, "how long the idle controller is watched")
	flags.IntVar(&o.gpuJobs, "gpu-jobs", 6, "training jobs in the GPU fleet, each of four nodes")
	flags.DurationVar(&o.pull, "pull", 10*time.Second, "how long each node of the GPU fleet takes to pull the driver")
	flags.DurationVar(&o.modelStart, "model-start", 3*time.Second, "how long an inference pod takes to start")
	flags.StringVar(&o.journal, "journal", "", "measure the journal in this `folder` (default: that of the last lab run)")
	flags.IntVar(&o.events, "events", 200_000, "events to append, and at least to replay, in each repeat")
	flags.IntVar(&o.ceilingNodes, "ceiling-nodes", 5000, "nodes at the ceiling")
	flags.IntVar(&o.ceilingPods, "ceiling-pods", 150_000, "pods at the ceiling")
	flags.IntVar(&o.window, "window", 160, "nodes upgraded at the ceiling for each p99; a node gives four samples")
	flags.IntVar(&o.readers, "readers", 200, "readers at the ceiling")
	flags.DurationVar(&o.readerPause, "reader-pause", time.Second, "each reader's pause between requests")
	flags.IntVar(&o.stalledReaders, "stalled-readers", 1000, "readers that are slow or stalled")
	flags.IntVar(&o.memoryCap, "memory-cap", 1024, "`MiB` that rollbook may use beside them, which needs root; 0 sets no cap")
	flags.Int64Var(&o.segment, "segment", 8<<20, "`bytes` of records that a restart replays after the snapshot")
	flags.DurationVar(&o.churn, "churn", 30*time.Minute, "how long pods come and go")
	flags.IntVar(&o.churnRate, "churn-rate", 100, "pods created, and pods deleted, each second")
	flags.IntVar(&o.churnPods, "churn-pods", 2000, "pods that come and go in the lab at a time")
	flags.StringVar(&o.profile, "profile", "", "write CPU and heap profiles into this `folder`; it slows what is measured")
	flags.StringVar(&o.keep, "keep", "", "keep the journals and logs in a new folder within this `folder`")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	err := o.check(flags.Args())
	if err != nil {
		_, _ = fmt.Fprintln(usage, "bench:", err)
	}
	return o, err
}

func (o options) check(rest []string) error {
	switch {
	case len(rest) > 0:
		return fmt.Errorf("%q is no flag; to pick rows, try: -rows %s", rest[0], rowPlain)
	case min(o.repeats, o.nodes, o.parallel, o.gpuJobs, o.events, o.window, o.readers, o.stalledReaders, o.churnRate, o.churnPods) < 1 || min(o.peerRepeats, o.scaleParallel, o.memoryCap) < 0 || o.segment < 1:
		return errors.New("counts and sizes must be 1 or more; -peer-repeats and -memory-cap may be 0")
	case o.churn < time.Second:
		return errors.New("-churn must be 1s or more")
	case o.wants(rowBudgets) && o.parallel >= o.nodes:
		return errors.New("with budgets, evicted pods need a node to go to; make -parallel less than -nodes")
	case o.wants(rowScale) && o.scaleNodes <= o.nodes:
		return errors.New("the scale run grows the fleet; make -scale-nodes more than -nodes")
	case o.wants(rowJournal) && o.journal == "" && !o.wants(rowPlain, rowBudgets, rowIdle, rowScale):
		return errors.New("the journal row needs a journal; add the row scale, or name one with -journal")
	case o.wants(rowCeiling, rowPaced, rowPools, rowCeilingChurn, rowStalled, rowSummary) && o.ceilingPods < 2*o.ceilingNodes:
		return errors.New("each node needs a driver and a pod to evict; make -ceiling-pods twice -ceiling-nodes or more")
	case o.wants(rowCeiling, rowPaced, rowPools, rowStalled) && o.ceilingNodes < o.windowNodes():
		return fmt.Errorf("the ceiling's rollout would end before it is measured; make -ceiling-nodes %d or more, or -window less", o.windowNodes())
	}
	return nil
}

// windowNodes is the most nodes that the ceiling's measurements can upgrade. Each can overshoot by -parallel nodes.
func (o options) windowNodes() int { return (2*o.repeats + 1) * (o.window + o.parallel) }
