package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/rollbook/rollbook/test/lab"
)

func main() {
	o, err := parseOptions(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	} else if err != nil {
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	t := newTable(os.Stderr)
	err = run(ctx, o, t)
	stop()
	if _, writeErr := io.WriteString(os.Stdout, t.markdown()); err != nil || writeErr != nil {
		fmt.Fprintln(os.Stderr, "bench:", errors.Join(err, writeErr))
		os.Exit(1)
	}
}

// bench is one run of the benchmark.
type bench struct {
	options
	*table
	// root is the checkout, and dir has this run's binaries, journals and logs.
	root, dir string
	// rollbook and peer are the paths of the binaries.
	rollbook, peer string
}

// run measures the rows. If one fails, the others are still measured.
func run(ctx context.Context, o options, t *table) (err error) {
	b := &bench{options: o, table: t}
	if b.root, err = lab.RepoRoot(); err != nil {
		return err
	}
	for _, folder := range []*string{&b.keep, &b.profile} {
		if *folder == "" {
			continue
		}
		if *folder, err = filepath.Abs(*folder); err != nil {
			return err
		}
		if err := os.MkdirAll(*folder, 0o750); err != nil {
			return err
		}
	}
	if b.dir, err = os.MkdirTemp(b.keep, "rollbook-bench-"); err != nil {
		return err
	}
	if b.keep == "" {
		defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	}
	b.logf("working in %s", b.dir)
	if err := b.build(ctx); err != nil {
		return err
	}
	var errs []error
	recorded := b.journal
	if b.wants(rowPlain, rowBudgets, rowIdle, rowScale) {
		last, err := b.measureInLab(ctx)
		if errs = append(errs, err); recorded == "" {
			recorded = last
		}
	}
	if b.wants(rowJournal) && recorded != "" && ctx.Err() == nil {
		errs = append(errs, b.measureJournal(ctx, recorded))
	}
	if b.wants(rowGPU) && ctx.Err() == nil {
		errs = append(errs, b.measureGPUFleet(ctx))
	}
	for _, r := range []row{rowCeiling, rowPaced, rowPools} {
		if b.wants(r) && ctx.Err() == nil {
			errs = append(errs, b.measureCeiling(ctx, r))
		}
	}
	if b.wants(rowStalled) && ctx.Err() == nil {
		errs = append(errs, b.measureStalled(ctx))
	}
	if b.wants(rowSummary) && ctx.Err() == nil {
		errs = append(errs, b.measureSummary(ctx))
	}
	if b.wants(rowChurn) && ctx.Err() == nil {
		errs = append(errs, b.measureLabChurn(ctx))
	}
	if b.wants(rowCeilingChurn) && ctx.Err() == nil {
		errs = append(errs, b.measureCeilingChurn(ctx))
	}
	return errors.Join(errs...)
}
