package main

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/host"
	"github.com/rollbook/rollbook/test/lab"
)

// Memory is sampled churnSamples times in a run. A reader asks its questions once in samplesPerRead samples.
const churnSamples, samplesPerRead = 360, 6

// churnSample is what rollbook uses at one moment, in MiB, and how far the load has got.
type churnSample struct {
	at                 time.Time
	resident, heapGoal float64
	cpu                time.Duration
	pods               int64
	journal            *client.Journal
	// segments has the size of each file by its name. The newest is not sealed.
	segments map[string]int64
	newest   string
}

// churnCluster is a cluster whose rollout has nothing to do, and whose pods come and go.
type churnCluster struct {
	row                     row
	title, kubeconfig, node string
	// load runs until ctx ends. It counts the pods that it deletes to make room for a new one.
	load func(ctx context.Context, replaced *atomic.Int64) error
	// readsPast adds status --at to the reader's questions.
	readsPast bool
}

// churnRun is a controller in such a cluster.
type churnRun struct {
	churnCluster
	*controller
	replaced        atomic.Int64
	folder, metrics string
}

func (b *bench) measureChurn(ctx context.Context, cluster churnCluster) error {
	ops, err := lab.FreeAddress()
	if err != nil {
		return err
	}
	r := &churnRun{churnCluster: cluster, folder: filepath.Join(b.dir, string(cluster.row)), metrics: "http://" + ops + "/metrics"}
	// In a very short run, retention must not drop the events that the reader is about to ask for.
	retained := max(b.churn/3, time.Minute)
	r.controller, err = b.startController(ctx, string(r.row), r.folder, r.kubeconfig, "--ops-listen", ops, "--retain-age", retained.String())
	if err != nil {
		return err
	}
	defer r.kill()
	if err := r.untilRollout(ctx, func(r client.Rollout) bool { return r.Phase == "Complete" }); err != nil {
		return err
	}
	samples, err := b.sampleChurn(ctx, r)
	if err != nil {
		return err
	}
	b.addChurn(r.title, samples)
	return r.stop(ctx)
}

// pace waits until it is time for step i of a load that takes rate steps a second.
func pace(ctx context.Context, began time.Time, i, rate int) error {
	return pause(ctx, time.Until(began.Add(time.Duration(i)*time.Second/time.Duration(rate))))
}

// sampleChurn runs the load. The time starts once the cluster has all its pods.
func (b *bench) sampleChurn(ctx context.Context, r *churnRun) (samples []churnSample, err error) {
	finished := errors.New("the time is up")
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return r.load(ctx, &r.replaced) })
	both.Go(func() error {
		for r.replaced.Load() == 0 {
			if err := pause(ctx, b.churn/churnSamples); err != nil {
				return err
			}
		}
		for i, began := 0, time.Now(); i <= churnSamples; i++ {
			if err := pause(ctx, time.Until(began.Add(b.churn*time.Duration(i)/churnSamples))); err != nil {
				return err
			}
			s, err := r.sample(ctx)
			if err == nil && i%samplesPerRead == 0 {
				b.logf("%d pods, %.1f MiB resident, a heap goal of %.1f MiB, events %d to %d", s.pods, s.resident, s.heapGoal, s.journal.First, s.journal.Last)
				err = r.read(ctx, s.journal)
			}
			if err != nil {
				return err
			}
			samples = append(samples, s)
		}
		return finished
	})
	if err := both.Wait(); !errors.Is(err, finished) {
		return nil, err
	}
	return samples, nil
}

func (r *churnRun) sample(ctx context.Context) (s churnSample, err error) {
	s.at, s.pods = time.Now(), r.replaced.Load()
	used, err := r.usage()
	if err != nil {
		return s, err
	}
	s.resident, s.cpu = used.resident, used.cpu
	if s.journal, err = r.api.Journal(ctx); err != nil {
		return s, err
	}
	paths, err := filepath.Glob(filepath.Join(r.folder, "*.segment"))
	if err != nil {
		return s, err
	}
	s.segments = map[string]int64{}
	for _, path := range paths {
		// Retention may have deleted it meanwhile.
		if file, err := os.Stat(path); err == nil {
			s.segments[file.Name()], s.newest = file.Size(), file.Name()
		}
	}
	s.heapGoal, err = r.heapGoal(ctx)
	return s, err
}

