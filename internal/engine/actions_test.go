package engine_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

// applyLine carries out one line of a transcript: a verb, comma-separated names, and options.
func (s *story) applyLine(line string) {
	verb, rest, _ := strings.Cut(line, " ")
	if verb == "unseen" {
		// The rest of the line happens, and the watches deliver it only at "catch-up".
		seen := len(s.changes)
		s.applyLine(rest)
		s.changes, s.unseen = s.changes[:seen], append(s.unseen, s.changes[seen:]...)
		return
	}
	names, rest, _ := strings.Cut(rest, " ")
	for name := range strings.SplitSeq(names, ",") {
		switch verb {
		case "busy-nodes":
			s.addBusyNodes(name, rest)
		case "note":
			s.writeNote(name, rest)
		case "revisions":
			s.sayRevisions(name)
		case "plan":
			s.sayPlan(name)
		case "node":
			s.editNode(name, rest)
		case "daemonset":
			s.editDaemonSet(name, rest)
		case "pod":
			s.editPod(name, rest)
		case "budget":
			s.editBudget(name, rest)
		case "nodebudget":
			s.editNodeBudget(name, rest)
		case "request":
			s.editRequest(name, rest)
		case "pools":
			s.addPools(name, rest)
		case "deployment":
			s.editDeployment(name, rest)
		case "registry":
			s.registry[name] = rest
		case "claim":
			s.put(&event.ResourceClaim{Ref: s.ref("ns", name), Drivers: []string{rest}})
		case "rollout":
			s.editRollout(name, rest)
		case "delete":
			s.deleteObject(name, rest)
		case "job":
			s.editJob(name, rest)
		case "annotate":
			s.annotatedVersion = rest
			s.editRollout(name, "")
		case "promote", "abort", "resume":
			s.writeControl(verb, name, rest)
		case "gate":
			s.gates[name] = rest
		case "hook":
			s.setAnswer(name, rest)
		case "missing":
			s.missingReference = name
		case "server":
			s.changes = append(s.changes, event.Input{Body: &event.Server{Version: name}})
		case "placement":
			if name == "unknown" {
				s.placement = nil
				break
			}
			s.placement = &event.OwnPlacement{Pod: event.Placement{Terms: []event.Term{{}}}, Volumes: []event.Placement{{Terms: []event.Term{{Labels: *selectorOf(rest)}}}}}
			s.changes = append(s.changes, event.Input{Body: s.placement})
		case "webhook":
			s.refusedAction = event.Action(name)
			s.refusedNode, s.sparesDryRuns = strings.CutSuffix(rest, " not-dry-runs")
		case "rewrite", "undo":
			s.setNeighbour(verb, name, rest)
		case "forbid":
			s.changes = append(s.changes, event.Input{Body: &event.Rights{Missing: []event.Right{{Verb: name, Resource: rest}}}})
		case "permit":
			s.changes = append(s.changes, event.Input{Body: &event.Rights{}})
		default:
			s.applyHarnessVerb(verb, name)
		}
	}
	s.reconcile()
}

func (s *story) parseOptions(text string, apply func(option, value string) bool) {
	for _, field := range strings.Fields(text) {
		option, value, _ := strings.Cut(field, "=")
		require.True(s.t, apply(option, value), "unknown option %q", field)
	}
}

// setFlag sets the flag that an option names, or clears it after a "!".
func setFlag(option string, flags map[string]*bool) bool {
	name, off := strings.CutPrefix(option, "!")
	flag, known := flags[name]
	if known {
		*flag = !off
	}
	return known
}

func labelsOf(text string) event.Labels {
	if text == "" {
		return nil
	}
	k, v, _ := strings.Cut(text, ":")
	return event.Labels{{Key: k, Value: v}}
}

func withLabel(labels event.Labels, key, value string) event.Labels {
	labels = append(labels.Without([]string{key}), event.Label{Key: key, Value: value})
	slices.SortFunc(labels, func(a, b event.Label) int { return strings.Compare(a.Key, b.Key) })
	return labels
}

