package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/lab"
)

const webhookSecret = "s3cret"

// chatWebhook is a loopback server that takes chat messages while its status is 200.
type chatWebhook struct {
	c      *cluster
	status atomic.Int32

	mu       sync.Mutex
	accepted []string
}

// serveChat starts a webhook, and writes its address to a folder of this name in credentials.
func (c *cluster) serveChat(credentials, name string, status int32) *chatWebhook {
	w := &chatWebhook{c: c}
	w.status.Store(status)
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		assert.Equal(c.t, "/"+webhookSecret, r.URL.Path, "a redirect was followed")
		var body struct{ Text string }
		status := int(w.status.Load())
		if json.NewDecoder(r.Body).Decode(&body) == nil && status == http.StatusOK {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.accepted = append(w.accepted, body.Text)
		}
		reply.Header().Set("Location", "/moved/"+webhookSecret)
		http.Error(reply, r.URL.Path, status)
	}))
	c.t.Cleanup(server.Close)
	c.must(os.Mkdir(filepath.Join(credentials, name), 0o700))
	c.must(os.WriteFile(filepath.Join(credentials, name, "url"), []byte(server.URL+"/"+webhookSecret+"\n"), 0o600))
	return w
}

// waitMessages waits until a message has the text, and returns all of them.
func (w *chatWebhook) waitMessages(text string) (all []string) {
	w.c.t.Helper()
	w.c.eventually(func(context.Context) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if all = slices.Clone(w.accepted); !strings.Contains(strings.Join(all, "\n"), text) {
			return fmt.Errorf("no message has %q: %q", text, all)
		}
		return nil
	})
	return all
}

// waitChatSent waits until this process has recorded as many messages as sent, so that SIGKILL repeats none of them.
func (c *cluster) waitChatSent(count int) {
	c.t.Helper()
	c.eventually(func(ctx context.Context) error {
		scraped, err := c.rollbook.probe(ctx, "/metrics")
		assert.NotContains(c.t, scraped, webhookSecret)
		if err == nil && !strings.Contains(scraped, fmt.Sprintf("\nrollbook_notify_sent_messages_total %d\n", count)) {
			return fmt.Errorf("the metrics do not count %d messages", count)
		}
		return err
	})
}

func headlinesOf(messages []string) (all []string) {
	for _, text := range messages {
		all = append(all, text[strings.Index(text, "`: ")+len("`: "):strings.Index(text, "\n")])
	}
	return all
}

func TestChatMessagesOutlastAnOutageAKillAndTheRollout(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	credentials := t.TempDir()
	up, down := c.serveChat(credentials, "up", http.StatusOK), c.serveChat(credentials, "down", http.StatusTemporaryRedirect)
	c.rollbook.flags = []string{"--credentials", credentials, "--cluster-name", "prod-eu"}
	release := c.blockDrain("node-02")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout(manualCanary + ", notify: [{credentials: down}, {credentials: up, events: [Started, Halted, NodeFailed, AwaitingApproval, Complete]}]")
	up.waitMessages("To go on: rollbook promote driver")
	r.control("promote")
	r.waitNode("node-02", "Draining", "")

	c.must(c.SetPodState(c.ctx, gpu, c.driverPod("node-01").Name, lab.PodState{Restarts: 5, Waiting: "CrashLoopBackOff: <!channel> @here ```"}))
	r.waitPhase("Halted", "MaxFailed")
	c.waitChatSent(4)
	c.waitLogged(c.rollbook.Process, "HTTP 307 Temporary Redirect, and redirects are not followed")
	assert.NotContains(t, c.rollbook.Log(), webhookSecret)
	c.rollbook.restart()
	c.barrier()

	release()
	c.makeDriverReady("node-01", "driver:v2")
	r.waitComplete()
	messages := up.waitMessages("`: Complete")
	t.Log(strings.Join(messages, "\n\n"))
	require.Equal(t, []string{"Started", "AwaitingApproval", "NodeFailed on `node-01`", "Halted", "Complete"}, headlinesOf(messages))
	assert.Contains(t, messages[2], "&lt;!channel&gt; @\u200bhere \u02cb\u02cb\u02cb")
	assert.Contains(t, messages[4], "It upgraded 2 nodes: node-01 and node-02.")
	for _, text := range messages {
		assert.True(t, strings.HasPrefix(text, "Rollout `driver` in cluster `prod-eu`: "), text)
		assert.NotContains(t, text, "<")
		_, command, _ := strings.Cut(strings.TrimSuffix(text, "\n```"), "\nSee: rollbook ")
		c.mustRun(append(strings.Fields(command), "--server", c.rollbook.server)...)
	}

	r.remove()
	r.waitRemoved()
	assert.NotContains(t, c.rollbook.Log(), webhookSecret)
	c.rollbook.Kill()
	down.status.Store(http.StatusOK)
	c.rollbook.start()
	late := down.waitMessages("`: Complete")
	require.Len(t, late, 4)
	for i, text := range late {
		assert.True(t, strings.HasSuffix(text, messages[i+1][strings.Index(messages[i+1], "\n"):]), text)
	}
	assert.NotContains(t, c.mustRun("events", "--server", c.rollbook.server, "-o", "json").Stdout, webhookSecret)
}

func TestAStallIsToldOnceAndNotToALaterEntry(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	credentials := t.TempDir()
	first, later := c.serveChat(credentials, "first", http.StatusOK), c.serveChat(credentials, "later", http.StatusOK)
	c.rollbook.flags = []string{"--credentials", credentials}
	c.rollbook.start()
	r := c.applyDriverRollout("notify: [{credentials: first}, {credentials: absent}]")
	r.waitPhase("Stalled", "MissingReference")
	c.waitChatSent(1)
	assert.Contains(t, first.waitMessages("no file url is mounted")[0], "in cluster `"+c.verifyJournal("--server", c.rollbook.server).Cluster+"`")
	c.rollbook.restart()
	c.barrier()
	r.waitPhase("Stalled", "MissingReference")

	// A rollout with nothing to do is Complete, which is no news.
	c.applyDriverRollout("notify: [{credentials: first}]")
	r.waitPhase("Complete", "UpToDate")
	const unknownSet = "{daemonSets: [{namespace: gpu, names: [unknown]}], notify: "
	c.applyRollout(driver, unknownSet+"[{credentials: first}]}")
	first.waitMessages("matches no DaemonSet")
	c.applyRollout(driver, unknownSet+"[{credentials: first}, {credentials: later}]}")
	c.eventually(func(ctx context.Context) error {
		object, err := r.object(ctx)
		if err == nil && object.Status.ObservedGeneration != object.Generation {
			return fmt.Errorf("generation %d has not been seen", object.Generation)
		}
		return err
	})

	c.setDriverImage("driver:v2")
	c.applyDriverRollout("notify: [{credentials: first}, {credentials: later}]")
	assert.Equal(t, []string{"Stalled", "Stalled", "Complete"}, headlinesOf(first.waitMessages("`: Complete")))
	assert.Equal(t, []string{"Complete"}, headlinesOf(later.waitMessages("`: Complete")))
}
