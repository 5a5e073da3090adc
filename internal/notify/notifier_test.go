package notify

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestEachEventGetsOneMessageThatEndsWithACommand(t *testing.T) {
	h := newHarness(t)
	chat, oncall := h.serve("chat"), h.serve("oncall")
	h.start()
	r := notifying("chat", "chat")
	r.Spec.Notify = append(r.Spec.Notify, event.Notify{Credentials: "oncall", Events: []event.NotifyEvent{event.NotifyHalted}})
	want := func(number int, headline, cause, command string) {
		t.Helper()
		assert.Equal(t, "Rollout `gpu-driver` in cluster `prod`: "+headline+"\n```\n"+cause+"\nSee: "+command+"\n```", chat.wait(number))
	}
	statusSays := func() string {
		described, err := query.Rollout(h.View(), driver)
		require.NoError(t, err)
		return described.Message
	}

	h.record(r, h.Run(""), querytest.Node("n1"), querytest.Node("n2"), moved("n1", "", event.Pending, event.Queued.Reason()),
		moved("n2", "", event.Pending, event.Queued.Reason()), moved("n3", "", event.Deferred, event.Cordoned.Reason()), moved("n4", "", event.Current, event.NoReason))
	want(1, "Started", "Run 1 started, to target 6f7d9c (driver:v2). It has 2 nodes to upgrade: n1 and n2.", "rollbook status gpu-driver")

	h.record(moved("n1", event.Verifying, event.Releasing, event.Verified.Reason()), moved("n1", event.Releasing, event.Current, event.NoReason), awaiting("canary"))
	want(2, "AwaitingApproval", "Wave canary is done, and its approval is Manual. To go on: rollbook promote gpu-driver", "rollbook status gpu-driver")

	h.record(failed("n2"), moved("n2", "", event.Failed, querytest.CrashLoop), status(event.Halted, event.MaxFailed))
	why, err := query.Node(h.View(), "n2", func(_, _ string) []query.Change { return nil })
	require.NoError(t, err)
	want(3, "NodeFailed on `n2`", why.Rollouts[0].Message, "rollbook why n2")
	want(4, "Halted", statusSays(), "rollbook status gpu-driver")
	assert.Contains(t, chat.wait(4), "rollbook retry gpu-driver n2")

	h.record(invalid("no such zone"))
	want(5, "Stalled", statusSays(), "rollbook status gpu-driver")

	h.record(moved("n2", event.Failed, event.Releasing, event.Verified.Reason()), h.Run(event.RunComplete), status(event.Complete, event.UpToDate))
	want(6, "Complete", "Run 1 to target 6f7d9c (driver:v2) ended after 4s: Complete. It upgraded 2 nodes: n1 and n2. It left out 1 node: n3 (Cordoned).",
		"rollbook replay gpu-driver --run 1")
	h.shutDown()
	assert.Len(t, chat.events(), 6)
	assert.Equal(t, []string{"Halted"}, oncall.events())
}

func TestAStallBeginsWithItsRootCauseAndIsNotRepeatedWhenOnlyThatChanges(t *testing.T) {
	h := newHarness(t)
	chat := h.serve("chat")
	h.start()
	blockedBy := func(pod string) *event.Progress {
		return moved("n1", "", event.Pending, event.NoController.About(event.Ref{Namespace: "shop", Name: pod}))
	}
	h.record(notifying("chat"), querytest.Node("n1"), blockedBy("debug"), status(event.Stalled, event.NodesBlocked))
	assert.Contains(t, chat.wait(1), "```\nOn n1, pod shop/debug has no controller")
	h.record(blockedBy("another"), status(event.Stalled, event.NodesBlocked))
	h.shutDown()
	assert.Equal(t, []string{"Stalled"}, chat.events())
}