func gpus(count string) []event.Device {
	number, _ := strconv.ParseInt(count, 10, 64)
	return []event.Device{{Resource: "nvidia.com/gpu", Count: number}}
}

func selectorOf(text string) *event.Selector {
	s := &event.Selector{}
	for _, l := range labelsOf(text) {
		s.Requirements = append(s.Requirements, event.Requirement{Key: l.Key, Operator: event.In, Values: []string{l.Value}})
	}
	return s
}

func (s *story) editNode(name, options string) {
	n := cmp.Or(find[event.Node](s.fakeCluster, name), &event.Node{Ref: s.ref("", name), Ready: true, Version: "v1.33.0"})
	m := &n.Marks
	s.parseOptions(options, func(option, value string) bool {
		switch option {
		case "label":
			n.Labels = labelsOf(value)
		case "zone", "rack":
			n.Labels = withLabel(n.Labels, option, value)
		case "sentinel":
			n.Reboot = event.RebootRequest(value)
		case "hold", "!hold":
			m.Hold = value
		case "new":
			n.Created = s.wall()
		case "taint":
			n.Taints = []event.Taint{{Key: value, Effect: "NoSchedule"}}
		case "!taint":
			n.Taints = nil
		case "request":
			m.Requested = event.Request(cmp.Or(value, "*"))
		case "version":
			n.Version = value
		case "reboot":
			n.BootID, n.Reboot = n.BootID+"+", ""
		case "agent":
			m.Agent.Status = event.AgentStatus(value)
		case "release":
			m.Agent.Release = value
		case "!instruction":
			m.Agent.To = ""
		case "!claim":
			m.Claim = nil
		case "old-claim":
			claim := *m.Claim
			claim.Holders = slices.Clone(claim.Holders)
			claim.Holders[0].Rules, m.Claim = 0, &claim
		case "volumes":
			n.VolumesInUse = nil
			for claim := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == '+' }) {
				n.VolumesInUse = append(n.VolumesInUse, "volume-"+claim)
			}
		case "gpus":
			n.Devices = gpus(value)
		case "scale-down-disabled":
			m.ScaleDownValues.ClusterAutoscaler = value
		default:
			return setFlag(option, map[string]*bool{
				"ready": &n.Ready, "control-plane": &n.ControlPlane, "leaving": &n.Leaving, "cordon": &m.Cordoned, "skip": &m.Skip,
				"keep-cordoned": &m.KeepCordoned, "garbled": &m.Unreadable, "karpenter": &m.ScaleDownGuards.Karpenter,
				"no-network": &n.NetworkUnavailable, "nvidia-skip": &m.Nvidia[0].Skip, "nvidia-request": &m.Nvidia[0].Requested,
				"nvidia-safe-load": &m.Nvidia[0].SafeLoad, "nvidia-busy": &m.Nvidia[0].Busy,
			})
		}
		return true
	})
	s.put(n)
}

// addBusyNodes adds the nodes n01, n02 and so on, each with one pod of the app.
func (s *story) addBusyNodes(count, app string) {
	nodes, err := strconv.Atoi(count)
	require.NoError(s.t, err)
	for i := 1; i <= nodes; i++ {
		node := fmt.Sprintf("n%02d", i)
		s.editNode(node, "")
		s.editPod(app+"-"+node, "on="+node)
	}
}

