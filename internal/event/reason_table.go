package event

// attribute is one thing that is true of some reason codes. The method of the same name says what it means.
type attribute uint32

const (
	blocks attribute = 1 << iota
	blocksIfProblem
	blocksIfNoController
	needsPerson
	isProgress
	stallsRollout
	awaitsPods
	awaitsTurn
	awaitsGates
	awaitsWindow
	drainGaveUp
	beforeJobRuns
	failsAtOnce
	describesCause
	awaitsReplicas
	failedToPrepare
	failedBeforeHook
)

// Subject is the kind of thing that a reason is about, which tells how to read its fields.
type Subject uint8

// The subjects. A reason without one is about its Object, if it has one.
const (
	AboutNode         Subject = iota + 1 // the node that has the reason
	AboutPDBs                            // the PodDisruptionBudgets in PDBNames, which protect the pod in Object
	AboutJob                             // the Job in Object
	AboutDaemonSet                       // the DaemonSet in Object
	AboutOtherRollout                    // the rollout in Via
	AboutWave                            // the wave in Via
	AboutDomain                          // the nodes whose label Via has the value Detail
	AboutNodeBudget                      // the NodeBudget in Object
	AboutRequest                         // the NodeMaintenance in Object
)

// reasons has a row for every Code. A code from a later release has none, and so has no attributes.
var reasons = map[Code]struct {
	is    attribute
	about Subject
}{
	Skipped:         {about: AboutNode},
	NodeNotReady:    {is: blocks},
	Cordoned:        {about: AboutNode},
	BeingRemoved:    {about: AboutNode},
	Orphaned:        {},
	NoSuccessor:     {is: blocks},
	ClaimUnreadable: {about: AboutNode},
	JoinedLate:      {},
	BrokenBefore:    {},
	StaleSentinel:   {about: AboutNode},

	Queued:            {},
	ReplacedOutOfTurn: {},
	SafeLoad:          {},
	NotDrained:        {is: blocks | awaitsPods},
	WaitingForPods:    {is: blocks | awaitsPods},
	EmptyDir:          {is: blocks | needsPerson},
	NoController:      {is: blocks | needsPerson},
	DrainTimeout:      {is: blocks | needsPerson | drainGaveUp | describesCause},
	CordonContested:   {is: blocks | needsPerson | drainGaveUp, about: AboutNode},
	ClaimRefused:      {is: blocks | needsPerson, about: AboutNode},
	AwaitingRollout:   {is: isProgress},

	Preparing:      {},
	PrepareRefused: {is: blocks | needsPerson},
	PrepareFailed:  {is: blocks | needsPerson | failedToPrepare},
	PrepareTimeout: {is: blocks | needsPerson | failedToPrepare},

	WorkloadLimit:   {is: awaitsReplicas},
	ReplicasNotBack: {is: needsPerson},
	AwaitingBudget:  {is: awaitsReplicas, about: AboutPDBs},
	GangBlocked:     {},
	GangNeedsRoom:   {},
	GangTooLarge:    {is: needsPerson},

	NoRoom:            {},
	AsksNotToBeMoved:  {},
	DaemonHoldsDevice: {},

	Claiming:         {},
	Recordoning:      {about: AboutNode},
	Evicting:         {},
	DisruptionBudget: {is: blocks | needsPerson, about: AboutPDBs},
	MultipleBudgets:  {is: blocks | needsPerson, about: AboutPDBs},
	Unschedulable:    {is: blocks},
	DrainDelay:       {},
	AwaitingGang:     {},
	PodMustLeave:     {},
	PodReturns:       {is: blocks},
	PodTerminating:   {},
	VolumeInUse:      {},
	MovingSelf:       {},
	AnotherRollout:   {about: AboutOtherRollout},
	SharingDrain:     {about: AboutOtherRollout},
	Confirming:       {is: beforeJobRuns},
	Replacing:        {},
	Refused:          {is: blocks | beforeJobRuns},
	AwaitingPod:      {about: AboutDaemonSet},
	SuccessorRefused: {is: blocks, about: AboutDaemonSet},
	PodNotReady:      {is: blocksIfProblem},
	PodFailed:        {is: blocks},
	MinReady:         {},
	NoValidator:      {is: blocks},
	ValidatorStale:   {is: blocksIfNoController},
	ValidatorPending: {is: blocksIfProblem},

	StartingJob:     {is: beforeJobRuns, about: AboutJob},
	JobRunning:      {is: blocksIfProblem, about: AboutJob},
	RemovingJob:     {about: AboutJob},
	Recording:       {},
	AwaitingAgent:   {about: AboutNode},
	AwaitingVersion: {about: AboutNode},
	AwaitingReboot:  {about: AboutNode},
	StaleHold:       {is: beforeJobRuns | describesCause},

	BeforeHook:        {is: blocksIfProblem, about: AboutJob},
	BeforeHookFailed:  {is: blocks | needsPerson | drainGaveUp | failedBeforeHook, about: AboutJob},
	BeforeHookTimeout: {is: blocks | needsPerson | drainGaveUp | failedBeforeHook, about: AboutJob},
	BeforeHookFailing: {is: needsPerson},
	AfterHook:         {is: blocksIfProblem, about: AboutJob},
	AfterHookTimeout:  {about: AboutJob},
	AfterHookRemoved:  {},
	AfterHookLost:     {},
	AnotherHook:       {},

	PodStatusStale:     {},
	MirrorPodMissing:   {},
	NetworkUnavailable: {about: AboutNode},
	DevicesMissing:     {about: AboutNode},

	CrashLoop:        {},
	ImagePullFailed:  {},
	ReadyTimeout:     {is: describesCause},
	StepFailed:       {is: failsAtOnce, about: AboutJob},
	ValidationFailed: {is: failsAtOnce, about: AboutJob},
	NoAttemptLeft:    {},
	Adopted:          {},

	Verified:       {},
	AlreadyCurrent: {},
	NotSelected:    {},
	ModeChanged:    {},
	NodeGone:       {},
	Abandoned:      {},

	RolloutPaused:      {},
	RolloutDeleted:     {},
	TargetUnknown:      {about: AboutDaemonSet},
	NotSynced:          {},
	MaxParallel:        {},
	MaxUnavailable:     {},
	MaxFailed:          {},
	Quorum:             {is: blocks},
	ControlPlaneFirst:  {},
	ControlPlaneBehind: {is: needsPerson},
	InProgress:         {},
	Repairing:          {},
	NodesBlocked:       {},
	NodesFailed:        {},
	UpToDate:           {},

	AwaitingControlPlane: {about: AboutOtherRollout},

	LaterWave:        {is: awaitsTurn, about: AboutWave},
	Soaking:          {about: AboutWave},
	SoakFailed:       {is: describesCause},
	AwaitingApproval: {about: AboutWave},
	WaveEmpty:        {is: needsPerson, about: AboutWave},
	WaveFailed:       {is: needsPerson, about: AboutWave},
	TopologyLimit:    {about: AboutDomain},
	AnotherDomain:    {is: awaitsTurn, about: AboutDomain},
	OutsideWindow:    {is: blocks | awaitsWindow},
	CheckingGates:    {is: awaitsGates},
	GateClosed:       {is: blocks | awaitsGates},
	RolloutAborted:   {},

	NodeBudgetLimit:    {about: AboutNodeBudget},
	NodeBudgetTurn:     {about: AboutNodeBudget},
	ChangeFreeze:       {about: AboutNodeBudget},
	NodeBudgetInvalid:  {is: needsPerson, about: AboutNodeBudget},
	NodeBudgetClash:    {is: needsPerson, about: AboutNodeBudget},
	TooManyNodeBudgets: {is: needsPerson},

	OnHold:            {is: blocks, about: AboutNode},
	HeldForRequest:    {is: blocks, about: AboutRequest},
	RequestorFailed:   {is: blocks | needsPerson, about: AboutRequest},
	NodesHeld:         {},
	InMaintenance:     {about: AboutOtherRollout},
	OwnPodCannotLeave: {},
	KindNotServed:     {},

	PatchAltered:  {is: blocks},
	WriteReverted: {is: blocks},
	ClaimLost:     {is: blocks | stallsRollout},

	InvalidSpec:       {},
	NoDaemonSet:       {},
	RollingUpdate:     {about: AboutDaemonSet},
	MissingPermission: {},
	Conflict:          {is: stallsRollout, about: AboutOtherRollout},
	InvalidVersion:    {},
	Downgrade:         {is: stallsRollout},
	SkippedMinor:      {is: stallsRollout},
	AheadOfServer:     {is: stallsRollout},
	JobRefused:        {},
	NvidiaController:  {is: stallsRollout},
	MissingReference:  {},
	KuredLock:         {about: AboutDaemonSet},
	WhileClaimedClash: {is: stallsRollout},
}

