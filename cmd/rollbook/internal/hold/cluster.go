package hold

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/live"
	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/slim"
)

const requestTimeout = 15 * time.Second

// Cluster holds and releases nodes with the caller's own rights.
type Cluster struct {
	client *apiserver.Client
	warn   func(string)

	controller *live.Controller
	// health is what the user has last been told of the controller.
	health live.Health
}

// New sends no request. warn is called with things that the user should know although the command goes on.
func New(config *rest.Config, warn func(string)) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst = 50, 100
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	client, err := apiserver.NewClient(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	return &Cluster{client: client, warn: warn, controller: live.NewController(client.CoordinationV1())}, nil
}

// checkController warns once for each outage of the controller.
func (c *Cluster) checkController(ctx context.Context) {
	was := c.health
	if c.health = c.controller.Check(ctx); c.health.Outage != "" && was.Outage == "" {
		c.warn(c.health.Outage)
	}
}

// Warning says that the controller was not running when last checked, or that this cannot be ruled out.
func (c *Cluster) Warning() string { return cmp.Or(c.health.Outage, c.health.Unknown) }

// Node is where one node stands.
type Node struct {
	Name string `json:"name"`
	// Rollout is the maintenance rollout that deals with the node, if there is one.
	Rollout string `json:"rollout,omitempty"`
	// Changed is false if the annotation was already as asked.
	Changed bool `json:"changed"`
	// Done is set after a hold if the node is safe to power off, and after a release if no hold is left on it.
	Done    bool   `json:"done"`
	Message string `json:"message"`

	// was is the node as the command left it.
	was *event.Node
}

// read returns the nodes, with nil for one that does not exist, and then the rollouts.
func (c *Cluster) read(ctx context.Context, names []string) ([]*event.Node, rollouts, error) {
	nodes := make([]*event.Node, len(names))
	for i, name := range names {
		switch node, err := c.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{}); {
		case err == nil:
			nodes[i] = slim.Node(node)
		case !apierrors.IsNotFound(err):
			return nil, rollouts{}, c.explain("read node "+name, err)
		}
	}
	all, err := c.rollouts(ctx)
	return nodes, all, err
}

// readExisting is read, with an error if a node does not exist.
func (c *Cluster) readExisting(ctx context.Context, names []string) ([]*event.Node, rollouts, error) {
	nodes, all, err := c.read(ctx, names)
	var unknown []string
	for i, n := range nodes {
		if n == nil {
			unknown = append(unknown, names[i])
		}
	}
	if len(unknown) > 0 {
		err = fmt.Errorf("there is no node %s, so nothing was changed; try: kubectl get nodes", wording.Names(unknown))
	}
	return nodes, all, err
}

func (c *Cluster) explain(action string, err error) error {
	switch _, answered := errors.AsType[*apierrors.StatusError](err); {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("cannot %s: %w; you need get and patch on nodes, and list on noderollouts", action, err)
	case answered && !apierrors.IsUnauthorized(err):
		return fmt.Errorf("cannot %s: %w", action, err)
	}
	return apiserver.Explain(c.client.Config.Host, err)
}

// annotateAll sets the annotation on the nodes, or removes it if reason is nil.
func (c *Cluster) annotateAll(ctx context.Context, nodes []*event.Node, reason *string) error {
	// Every patch is tried as a dry run first, so that one that is refused does not leave a rack half done.
	for _, n := range nodes {
		if err := c.annotate(ctx, n, reason, []string{metav1.DryRunAll}); err != nil {
			return fmt.Errorf("%w; nothing was changed", err)
		}
	}
	for i, n := range nodes {
		if err := c.annotate(ctx, n, reason, nil); err != nil {
			return fmt.Errorf("%w; %d of %d nodes were changed, and it is safe to run this again", err, i, len(nodes))
		}
	}
	return nil
}

// annotate updates n from the answer, unless it is a dry run.
func (c *Cluster) annotate(ctx context.Context, n *event.Node, reason *string, dryRun []string) error {
	var patch struct {
		Metadata struct {
			// The UID makes the patch fail on a node that was replaced after it was checked.
			UID         event.UID          `json:"uid"`
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.UID, patch.Metadata.Annotations = n.UID, map[string]*string{v1alpha1.Hold: reason}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: "rollbook-hold", DryRun: dryRun}
	patched, err := c.client.CoreV1().Nodes().Patch(ctx, n.Name, types.MergePatchType, body, options)
	switch {
	case err != nil:
		return c.explain("annotate node "+n.Name, err)
	case metav1.HasAnnotation(patched.ObjectMeta, v1alpha1.Hold) != (reason != nil):
		return fmt.Errorf("an admission webhook or policy undoes the change to the annotation %s of node %s, and needs to exempt it (see: kubectl get mutatingwebhookconfigurations)", v1alpha1.Hold, n.Name)
	case dryRun == nil:
		*n = *slim.Node(patched)
	}
	return nil
}