func (s *story) editDaemonSet(name, options string) {
	ds := find[event.DaemonSet](s.fakeCluster, name)
	if ds == nil {
		ds = &event.DaemonSet{Ref: s.ref("ns", name), OnDelete: true, Observed: true, Images: []string{"v1"}}
		ds.Template.Digest, ds.Placement.Terms = "v1", []event.Term{{}}
		s.newPodState[name] = "ready"
	}
	ds.Generation++
	s.parseOptions(options, func(option, value string) bool {
		switch option {
		case "image":
			ds.Images, ds.Template.Digest = []string{value}, value
			ds.TemplateGeneration = strconv.FormatInt(ds.Generation, 10)
		case "rewritten":
			// As an upgraded control plane does, with no edit. With a value it also gives the template a new default.
			ds.Generation--
			ds.Template.Digest += value
			s.hashSuffix = "'"
		case "chart":
			ds.Template.Labels = labelsOf("helm.sh/chart:" + value)
		case "label":
			ds.Labels = labelsOf(value)
		case "nodes":
			ds.Placement.Terms = []event.Term{{Labels: *selectorOf(value)}}
		case "zone":
			ds.Placement.Common.Labels = *selectorOf("zone:" + value)
		case "kured-lock":
			ds.KuredLock = value
		case "template-label":
			ds.Template.Labels = labelsOf(value)
		case "starts":
			s.newPodState[name] = value
		case "refused":
			s.newPodState[name] = "never"
			s.put(&event.CreateFailure{Ref: s.ref("ns", name), Owner: ds.UID, At: s.wall() + 60_000, Message: value})
		default:
			return setFlag(option, map[string]*bool{"on-delete": &ds.OnDelete, "observed": &ds.Observed})
		}
		return true
	})
	s.put(ds)
	if ds.Observed {
		revision := name + "-" + s.revisionHash(ds)
		rev := cmp.Or(find[event.Revision](s.fakeCluster, revision), &event.Revision{Ref: s.ref("ns", revision), Created: s.wall()})
		rev.DaemonSet, rev.Number, rev.Hash, rev.Template, rev.Images = ds.UID, int64(s.version), s.revisionHash(ds), ds.Template, ds.Images
		s.put(rev)
	}
}

func (s *story) editPod(name, options string) {
	p := find[event.Pod](s.fakeCluster, name)
	if p == nil {
		require.Contains(s.t, options, "on=", "there is no pod %s", name)
		app, _, _ := strings.Cut(name, "-")
		p = &event.Pod{Ref: s.ref("ns", name), Controller: "ReplicaSet", Owner: event.OwnerOf("Deployment", name), Ready: true, Labels: labelsOf("app:" + app)}
	}
	s.parseOptions(options, func(option, value string) bool {
		switch option {
		case "on":
			p.Node = value
		case "label":
			p.Labels = labelsOf(value)
		case "of":
			ds := find[event.DaemonSet](s.fakeCluster, value)
			p.Controller, p.Owner, p.DaemonSet, p.Revision = "DaemonSet", "", ds.UID, s.revisionHash(ds)
		case "bare":
			p.Controller, p.Owner, p.DaemonSet = "", "", ""
		case "restarts":
			p.Restarts, _ = strconv.Atoi(value)
			p.Ready, p.Problem = false, "CrashLoopBackOff"
		case "old-restarts":
			p.Restarts, _ = strconv.Atoi(value)
		case "renewed":
			p.Ready, p.ReadyAt = true, p.ReadyAt+1
		case "pull":
			p.Pull, p.Problem = event.Pull(value), "no such image"
		case "volume":
			p.PVCs = []string{value}
		case "problem":
			p.Problem = value
		case "revision":
			p.Revision = value
		case "resource":
			p.Resources = []string{value}
		case "runtime":
			p.RuntimeClass = value
		case "claim":
			p.ResourceClaims = []string{value}
		case "job":
			p.Controller, p.Owner, p.Labels = "Job", event.OwnerOf("Job", value), labelsOf("job:"+value)
		case "deployment":
			p.Owner = event.OwnerOf("Deployment", value)
		case "created":
			created, _ := strconv.ParseUint(value, 10, 32)
			p.Created = uint32(created)
		case "gpus":
			p.Resources, p.Devices = []string{"nvidia.com/gpu"}, gpus(value)
		case "annotation":
			p.Annotations = []string{value}
		case "linger", "return":
			s.onRemoval[name], p.IgnoresCordon = option, option == "return"
		default:
			return setFlag(option, map[string]*bool{
				"ready": &p.Ready, "empty-dir": &p.EmptyDir, "mirror": &p.Mirror, "finished": &p.Finished, "unbound": &p.Unbound,
				"pending": &p.Pending, "terminating": &p.Terminating, "one-shot": &p.OneShot, "critical": &p.Critical,
			})
		}
		return true
	})
	s.put(p)
}