func (c Code) has(a attribute) bool { return reasons[c].is&a != 0 }

// Subject returns the kind of thing that the reason is about, or 0.
func (c Code) Subject() Subject { return reasons[c].about }

// Blocks reports whether something is in the way of a node that has this reason, as opposed to
// the node waiting for its turn or going through the usual steps. A pod that is starting or a Job
// that runs is in the way only if it reports a problem. A stale validation pod is in the way only
// if it has no controller, because rollbook restarts the others.
func (r Reason) Blocks() bool {
	is := reasons[r.Code].is
	return is&blocks != 0 || is&blocksIfProblem != 0 && r.Detail != "" || is&blocksIfNoController != 0 && r.Via == ""
}

// NeedsPerson reports whether a Pending node or a rollout that waits for this reason will wait until someone acts.
func (c Code) NeedsPerson() bool { return c.has(needsPerson) }

// WaitsForPerson is NeedsPerson for what a queued node waits for, which may be a blocked node of its gang.
func (r Reason) WaitsForPerson() bool {
	return r.Code.NeedsPerson() || r.Code == GangBlocked && r.Cause.NeedsPerson()
}

// IsProgress reports whether a Pending node with this reason counts as being upgraded, though rollbook has not started it.
func (c Code) IsProgress() bool { return c.has(isProgress) }

