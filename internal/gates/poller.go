package gates

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/objects"
	"github.com/rollbook/rollbook/internal/outbound"
	"github.com/rollbook/rollbook/internal/running"
	"github.com/rollbook/rollbook/internal/slim"
)

const (
	// The pause between two rounds doubles from firstPause to longestPause.
	firstPause   = time.Second
	longestPause = 5 * time.Second
	// timeout limits each gate's request, including reading the response.
	timeout = outbound.Timeout
)

// Options connect a Poller to the engine.
type Options struct {
	// Credentials is the directory that has a subdirectory for each name in a gate's credentials field.
	Credentials string
	// Report receives each round's answers, and the command's result if all gates pass. It may block.
	Report func([]event.Input)
}

// Poller runs CheckGates commands from New until Stop.
type Poller struct {
	rollouts dynamic.ResourceInterface
	pods     coreclient.PodsGetter
	objects  objects.Client
	client   httpClient
	report   func([]event.Input)
	commands running.Set
}

// New returns a poller with no commands.
func New(config *rest.Config, o Options) (*Poller, error) {
	untyped, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	reader, err := objects.NewClient(config)
	if err != nil {
		return nil, err
	}
	return &Poller{
		rollouts: untyped.Resource(v1alpha1.Resource), pods: core, objects: reader, report: o.Report,
		client: httpClient{outbound.Client{Credentials: o.Credentials, UserAgent: config.UserAgent}},
	}, nil
}

// Sync starts the commands that are new, and cancels those that are not in open. It does not block.
func (p *Poller) Sync(open iter.Seq[*event.Command]) { p.commands.Sync(open, p.poll) }

// Stop cancels all commands, and returns once nothing more can be reported.
func (p *Poller) Stop() { p.commands.Stop() }

func (p *Poller) poll(wanted context.Context, c *event.Command) {
	streaks := make([]streak, len(c.Gates))
	for i, gate := range c.Gates {
		streaks[i].needed = gate.For
	}
	for backoff := firstPause; ; backoff = min(2*backoff, longestPause) {
		began := time.Now()
		answers := p.round(wanted, c)
		// If the command was withdrawn, the requests failed because of that and not because of the gate.
		if wanted.Err() != nil {
			return
		}
		for i := range streaks {
			answers[i] = streaks[i].add(answers[i], began, time.Now())
		}
		report, passed := roundReport(c, answers)
		for i := range report {
			report[i].Began = event.TimeOf(began)
		}
		if len(report) > 0 {
			p.report(report)
		}
		if passed {
			return
		}
		pause := backoff
		for i := range streaks {
			pause = streaks[i].limitPause(pause, began, time.Now())
		}
		select {
		case <-time.After(pause):
		case <-wanted.Done():
			return
		}
	}
}

// answer is one gate's result in one round. The zero value means that the gate was not queried.
type answer struct {
	passes  bool
	message string
}

func pass(message string) answer { return answer{true, message} }
func fail(message string) answer { return answer{false, message} }

// roundReport turns a round's answers, which are in the order of c.Gates, into inputs for the engine.
func roundReport(c *event.Command, answers []answer) (report []event.Input, passed bool) {
	passed = true
	for i, a := range answers {
		passed = passed && a.passes
		if gate := c.Gates[i]; a.message != "" {
			report = append(report, event.Input{Body: &event.GateAnswer{
				Rollout: c.Object, Gate: gate.Name, Hash: gate.Hash, Passes: a.passes, Answer: slim.Text(a.message),
			}})
		}
	}
	if passed {
		report = append(report, event.Input{Body: &event.Result{CommandRef: c.Ref(), Outcome: event.Done}})
	}
	return report, passed
}

// round queries all gates concurrently. It skips a gate that was edited after the command was
// issued, because the planner will issue a new command for it.
func (p *Poller) round(ctx context.Context, c *event.Command) []answer {
	answers := make([]answer, len(c.Gates))
	live, err := p.liveGates(ctx, c.Object)
	if err != nil {
		return slices.Repeat([]answer{fail(err.Error())}, len(c.Gates))
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var asking sync.WaitGroup
	for i, wanted := range c.Gates {
		if at := slices.IndexFunc(live, func(g v1alpha1.Gate) bool { return slim.GateHash(g) == wanted.Hash }); at >= 0 {
			asking.Go(func() { answers[i] = p.ask(ctx, live[at]) })
		}
	}
	asking.Wait()
	return answers
}

// liveGates reads the gates from the API server, because the journal does not contain their URLs.
// The text of its error is safe to use as a gate's answer.
func (p *Poller) liveGates(ctx context.Context, rollout event.Ref) ([]v1alpha1.Gate, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	object, err := p.rollouts.Get(ctx, rollout.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsForbidden(err):
		return nil, errors.New("rollbook needs get on noderollouts to ask it")
	case err != nil:
		return nil, errors.New("it was not asked, because rollbook could not read the rollout from the API server: " + describeAPIError(ctx, err))
	case event.UID(object.GetUID()) != rollout.UID:
		return nil, nil
	}
	var r v1alpha1.NodeRollout
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &r); err != nil {
		return nil, errors.New("it was not asked, because the rollout cannot be decoded: " + err.Error())
	}
	return r.Spec.Gates, nil
}

// describeAPIError is outbound.DescribeError for a request to the API server. It leaves out the server's own message, which can
// contain addresses and request IDs.
func describeAPIError(ctx context.Context, err error) string {
	if refusal, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return outbound.Reply{Status: int(refusal.ErrStatus.Code)}.Message()
	}
	return outbound.DescribeError(ctx, err)
}

func (p *Poller) ask(ctx context.Context, g v1alpha1.Gate) answer {
	switch {
	case g.Prometheus != nil:
		return p.client.askPrometheus(ctx, *g.Prometheus)
	case g.HTTP != nil:
		return p.client.askHTTP(ctx, *g.HTTP)
	case g.Pods != nil:
		return askPods(ctx, p.pods, *g.Pods)
	case g.Objects != nil:
		return askObjects(ctx, p.objects, *g.Objects)
	}
	return fail("it has none of prometheus, http, pods and objects")
}
