package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

func (w *World) tracef(who, format string, args ...any) {
	if w.options.Trace != nil && w.checker.Violation() == nil {
		_, _ = fmt.Fprintf(w.options.Trace, "%10.3f %-8s %s\n", w.clock.Now().Seconds(), who, fmt.Sprintf(format, args...))
	}
}

func (w *World) traceChange(in event.Input) {
	if w.options.Trace == nil {
		return
	}
	who := "cluster"
	if w.currentWrite != nil {
		who = "landed"
	}
	w.tracef(who, "%s", describe(in.Body))
}

func (w *World) traceBatch(batch []event.Event) {
	if w.options.Trace == nil {
		return
	}
	for _, e := range batch {
		w.tracef(fmt.Sprint("#", e.Sequence), "%s", describe(e.Body))
	}
}

func (w *World) describeOpenCommands() string {
	var text strings.Builder
	for o := range w.View().Commands() {
		text.WriteString("; open: " + describe(o.Command))
	}
	return text.String()
}

// describe gives an event one line, with the fields that explain a failure.
func describe(body event.Body) string {
	switch b := body.(type) {
	case *event.Node:
		var labels, taints []string
		for _, l := range b.Labels {
			labels = append(labels, l.Value)
		}
		for _, t := range b.Taints {
			taints = append(taints, when(t.Effect != "NoExecute", "taint="+t.Key[strings.LastIndex(t.Key, "/")+1:]))
		}
		return words("node", b.Name, string(b.UID), words(labels...), when(b.ControlPlane, "control-plane"), when(!b.Ready, "NotReady"),
			when(b.Leaving, "leaving"), words(taints...), when(b.Version != model.FirstVersion, b.Version), when(b.BootID != "boot", b.BootID),
			when(b.Reboot != "", "reboot="+string(b.Reboot)), when(b.NetworkUnavailable, "no-network"), when(b.Devices != nil, "devices"), words(b.VolumesInUse...), describeMarks(b.Marks))
	case *event.Pod:
		return words("pod", b.String(), string(b.UID), "on", b.Node, when(b.Unbound, "unbound"), b.Revision, when(b.Controller == "", "ownerless"),
			when(b.Ready, "Ready"), when(b.Terminating, "terminating"), when(b.Finished, "finished"), when(b.Pending, "pending"), b.Problem, when(b.Pull == event.PullDone, "pulled"),
			when(b.Restarts > 0, fmt.Sprint("restarts=", b.Restarts)))
	case *event.DaemonSet:
		return words("daemonset", b.String(), string(b.UID), b.Template.Digest+"+"+b.Template.Labels[len(b.Template.Labels)-1].Value,
			fmt.Sprint("generation=", b.Generation), when(b.Observed, "observed"), when(b.Deleting, "deleting"), when(!b.OnDelete, "rolling"))
	case *event.Job:
		return words("job", b.Name, string(b.UID), "on", b.Node.Name, when(b.Unstarted, "suspended"), when(b.Succeeded, "succeeded"),
			when(b.Failed, "failed"), when(b.Deleting, "deleting"), when(b.Prepares, "prepares"))
	case *event.NodeMaintenance:
		asks, _ := json.Marshal(b.Asks)
		return words("request", string(b.UID), "for", b.Node, when(b.Deleting, "deleting"), words(b.OtherRequestors...), when(b.Invalid != "", "invalid"),
			when(b.Failed, "failed"), strings.ReplaceAll(string(asks), `"`, ""))
	case *event.Revision:
		return words("revision", b.String(), fmt.Sprint("number=", b.Number))
	case *event.Budget:
		return words("budget", b.String(), fmt.Sprint("allowed=", b.Allowed), when(b.NeverAllows, "tight"))
	case *event.Gone:
		return words("gone", string(b.Kind), b.String(), string(b.UID))
	case *event.Progress:
		return words(b.Rollout+":", b.Node, "is", string(b.Phase), describeReason(b.Reason), when(b.Claimed, "claimed"), when(b.Slot, "slot"),
			when(b.Unavailable, "unavailable"), when(b.Failed, "failed"), when(b.OutdatedFor != "", "behind"),
			when(b.Turn.Digest != "", fmt.Sprint("wave=", b.Turn.Wave)), when(b.OnTarget, "on-target"),
			string(cmp.Or(b.Preparation, &event.Preparation{}).Stage), when(b.Gangs != nil, fmt.Sprint(b.Gangs)), when(b.Work.GangCordoned, "gang-cordoned"),
			when(b.FailedDrain.Reason.Code != "", "held-back"), when(!reflect.ValueOf(b.Work).IsZero(), describeWork(b.Work)))
	case *event.RolloutStatus:
		return words(b.Rollout, "is", string(b.Phase), describeReason(b.Reason), when(b.Waves != event.WaveProgress{}, fmt.Sprintf("%+v", b.Waves)),
			when(b.BudgetTurn.Last != 0 || b.BudgetTurn.Reserved != nil, fmt.Sprint("turn=", b.BudgetTurn)))
	case *event.Run:
		return words(b.Rollout, fmt.Sprint("run ", b.Number), "to", b.Target.Name, string(b.Outcome))
	case *event.Command:
		if b.Patch != nil {
			return words("command PatchNode", b.Node.Name, "to", describeMarks(b.Patch.To))
		}
		return words("command", string(b.Action), b.Object.String(), string(b.Object.UID), b.Node.Name, string(b.HookCall().Stage))
	case *event.Withdrawn:
		return words("withdrawn", string(b.Action), b.Object.String(), b.Node)
	case *event.Result:
		return words("result", string(b.Action), b.Object.String(), b.Node, string(b.Outcome), b.Detail)
	}
	fields, _ := json.Marshal(body)
	return reflect.TypeOf(body).Elem().Name() + " " + strings.ReplaceAll(string(fields), `"`, "")
}