func TestWhatIsNoNewsGetsNoMessage(t *testing.T) {
	h := newHarness(t)
	chat := h.serve("chat")
	h.start()
	h.record(notifying("chat"), status(event.Complete, event.UpToDate))
	h.record(h.Run(event.RunSuperseded), moved("n1", "", event.Failed, querytest.CrashLoop), moved("n2", event.Pending, event.Failed, event.Adopted.Reason()))
	h.record(awaiting("canary"), status(event.Progressing, event.InProgress), awaiting("canary"))
	h.record(invalid("one"), invalid("another"))
	h.shutDown()
	h.start()
	h.record(status(event.Progressing, event.NotSynced), invalid("a third"))
	h.shutDown()
	assert.Equal(t, []string{"AwaitingApproval", "Stalled"}, chat.events())

	h.start()
	h.record(status(event.Stalled, event.NoDaemonSet), status(event.Progressing, event.InProgress), status(event.Stalled, event.NoDaemonSet), awaiting("rest"))
	h.shutDown()
	assert.Equal(t, []string{"Stalled", "Stalled", "AwaitingApproval"}, chat.events()[2:], "another cause, a stall that returns and another wave are news")
}

func TestANodeThatJoinsAsFailedGetsOneMessage(t *testing.T) {
	h := newHarness(t)
	chat := h.serve("chat")
	h.start()
	joined := moved("n1", "", event.Failed, querytest.CrashLoop)
	joined.Since = h.View().Time + 1000
	h.record(notifying("chat"), joined, joined)
	h.record(joined)
	h.shutDown()
	assert.Equal(t, []string{"NodeFailed"}, chat.events())
}

func TestAnEntryGetsNothingFromBeforeItExisted(t *testing.T) {
	h := newHarness(t)
	first, second := h.serve("first"), h.serve("second")
	h.record(notifying(), h.Run(""), failed("n1"))
	h.start()
	h.record(moved("n2", event.Verifying, event.Current, event.NoReason), status(event.Halted, event.MaxFailed))
	h.shutDown()
	h.start()
	h.record(notifying("first"), status(event.Halted, event.MaxFailed))
	h.record(failed("n3"))
	h.record(notifying("first", "second"), status(event.Halted, event.MaxFailed))
	h.record(notifying("second"), moved("n4", event.Verifying, event.Current, event.NoReason), h.Run(event.RunComplete))
	h.shutDown()
	assert.Equal(t, []string{"NodeFailed"}, first.events())
	assert.Equal(t, []string{"Complete"}, second.events())
	assert.Contains(t, second.wait(1), "It upgraded at least ")
}

func TestACursorThatDoesNotFitBringsNoOldNews(t *testing.T) {
	const rest = `"rollouts": {}, "outboxes": {}}`
	for name, content := range map[string]string{
		"absent":            "",
		"garbled":           "{",
		"with a null":       `{"journal": "ID", "sequence": 1, "rollouts": {}, "outboxes": {"chat": {"queue": [null]}}}`,
		"another journal's": `{"journal": "another", "sequence": 1, ` + rest,
		"past the end":      `{"journal": "ID", "sequence": 1000, ` + rest,
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			chat := h.serve("chat")
			h.record(notifying("chat"), h.Run(""), invalid("old"))
			if content != "" {
				require.NoError(t, os.WriteFile(filepath.Join(h.Dir, cursorFile), []byte(strings.Replace(content, "ID", h.Journal.Info().ID, 1)), 0o600))
			}
			h.start()
			h.record(invalid("still"), failed("n1"))
			h.shutDown()
			assert.Equal(t, []string{"NodeFailed"}, chat.events())
		})
	}
}

func TestDecisionsJustBeforeACrashAreToldEvenIfTheRolloutIsGone(t *testing.T) {
	h := newHarness(t)
	chat := h.serve("chat")
	h.start()
	h.shutDown()
	r := notifying("chat")
	h.record(r, failed("n1"), status(event.Halted, event.MaxFailed))
	h.record(&event.Gone{Ref: r.Ref, Kind: event.Rollouts}, &event.RolloutLeft{Rollout: driver})
	h.start()
	h.shutDown()
	assert.Equal(t, []string{"NodeFailed", "Halted"}, chat.events())
	assert.Empty(t, h.notifier.cursor.Rollouts)
}