func (s *story) editBudget(name, options string) {
	app, _, _ := strings.Cut(name, "-")
	b := cmp.Or(find[event.Budget](s.fakeCluster, name), &event.Budget{Ref: s.ref("ns", name), Selector: selectorOf("app:" + app)})
	b.Generation++
	b.Version, b.NeverAllows = strconv.FormatUint(s.version, 10), false
	s.parseOptions(options, func(option, value string) bool {
		if option != "owned" {
			b.Allowed, _ = strconv.Atoi(value)
		}
		return option == "allows" || setFlag(option, map[string]*bool{"tight": &b.NeverAllows, "allows-unready": &b.AllowsUnready, "owned": &b.Owned})
	})
	s.put(b)
}

// editRollout merges a YAML fragment into the spec. A new rollout selects the DaemonSet "driver" by default.
func (s *story) editRollout(name, fragment string) {
	r := find[event.Rollout](s.fakeCluster, name)
	if r == nil {
		r = &event.Rollout{Ref: s.ref("", name), Created: s.wall()}
		s.specs[name] = &v1alpha1.NodeRolloutSpec{}
	}
	spec := s.specs[name]
	require.NoError(s.t, yaml.UnmarshalStrict([]byte("{"+fragment+"}"), spec))
	if spec.DaemonSets == nil && spec.NodeVersion == nil && spec.Maintenance == nil {
		spec.DaemonSets = []v1alpha1.DaemonSetGroup{{Namespace: "ns", Names: []string{"driver"}}}
	}
	var err error
	r.Invalid = ""
	if r.Spec, err = slim.Spec(*spec.DeepCopy(), s.annotatedVersion); err != nil {
		r.Invalid = err.Error()
	}
	r.Generation++
	s.put(r)
}

// deleteObject deletes the one object of this name. A DaemonSet takes its pods along, or with "orphan" leaves them.
func (s *story) deleteObject(name, how string) {
	objects := all[event.Object](s.fakeCluster)
	at := slices.IndexFunc(objects, func(o event.Object) bool { return o.Identity().Name == name })
	require.GreaterOrEqual(s.t, at, 0, "nothing is called %s", name)
	if r := find[event.Rollout](s.fakeCluster, name); r != nil && r.HasFinalizer && how != "force" {
		r.Deleting = true
		s.put(r)
		return
	}
	s.remove(objects[at])
	for _, pod := range all[*event.Pod](s.fakeCluster) {
		switch owned := pod.DaemonSet == objects[at].Identity().UID; {
		case owned && how == "orphan":
			s.editPod(pod.Name, "bare")
		case owned || pod.Node == name:
			s.remove(pod)
		}
	}
}

// applyHarnessVerb carries out the verbs that are about rollbook, time or the output, and not about an object in the cluster.
func (s *story) applyHarnessVerb(verb, argument string) {
	span, _ := time.ParseDuration(argument)
	switch verb {
	case "wait":
		s.run(span)
	case "jump":
		s.skew += span
	case "hold":
		s.unsentAction = event.Action(argument)
	case "send":
		// The commands go out at once, so their results arrive in one batch with the lines that follow.
		s.execute()
	case "catch-up":
		s.changes, s.unseen = append(s.changes, s.unseen...), nil
	case "forbid-watch":
		s.changes = append(s.changes, event.Input{Body: &event.View{Kind: event.Kind(argument), Forbidden: true}})
	case "unserve":
		s.changes = append(s.changes, event.Input{Body: &event.View{Kind: event.Kind(argument), Synced: true, NotServed: true}})
	case "lose-watch":
		s.changes = append(s.changes, event.Input{Body: &event.View{Kind: event.Kind(argument)}})
	case "restart":
		s.now += span
		s.start()
	case "lose-journal":
		s.log, s.auditor = &memoryLog{}, audit.New(audit.Scope{})
		s.start()
	case "forbid-volumes":
		s.volumesForbidden = true
	case "marks":
		s.showMarks = true
	default:
		s.t.Fatalf("unknown verb %q", verb)
	}
}