func describeReason(r event.Reason) string {
	return words(string(r.Code), string(r.Cause), r.Object.String(), r.Via, r.Detail)
}

func describeWork(w event.Work) string {
	clock := func(name string, at event.Steady) string { return when(at != 0, fmt.Sprint(name, "=", at)) }
	return words(clock("cordon", w.CordonAt), clock("wait", w.WaitAt), clock("drain", w.DrainAt), clock("step", w.StepAt), clock("ready", w.ReadyAt),
		clock("hook", w.Hooks.At), clock("pause", w.Hooks.PauseAt))
}

func describeMarks(m event.Marks) string {
	var claim []string
	if c := m.Claim; c != nil {
		claim = append(claim, "cordon="+string(c.Cordon))
		for _, h := range c.Holders {
			claim = append(claim, describeHolder(h))
		}
		for _, h := range c.Abandoned {
			claim = append(claim, "abandoned:"+describeHolder(h))
		}
	}
	return "{" + words(when(m.Cordoned, "cordoned"), words(claim...), when(m.Outdated, "outdated"), when(m.Fence != "", "fence"), when(m.KeepOff, "keep-off"),
		when(m.Skip, "skip"), when(m.Hold != "", "hold"), when(m.KeepCordoned, "keep-cordoned"), when(m.Requested != "", "requested="+string(m.Requested)),
		when(m.Agent != event.Agent{}, fmt.Sprint("agent=", m.Agent)), string(m.Installed)) + "}"
}

func describeHolder(h event.Holder) string {
	var pods []string
	for _, r := range h.Replacing {
		pods = append(pods, string(r.Pod))
	}
	if s := h.Step; s != nil {
		pods = append(pods, describeTask("step", s.Task), s.Version, fmt.Sprint("attempt=", s.Attempt), when(s.Failed, "spent"))
	}
	for _, hook := range h.Hooks {
		pods = append(pods, "["+words(hook.Name, describeTask("before", hook.Before), when(hook.After.ID != "", describeTask("after", hook.After)), when(hook.TimedOut, "overdue"))+"]")
	}
	if h.Hold != nil {
		pods = append(pods, fmt.Sprint("held=", *h.Hold))
	}
	pods = append(pods, string(h.Outcome))
	if h.Validation != nil {
		pods = append(pods, describeTask("check", *h.Validation))
	}
	return h.Rollout + "(" + words(string(h.State), string(h.Mode), when(h.Repair, "repair"), when(h.DrainedByOthers, "slotless"), words(pods...)) + ")"
}

func describeTask(purpose string, e event.NodeTask) string {
	return words(fmt.Sprintf("%s=%.8s", purpose, e.ID), string(e.Job), when(e.Done, "done"))
}

func when(so bool, word string) string {
	if so {
		return word
	}
	return ""
}

func words(all ...string) string { return strings.Join(strings.Fields(strings.Join(all, " ")), " ") }

// Report describes a seed's failure, with the last lines of its trace.
func Report(failure Result, o Options, lines int) string {
	var trace strings.Builder
	o.Trace = &trace
	Run(failure.Seed, o)
	all := slices.Collect(strings.Lines(trace.String()))
	return fmt.Sprintf("%sseed %d: %v\nFor the whole trace, in test/: go run ./sim/cmd/sim -seed %d%s\n",
		strings.Join(all[max(0, len(all)-lines):], ""), failure.Seed, failure.Violation, failure.Seed,
		when(o.Thorough, " -thorough")+when(o.Audit, " -audit")+when(o.Explanations, " -digests"))
}
