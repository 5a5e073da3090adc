package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/journal"
)

// measureJournal works on a copy, since sealing changes a journal.
func (b *bench) measureJournal(ctx context.Context, recorded string) (err error) {
	dir := filepath.Join(b.dir, "sealed")
	if err := os.CopyFS(dir, os.DirFS(recorded)); err != nil {
		return fmt.Errorf("copy the journal %s: %w", recorded, err)
	}
	j, err := journal.Open(dir, journal.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	records, err := recordsOf(j, 0)
	if err != nil {
		return err
	}
	if err := b.measureReplay(ctx, j, len(records)); err != nil {
		return err
	}
	if err := j.Rotate(j.Info().Last, nil); err != nil {
		return err
	}
	segments, err := filepath.Glob(filepath.Join(dir, "*.segment"))
	if err != nil {
		return err
	}
	var size int64
	// The newest segment has only the empty snapshot.
	for _, path := range segments[:len(segments)-1] {
		file, err := os.Stat(path)
		if err != nil {
			return err
		}
		size += file.Size()
	}
	b.add(fmt.Sprintf("Sealed journal of %s events: size an event", number(float64(len(records)))), []float64{float64(size) / float64(len(records))}, "bytes", atMost(100))
	return b.measureAppends(records)
}

func recordsOf(j *journal.Journal, from uint64) (records [][]byte, err error) {
	err = j.Scan(from, func(r journal.Record) error {
		records = append(records, bytes.Clone(r.Data))
		return nil
	})
	if err == nil && len(records) == 0 {
		err = errors.New("the journal holds no events to measure; name one of a rollout")
	}
	return records, err
}

func (b *bench) replayRates(j *journal.Journal) ([]float64, error) {
	newest := 0
	if err := j.Restore(0, func(journal.Record) error { newest++; return nil }); err != nil {
		return nil, err
	}
	return b.rates("replay", newest, func() error {
		_, err := history.Restore(j, 0)
		return err
	})
}

func (b *bench) measureReplay(ctx context.Context, j *journal.Journal, all int) error {
	replays, err := b.replayRates(j)
	if err != nil {
		return err
	}
	b.add("Replay", replays, "events/s", target{})
	audits, err := b.rates("audit", all, func() error { return passesAudit(ctx, j) })
	if err != nil {
		return err
	}
	b.add("`audit`", audits, "events/s", target{})
	b.add("`audit`: time against replay's", inverses(ratios(audits, replays)), "×", atMost(3))
	return b.timeImpact(ctx, "", j, replays)
}

func auditFolder(ctx context.Context, dir string) error {
	j, err := journal.OpenReadOnly(dir)
	if err != nil {
		return err
	}
	return errors.Join(passesAudit(ctx, j), j.Close())
}

func passesAudit(ctx context.Context, j *journal.Journal) error {
	report, err := audit.Journal(ctx, j, audit.Scope{})
	if err == nil && !report.Passed {
		return fmt.Errorf("the audit found a violation: %+v", report.Findings[:min(3, len(report.Findings))])
	}
	return err
}

// rates returns events a second for each repeat. pass handles the given number of events,
// and a repeat calls it until it has handled as many as the flag -events says.
func (b *bench) rates(name string, events int, pass func() error) (rates []float64, err error) {
	if b.profile != "" {
		file, err := os.Create(filepath.Join(b.profile, name+".cpu"))
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		if err := pprof.StartCPUProfile(file); err != nil {
			return nil, err
		}
		defer pprof.StopCPUProfile()
	}
	passes := (b.events + events - 1) / max(events, 1)
	cpu := ownCPU()
	for range b.repeats {
		runtime.GC()
		began := time.Now()
		for range passes {
			if err := pass(); err != nil {
				return nil, err
			}
		}
		rates = append(rates, float64(passes*events)/time.Since(began).Seconds())
	}
	b.logf("%s: %s of CPU time an event", name, (ownCPU()-cpu)/time.Duration(max(b.repeats*passes*events, 1)))
	return rates, nil
}

func ownCPU() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // Fails only for a wrong first argument.
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
