package wording

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the files under testdata")

func matchesFile(t *testing.T, path, got string) {
	t.Helper()
	if *rewrite {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(want), got, "if this is meant, run the test with -rewrite and read the difference")
}

// declaredCodes gets the codes from the source, so that a new Code is tested without being added to a list.
func declaredCodes(t *testing.T) (codes []event.Code) {
	file, err := parser.ParseFile(token.NewFileSet(), "../../event/reason.go", nil, 0)
	require.NoError(t, err)
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && fmt.Sprint(spec.Type) == "Code" {
			value, err := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
			require.NoError(t, err)
			codes = append(codes, event.Code(value))
		}
	}
	require.NotEmpty(t, codes)
	return codes
}

func TestEveryCodeHasOneWordingAndARowInTheDocs(t *testing.T) {
	docs, err := os.ReadFile("../../../docs/reasons.md")
	require.NoError(t, err)
	for _, code := range declaredCodes(t) {
		worded := 0
		for _, word := range adviceFuncs() {
			if word(Situation{Reason: event.Reason{Code: code}}).cause != "" {
				worded++
			}
		}
		assert.Equal(t, 1, worded, "wordings of %s", code)
		assert.True(t, strings.Contains(string(docs), "\n| `"+string(code)+"` |"), "docs/reasons.md has no row for %s", code)
	}
}

// example fills in a reason as the comment on its Code says.
func example(code event.Code) Situation {
	s := Situation{
		Reason:  event.Reason{Code: code, Object: event.Ref{Namespace: "shop", Name: "web-1"}, Count: 3},
		Rollout: "gpu-driver", Node: "n2", Pods: []event.Ref{{Namespace: "shop", Name: "web-1"}, {Namespace: "shop", Name: "web-2"}},
	}
	switch code {
	case event.DisruptionBudget:
		s.Via = "web"
	case event.MultipleBudgets:
		s.Via = "all, web"
	case event.DrainTimeout:
		s.Cause, s.Via = event.DisruptionBudget, "web"
	case event.NoSuccessor:
		s.Via = "dedicated=ml:NoSchedule"
	case event.AnotherRollout, event.Conflict:
		s.Via, s.Object = "nic-driver", querytest.DaemonSet
	case event.Refused:
		s.Via, s.Detail = string(event.Evict), "admission webhook denied the request"
	case event.AwaitingPod, event.SuccessorRefused, event.RollingUpdate, event.TargetUnknown:
		s.Object, s.Detail = querytest.DaemonSet, "exceeded quota"
	case event.PodNotReady, event.ValidatorPending:
		s.Detail = "ImagePullBackOff"
	case event.CrashLoop:
		s.Reason, s.Phase = querytest.CrashLoop, event.Failed
	case event.ReadyTimeout:
		s.Cause, s.Detail, s.Phase = event.PodNotReady, "ImagePullBackOff", event.Failed
	case event.Adopted:
		s.Cause, s.Phase = event.CrashLoop, event.Failed
	case event.Abandoned:
		s.Cause = event.CrashLoop
	case event.MaxParallel, event.MaxUnavailable, event.InProgress, event.Repairing, event.RolloutDeleted:
		s.Node, s.Nodes = "", []string{"n1", "n2", "n3"}
	case event.MaxFailed, event.NodesFailed:
		s.Node, s.Nodes, s.Count = "", []string{"n6"}, 0
	case event.NodesBlocked:
		s.Node, s.Nodes = "", []string{"n4"}
	case event.Quorum, event.NvidiaController:
		s.Object, s.Via = event.Ref{Name: "n1"}, "gpu"
	case event.LaterWave, event.Soaking, event.AwaitingApproval, event.WaveEmpty:
		s.Via, s.Nodes = "canary", []string{"n1"}
	case event.WaveFailed:
		s.Via, s.Node, s.Nodes = "canary", "", []string{"n6"}
	case event.SoakFailed:
		s.Cause, s.Phase = event.PodNotReady, event.Failed
	case event.TopologyLimit, event.AnotherDomain:
		s.Via, s.Detail, s.Count, s.Nodes = "topology.kubernetes.io/zone", "a", 1, []string{"n1"}
	case event.OutsideWindow:
		s.Until = 1_800_000_000_000
	case event.GateClosed:
		s.Via, s.Detail = "freeze", "it answered HTTP 503"
	case event.AwaitingControlPlane:
		s.Via, s.Object = "servers", event.Ref{Name: "n1"}
	case event.SharingDrain:
		s.Via = "nic-driver"
	case event.VolumeInUse:
		s.Via = "kubernetes.io/csi/driver.longhorn.io^pvc-81f2"
	case event.MovingSelf:
		s.Object = event.Ref{Namespace: "rollbook", Name: "rollbook-0"}
	case event.PodFailed:
		s.Detail = "OutOfcpu: Pod was rejected: Node didn't have enough resource: cpu"
	case event.ImagePullFailed:
		s.Detail, s.Phase = "container driver: ErrImagePull: not found", event.Failed
	case event.DevicesMissing:
		s.Via = "nvidia.com/gpu"
	case event.AheadOfServer:
		s.Via, s.Detail = "v1.35.1", "v1.34.3"
	case event.NotSynced:
		s.Via = string(event.ResourceClaims)
	case event.PatchAltered:
		s.Object, s.Via, s.Detail = event.Ref{Name: "n1"}, "claim", "cordon state-label"
	case event.ClaimLost:
		s.Object = event.Ref{Name: "n1"}
	case event.WriteReverted:
		s.Object, s.Via = event.Ref{Name: "n1"}, string(event.MarkClaim)
	case event.BeforeHook, event.BeforeHookFailed, event.BeforeHookTimeout, event.AfterHook, event.AfterHookTimeout, event.AfterHookRemoved:
		s.Object, s.Via, s.Detail = event.Ref{Namespace: "rollbook", Name: "rollbook-81f2"}, "noout", "container ceph: exit code 1"
	case event.BeforeHookFailing:
		s.Cause, s.Object, s.Via, s.Detail = event.BeforeHookFailed, event.Ref{Name: "n1"}, "balancer", "it answered HTTP 500"
	case event.MissingReference:
		s.Detail = "spec.notify[0].credentials: no file url is mounted in /credentials/chat"
	case event.KuredLock:
		s.Object, s.Via = event.Ref{Namespace: "kube-system", Name: "kured"}, "n1"
	case event.WhileClaimedClash:
		s.Object, s.Detail = querytest.DaemonSet, "nvidia.com/gpu.deploy.driver"
	case event.InvalidSpec:
		s.Detail = "spec.nodeSelector: a key is too long"
	case event.NoDaemonSet:
		s.Count = 0
	case event.MissingPermission:
		s.Via, s.Detail = "pods", "get,delete"
	}
	return s
}