// StallsRollout reports whether one node that is Deferred for this reason stalls the whole rollout.
func (c Code) StallsRollout() bool { return c.has(stallsRollout) }

// AwaitsPods reports whether the wait is for pods that rollbook does not evict to finish or leave.
func (c Code) AwaitsPods() bool { return c.has(awaitsPods) }

// AwaitsTurn reports whether the wait is only for other nodes of the rollout to go first.
func (c Code) AwaitsTurn() bool { return c.has(awaitsTurn) }

// AwaitsGates reports whether the wait is for the gates to pass.
func (c Code) AwaitsGates() bool { return c.has(awaitsGates) }

// AwaitsWindowOrGates reports whether the wait is for a maintenance window to open or for the gates to pass.
func (c Code) AwaitsWindowOrGates() bool { return c.has(awaitsWindow | awaitsGates) }

// DrainGaveUp reports whether rollbook stopped trying to drain the node. Healthy pods do not end such a failure.
func (c Code) DrainGaveUp() bool { return c.has(drainGaveUp) }

// BeforeJobRuns reports whether a node that is Upgrading has this reason only until its Job is resumed.
func (c Code) BeforeJobRuns() bool { return c.has(beforeJobRuns) }

// FailsAtOnce reports whether a Job or an agent has reported a failure, so that the node fails without waiting for readyTimeout.
func (c Code) FailsAtOnce() bool { return c.has(failsAtOnce) }

// DescribesCause reports whether the reason's other fields are filled in as they would be for its Cause.
func (c Code) DescribesCause() bool { return c.has(describesCause) }

// AwaitsReplicas reports whether a queued node waits for a workload to have more Ready replicas.
func (c Code) AwaitsReplicas() bool { return c.has(awaitsReplicas) }

// FailedToPrepare reports whether the node's pull or its prepare.job has failed, or has taken too long.
func (c Code) FailedToPrepare() bool { return c.has(failedToPrepare) }

// FailedBeforeHook reports whether a hook's before has failed on the node, or has taken too long.
func (c Code) FailedBeforeHook() bool { return c.has(failedBeforeHook) }

// AwaitsRetry reports whether rollbook retry lets a node that was set aside for this reason be tried again. The node is unchanged, and needs no upgrade request.
func (c Code) AwaitsRetry() bool { return c.has(failedToPrepare | failedBeforeHook) }
