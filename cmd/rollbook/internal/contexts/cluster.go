package contexts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// Reason says why an answer has no rollouts.
type Reason string

// With the first two the cluster has answered. With the others, it is not known what it has.
const (
	NoRollouts    Reason = "NoRollouts"
	NotInstalled  Reason = "NotInstalled"
	BadContext    Reason = "BadContext"
	NoCredentials Reason = "NoCredentials"
	Unauthorized  Reason = "Unauthorized"
	Forbidden     Reason = "Forbidden"
	Unreachable   Reason = "Unreachable"
	TimedOut      Reason = "TimedOut"
)

// Answer is one cluster's rollouts, or why there are none.
type Answer struct {
	Context  string    `json:"context"`
	Rollouts []Rollout `json:"rollouts"`
	Reason   Reason    `json:"reason,omitempty"`
	Message  string    `json:"message,omitempty"`
}

// Failed reports whether the cluster could not be read.
func (a Answer) Failed() bool {
	return a.Reason != "" && a.Reason != NoRollouts && a.Reason != NotInstalled
}

// Cluster is one context of a kubeconfig.
type Cluster struct {
	context string
	// unusable is set if no request can be sent.
	unusable error
	rollouts dynamic.ResourceInterface
	plugin   *plugin
	// pending gets the answer to the request that is under way, if there is one.
	pending chan Answer
}

// Open prepares a context for [Ask], and sends nothing. A context that cannot be used says so when it is asked.
// Do not call it concurrently with any other use of os.Stderr.
func Open(kubeconfig clientcmdapi.Config, name string, overrides *clientcmd.ConfigOverrides) *Cluster {
	c := &Cluster{context: name}
	c.unusable = c.open(kubeconfig, overrides)
	return c
}

func (c *Cluster) open(kubeconfig clientcmdapi.Config, overrides *clientcmd.ConfigOverrides) error {
	if kubeconfig.Contexts[c.context] == nil {
		return errors.New("the kubeconfig has no such name" + wording.Prefixed("; the nearest is ", nearest(c.context, kubeconfig)))
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(kubeconfig, c.context, overrides, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("the kubeconfig has no server for it")
	} else if err != nil {
		return err
	}
	connect := func() error {
		client, err := apiserver.NewClient(config)
		if err == nil {
			c.rollouts = client.Rollouts
		}
		return err
	}
	if config.ExecProvider == nil {
		return connect()
	}
	c.plugin, err = detachPlugin(config.ExecProvider, connect)
	return err
}

// Ask asks all the clusters at once, and returns their answers in the same order. It waits no longer than timeout.
func Ask(ctx context.Context, clusters []*Cluster, timeout time.Duration) []Answer {
	answers := make([]Answer, len(clusters))
	var asking sync.WaitGroup
	for i, c := range clusters {
		asking.Go(func() { answers[i] = c.ask(ctx, timeout) })
	}
	asking.Wait()
	return answers
}

func (c *Cluster) ask(ctx context.Context, timeout time.Duration) (answer Answer) {
	if c.unusable != nil {
		return c.without(BadContext, "Cannot use the context: "+wording.Quote(c.unusable.Error())+". See: kubectl config get-contexts")
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// client-go cannot interrupt a credential plugin. One that hangs is left behind, and no other is started until it ends.
	// An answer that is there already is to a request that had timed out.
	if c.pending == nil || len(c.pending) > 0 {
		c.pending = make(chan Answer, 1)
		go func(pending chan<- Answer) { pending <- c.list(ctx) }(c.pending)
	}
	select {
	case answer = <-c.pending:
		c.pending = nil
	case <-ctx.Done():
		answer.Reason = TimedOut
	}
	printed := wording.Prefixed(": ", wording.Quote(c.plugin.output()))
	switch answer.Reason {
	case TimedOut:
		return c.without(TimedOut, fmt.Sprintf("No answer within %s%s. To wait longer, raise --request-timeout.", timeout,
			wording.Prefixed("; the credential plugin printed", printed)))
	case NoCredentials:
		answer.Message += printed + ". To log in, or to see why it fails: " + wording.InContext("kubectl get noderollouts", c.context)
	}
	return answer
}

func (c *Cluster) list(ctx context.Context) Answer {
	rollouts, err := List(ctx, c.rollouts)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// The request's URL is long, and the same for every failure.
		err = failed.Err
	}
	switch {
	case err == nil && len(rollouts) == 0:
		return c.without(NoRollouts, "The cluster has no rollouts.")
	case err == nil:
		return Answer{Context: c.context, Rollouts: rollouts}
	case ctx.Err() != nil:
		return Answer{Reason: TimedOut}
	case apierrors.IsNotFound(err):
		return c.without(NotInstalled, "The cluster has no NodeRollout CRD.")
	case apierrors.IsUnauthorized(err):
		return c.without(Unauthorized, "The cluster does not accept the credentials. Renew those in the kubeconfig.")
	case apierrors.IsForbidden(err):
		return c.without(Forbidden, "You may not list NodeRollouts there. Ask for the role rollbook-viewer.")
	}
	// client-go has no type for a plugin's failure.
	if cause, ok := strings.CutPrefix(err.Error(), "getting credentials: "); ok {
		// The other lines are general help, which kubectl shows.
		cause, _, _ = strings.Cut(cause, "\n")
		return c.without(NoCredentials, "The credential plugin gave no credentials ("+wording.Quote(strings.TrimPrefix(cause, "exec: "))+")")
	}
	return c.without(Unreachable, "Cannot read the cluster: "+wording.Quote(err.Error())+". Check that its API server is up, and that you can reach it.")
}

func (c *Cluster) without(reason Reason, message string) Answer {
	return Answer{Context: c.context, Rollouts: []Rollout{}, Reason: reason, Message: message}
}

// nearest returns the context that was most likely meant. It compares what follows the last slash, which in an ARN is the cluster's name.
func nearest(typed string, kubeconfig clientcmdapi.Config) string {
	byBase := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(kubeconfig.Contexts)) {
		byBase[path.Base(name)] = name
	}
	return byBase[wording.Nearest(typed, slices.Sorted(maps.Keys(byBase)))]
}
