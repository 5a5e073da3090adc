package event

import (
	"slices"
	"time"
)

// Hook is one entry of spec.hooks.
type Hook struct {
	Name    string        `cbor:"1,keyasint,omitzero" json:"name,omitzero"`
	Before  HookAction    `cbor:"2,keyasint,omitzero" json:"before,omitzero"`
	After   HookAction    `cbor:"3,keyasint,omitzero" json:"after,omitzero"`
	OnNode  bool          `cbor:"4,keyasint,omitzero" json:"onNode,omitzero"`
	Timeout time.Duration `cbor:"5,keyasint,omitzero" json:"timeout,omitzero"`
}

// HookAction is what one stage of a hook does. It is zero if the hook lacks that stage.
type HookAction struct {
	// Job is the hash of the pod template.
	Job string `cbor:"1,keyasint,omitzero" json:"job,omitzero"`
	// Host is the host of the URL. The rest of it can contain a secret.
	Host string `cbor:"2,keyasint,omitzero" json:"host,omitzero"`
}

// Exists reports whether the hook has this stage.
func (a HookAction) Exists() bool { return a != HookAction{} }

// HookStage is before or after.
type HookStage string

// The stages have the names of their fields in the spec.
const (
	Before HookStage = "before"
	After  HookStage = "after"
)

// Hook returns the hook with this name, or a zero Hook.
func (s *Spec) Hook(name string) Hook {
	if at := slices.IndexFunc(s.Hooks, func(h Hook) bool { return h.Name == name }); at >= 0 {
		return s.Hooks[at]
	}
	return Hook{}
}

// Action returns what the hook does in a stage.
func (h Hook) Action(stage HookStage) HookAction {
	if stage == Before {
		return h.Before
	}
	return h.After
}

// HookOutcome tells a hook's after how the work on the node has ended.
type HookOutcome string

// A node is Released if it goes back to service without the upgrade.
const (
	HookUpgraded HookOutcome = "Upgraded"
	HookReleased HookOutcome = "Released"
	HookFailed   HookOutcome = "Failed"
)

// HookCall is one stage of one hook. Outcome is set only for the stage After.
type HookCall struct {
	Name    string      `cbor:"1,keyasint,omitzero" json:"name,omitzero"`
	Stage   HookStage   `cbor:"2,keyasint,omitzero" json:"stage,omitzero"`
	Outcome HookOutcome `cbor:"3,keyasint,omitzero" json:"outcome,omitzero"`
}

// BegunHook is a claim's record of a hook. It is written before the hook's before is tried, and is removed once its after has succeeded.
type BegunHook struct {
	Name string `cbor:"1,keyasint,omitzero" json:"name,omitzero"`
	// Before is Done from the start if the hook has no before. The ID of a task without a Template is that of its HTTP request.
	Before NodeTask `cbor:"2,keyasint,omitzero" json:"before,omitzero"`
	// OwesAfter is set if the hook had an after when it began.
	OwesAfter bool `cbor:"3,keyasint,omitzero" json:"owesAfter,omitzero"`
	// After is the latest try, or zero before the first.
	After NodeTask `cbor:"4,keyasint,omitzero" json:"after,omitzero"`
	// TimedOut is set once after has used up its time. It is still tried, and the hooks that come next no longer wait for it.
	TimedOut bool `cbor:"5,keyasint,omitzero" json:"timedOut,omitzero"`
}

// HookTasks returns the tasks of the holder's hooks that may run now: the befores, or the afters once the work on the node has ended.
func (h *Holder) HookTasks() (tasks []NodeTask) {
	for _, hook := range h.Hooks {
		task := hook.After
		if h.Outcome == "" {
			task = hook.Before
		}
		if task.ID != "" && !task.Done {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// OwesAfter reports whether one of the holder's hooks has an after to run.
func (h *Holder) OwesAfter() bool {
	return slices.ContainsFunc(h.Hooks, func(begun BegunHook) bool { return begun.OwesAfter })
}

// AwaitsHook reports whether the task with this ID is one of the HookTasks.
func (h *Holder) AwaitsHook(id UID) bool {
	return slices.ContainsFunc(h.HookTasks(), func(task NodeTask) bool { return UID(task.ID) == id })
}

// RunsAfterHooks reports whether the work on the node has ended, and only its hooks keep it claimed.
func (p *Progress) RunsAfterHooks() bool { return p.Work.Hooks.EndedFor != NoReason }

// ScheduledHookLabel is on the pods of hook Jobs that the scheduler places. Its value is the stage.
const ScheduledHookLabel = "rollbook.dev/hook"

// IsScheduledHookPod reports whether the pod is a hook's, and may be for another node than the one that it is on.
func (p *Pod) IsScheduledHookPod() bool {
	_, labelled := p.Labels.Lookup(ScheduledHookLabel)
	return labelled && p.Job != ""
}

// BeforeFailures lists the nodes in a row on which a hook's before has failed.
type BeforeFailures struct {
	// Nodes has each node once, with the latest last.
	Nodes []string `cbor:"1,keyasint,omitzero" json:"nodes,omitzero"`
	// Last is the latest failure.
	Last Reason `cbor:"2,keyasint,omitzero" json:"last,omitzero"`
	// Generation, Digest and Retry are as in [FailedDrain]. The list starts again when one of them changes.
	Generation int64  `cbor:"4,keyasint,omitzero" json:"generation,omitzero"`
	Digest     string `cbor:"5,keyasint,omitzero" json:"digest,omitzero"`
	Retry      string `cbor:"6,keyasint,omitzero" json:"retry,omitzero"`
}

// HookWork is what a node's row remembers of its hooks. The claim has all that must not be lost.
type HookWork struct {
	// At runs against the timeout of the stage that is under way, and PauseAt between two Jobs of an after.
	At      Steady `cbor:"1,keyasint,omitzero" json:"at,omitzero"`
	PauseAt Steady `cbor:"2,keyasint,omitzero" json:"pauseAt,omitzero"`
	// Timed is the stage that At runs for.
	Timed HookCall `cbor:"7,keyasint,omitzero" json:"timed,omitzero"`
	// BeforeDoneAt runs from when every before has succeeded.
	BeforeDoneAt Steady `cbor:"3,keyasint,omitzero" json:"beforeDoneAt,omitzero"`
	BeforeFailed bool   `cbor:"4,keyasint,omitzero" json:"beforeFailed,omitzero"`
	// EndedFor is why the node is being released, or has failed, while its row names an after instead.
	EndedFor Reason `cbor:"5,keyasint,omitzero" json:"endedFor,omitzero"`
	// OwesAfter is set while the claim has an after to run. The claim goes with the node, if that is deleted.
	OwesAfter bool `cbor:"6,keyasint,omitzero" json:"owesAfter,omitzero"`
}