func TestMessages(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	fixture.Append(querytest.Progress("gpu-driver", "n6", event.Failed, querytest.CrashLoop))
	var all strings.Builder
	for _, code := range declaredCodes(t) {
		s := example(code)
		if code != event.UpToDate {
			s.State = fixture.View()
		}
		fmt.Fprintf(&all, "%s\n    %s\n", code, s.Message())
	}
	matchesFile(t, "testdata/messages.txt", all.String())
}

func TestADrainThatAnOperatorsBudgetHeldUpSaysHowToTryAgain(t *testing.T) {
	fixture, s := querytest.New(t), example(event.DrainTimeout)
	fixture.Append(&event.Budget{Ref: event.Ref{Namespace: "shop", Name: "web", UID: "web"}, Owned: true})
	s.State = fixture.View()
	assert.Contains(t, s.Message(), "try the node again: kubectl annotate node n2 rollbook.dev/upgrade-requested=gpu-driver")
}

func TestADrainThatASlowWorkloadHeldUpAgainNamesTheWorkload(t *testing.T) {
	s := example(event.DrainTimeout)
	s.Cause, s.Via = event.PodTerminating, "Deployment/web"
	assert.Contains(t, s.Message(), "of Deployment shop/web was still terminating")
	assert.Contains(t, s.Message(), "give the drain more time")
}

func TestMessagesOnDemandSpeakOfRebootsAndNotOfVersions(t *testing.T) {
	fixture := querytest.New(t)
	rollout := &event.Rollout{Ref: event.Ref{Name: "os", UID: "os"}, Spec: event.Spec{Version: &event.VersionSpec{OnDemand: true, MaxAttempts: 3}}}
	failed := event.Holder{UID: "os", State: event.StateFailed, Step: &event.Step{Version: "reboot-1-9f2c1a", Attempt: 1, Failed: true}}
	fixture.Append(rollout, &event.Node{Ref: event.Ref{Name: "n2", UID: "n2"}, Marks: event.Marks{Claim: &event.Claim{Holders: []event.Holder{failed}}}},
		querytest.Progress("os", "n2", event.Current, event.NoReason))
	message := func(why event.Reason, phase event.NodePhase) string {
		return Situation{Reason: why, Rollout: "os", Node: "n2", Phase: phase, State: fixture.View()}.Message()
	}
	assert.Contains(t, message(event.StepFailed.Reason(), event.Failed), "To try it now: rollbook retry os n2")
	assert.Contains(t, message(event.RolloutAborted.Reason(), ""), "reboots no node in this run or a later one")
	assert.Equal(t, "No node is waiting for a reboot.", message(event.UpToDate.Reason(), ""))
	assert.Contains(t, message(event.Reason{Code: event.KuredLock, Via: "n2"}, ""), "Wait until kured has uncordoned that node")
	assert.Contains(t, message(event.Reason{Code: event.KuredLock, Via: "manual"}, ""), "someone may have taken it")
}

func TestACodeOfALaterReleaseIsShownByName(t *testing.T) {
	assert.Equal(t, "MoonPhase.", Situation{Reason: event.Reason{Code: "MoonPhase"}}.Message())
}

func TestTheCommandThatGrantsAPermissionQuotesTheUser(t *testing.T) {
	assert.Contains(t, MissingPermission("o'neil; reboot", event.RightToEvict.Permission()), `--user='o'\''neil; reboot'`)
}

func TestTextFromTheClusterIsEscapedAndCutShort(t *testing.T) {
	s := example(event.PodNotReady)
	s.Detail = "red \x1b[31m\r\nsecond\x00 \u009b2J \u202e \xff" + strings.Repeat("é", 5000)
	message := s.Message()
	assert.False(t, strings.ContainsFunc(message, func(r rune) bool { return !unicode.IsPrint(r) }), "%q", message)
	assert.Contains(t, message, `red \x1b[31m second\x00 \u009b2J \u202e`)
	assert.Less(t, len(message), 600)
	assert.Equal(t, message, printable.Text(message))
}