// heapGoal is the size at which Go next collects. It follows the live heap, and unlike the heap's size has no garbage in it.
func (r *churnRun) heapGoal(ctx context.Context) (float64, error) {
	var text strings.Builder
	if err := host.Download(ctx, r.metrics, &text, 1<<20); err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(text.String(), "\ngo_memstats_next_gc_bytes ")
	value, _, _ := strings.Cut(rest, "\n")
	bytes, err := strconv.ParseFloat(value, 64)
	return bytes / (1 << 20), err
}

// read asks what status, why, history and events do, so that whatever they cache is in use.
func (r *churnRun) read(ctx context.Context, j *client.Journal) error {
	_, status := r.api.Rollouts(ctx)
	_, why := r.api.Node(ctx, r.node)
	_, history := r.api.Runs(ctx, driverName)
	_, events := r.api.Events(ctx, client.EventQuery{Node: r.node, Since: "1m"})
	var past error
	if r.readsPast {
		_, past = r.api.At(strconv.FormatUint(j.Last, 10)).Rollouts(ctx)
	}
	return errors.Join(status, why, history, events, past)
}

func (b *bench) addChurn(title string, samples []churnSample) {
	first, last := samples[0], samples[len(samples)-1]
	pods, seconds := float64(last.pods-first.pods), last.at.Sub(first.at).Seconds()
	b.add(title+"pods replaced", []float64{pods}, "", target{})
	b.add(title+"pods replaced a second", []float64{pods / seconds}, "", atLeast(0.99*float64(b.churnRate)))
	b.add(title+"CPU time a pod", []float64{milliseconds(last.cpu-first.cpu) / pods}, "ms", target{})
	// The first sixth is left out, because the caches fill in it.
	sixth := len(samples) / 6
	for _, m := range []struct {
		name  string
		value func(churnSample) float64
	}{
		{"resident memory", func(s churnSample) float64 { return s.resident }},
		{"heap goal", func(s churnSample) float64 { return s.heapGoal }},
	} {
		early, late := each(samples[sixth:2*sixth], m.value), each(samples[len(samples)-sixth:], m.value)
		b.add(title+m.name+" in the second sixth", early, "MiB", target{})
		b.add(title+m.name+" in the last sixth", late, "MiB", target{})
		b.add(title+m.name+", late against early", []float64{median(late) / median(early)}, "×", atMost(1.1))
	}
	// A pod is seen Pending, Ready, terminating and gone. Fewer events mean that rollbook has fallen behind.
	b.add(title+"events a pod", []float64{float64(last.journal.Last-first.journal.Last) / pods}, "", atLeast(3.95))
	b.add(title+"sealed journal a pod", sealedBytesPerPod(samples), "bytes", target{})
	b.add(title+"events that retention dropped", []float64{float64(last.journal.First - 1)}, "", atLeast(1))
}

// sealedBytesPerPod has a value for each segment that was begun and sealed within the samples. It includes the segment's snapshot.
func sealedBytesPerPod(samples []churnSample) (values []float64) {
	sizes := map[string]int64{}
	for _, s := range samples {
		maps.Copy(sizes, s.segments)
	}
	starts := slices.CompactFunc(slices.Clone(samples), func(a, b churnSample) bool { return a.newest == b.newest })
	// The first was begun before the samples. The last but one may not have been sealed when they ended.
	for i := 1; i+2 < len(starts); i++ {
		values = append(values, float64(sizes[starts[i].newest])/float64(starts[i+1].pods-starts[i].pods))
	}
	return values
}