func TestMessagesWaitInOrderForAWebhookAndOthersDoNot(t *testing.T) {
	for answer, logged := range map[int]string{503: "HTTP 503", 429: "HTTP 429", 404: "HTTP 404", 307: "redirects are not followed"} {
		t.Run(logged, func(t *testing.T) {
			h := newHarness(t)
			down, up := h.serve("down"), h.serve("up")
			down.status.Store(int32(answer))
			h.start()
			h.record(notifying("down", "up"), h.Run(""), failed("n1"), status(event.Halted, event.MaxFailed))
			up.wait(3)
			h.waitFailures()
			h.shutDown()
			assert.Equal(t, 1, strings.Count(h.logged(), logged), h.logged())

			h.elapsed.Add(int64(10 * time.Minute))
			down.status.Store(http.StatusOK)
			h.start()
			h.shutDown()
			assert.Equal(t, []string{"Started", "NodeFailed", "Halted"}, down.events())
			assert.Equal(t, down.events(), up.events())
			assert.Contains(t, down.wait(1), "Started, at 2026-01-31 22:00:01 UTC\n")
			saved, err := os.ReadFile(filepath.Join(h.Dir, cursorFile))
			require.NoError(t, err)
			assert.NotContains(t, string(saved), secret)
		})
	}
}

func TestAWebhookThatHangsDelaysNeitherOthersNorAShutdown(t *testing.T) {
	h := newHarness(t)
	up := h.serve("up")
	asked, release := make(chan struct{}), make(chan struct{})
	hung := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		close(asked)
		<-release
	}))
	defer hung.Close()
	defer close(release)
	h.mount("hung", hung.URL)
	h.start()
	h.record(notifying("hung", "up"), h.Run(""))
	<-asked
	h.record(failed("n1"))
	up.wait(2)
	h.stop(0)
	h.stop = nil
	assert.Zero(t, h.notifier.failures.Load(), "the request was still open")

	repaired := h.serve("hung")
	h.start()
	h.shutDown()
	assert.Equal(t, []string{"Started", "NodeFailed"}, repaired.events())
}

func TestAMessageThatIsRefusedForAnHourMakesWay(t *testing.T) {
	h := newHarness(t)
	chat := h.serve("chat")
	chat.status.Store(http.StatusTooManyRequests)
	h.start()
	h.record(notifying("chat"), h.Run(""), failed("n1"))
	h.waitFailures()
	h.elapsed.Add(int64(giveUpAfter))
	h.waitFailures()
	assert.Zero(t, h.notifier.dropped.Load(), "429 is no refusal")

	chat.status.Store(http.StatusForbidden)
	h.waitFailures()
	h.waitFailures()
	h.elapsed.Add(int64(giveUpAfter))
	h.eventually(func() bool { return h.notifier.dropped.Load() == 1 })
	chat.status.Store(http.StatusOK)
	assert.Contains(t, chat.wait(1), "\n1 earlier message could not be delivered.\n")
	h.record(invalid(""))
	assert.NotContains(t, chat.wait(2), "earlier")
	assert.Equal(t, []string{"NodeFailed", "Stalled"}, chat.events())
}

func TestFiveHundredFailuresAreFolded(t *testing.T) {
	h := newHarness(t)
	chat := h.serve("chat")
	h.start()
	batch := []event.Body{notifying("chat")}
	for i := range 500 {
		batch = append(batch, failed(fmt.Sprint("n", i)))
	}
	h.record(batch...)
	h.shutDown()
	assert.Len(t, chat.events(), 5)

	h.elapsed.Add(int64(firstGap))
	h.start()
	assert.Contains(t, chat.wait(6), "NodeFailed on `n499`\n494 similar messages were not sent, about `n5, n6, n7, n8, n9 and 489 more`.\n")
	h.shutDown()
	assert.Len(t, chat.events(), 6)
}

func TestWithoutNotifyTheJournalIsNotRead(t *testing.T) {
	h := newHarness(t)
	h.start()
	h.shutDown()
	path := filepath.Join(h.Dir, cursorFile)
	before, err := os.ReadFile(path)
	require.NoError(t, err)

	h.start()
	h.record(notifying(), h.Run(""), moved("n1", event.Verifying, event.Current, event.NoReason))
	h.shutDown()
	assert.Equal(t, h.View().Sequence, h.notifier.cursor.Sequence)
	assert.Empty(t, h.notifier.cursor.Rollouts[driver].Upgraded, "only reading the events shows this")
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, before, after)
}
