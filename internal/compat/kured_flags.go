package compat

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// kuredFlags are the flags of kured that a rollout has a counterpart for.
type kuredFlags struct {
	// set has all of kured's flags, and knows which were given.
	set *pflag.FlagSet

	sentinel, sentinelCommand string
	period                    time.Duration

	days                         []string
	startTime, endTime, timeZone string

	concurrency      int64
	lockReleaseDelay time.Duration

	drainPodSelector         string
	drainDelay, drainTimeout time.Duration

	blockingPods                    []string
	prometheusURL, alertFilter      string
	alertMatchOnly, alertFiringOnly bool

	preRebootLabels []string

	rebootMethod, rebootCommand string
	rebootSignal                int
	rebootDelay                 time.Duration

	notifyURL, slackHookURL string
}

const (
	noLock     = "rollbook needs no lock on a DaemonSet"
	ownWords   = "rollbook words its own messages, and sends none for a node that goes well"
	ownMetrics = "rollbook's own pod serves its metrics, and alerts on kured_reboot_required stop working"
)

// kuredDropped has the flags without a counterpart, and what happens instead.
var kuredDropped = map[string]string{
	"annotate-nodes":               "a node in progress has the label rollbook.dev/state, and spec.whileClaimed can add annotations",
	"drain-grace-period":           "each pod gets its own grace period",
	"ds-name":                      noLock,
	"ds-namespace":                 noLock,
	"force-reboot":                 "a node whose drain times out is uncordoned, and is not rebooted",
	"lock-annotation":              noLock + ", and notices kured's only under its default name",
	"lock-ttl":                     "a node that does not come back within spec.readyTimeout halts the rollout, unless you raise spec.maxFailed",
	"log-format":                   "a rollout has no log of its own",
	"message-template-drain":       ownWords,
	"message-template-reboot":      ownWords,
	"message-template-uncordon":    ownWords,
	"metrics-host":                 ownMetrics,
	"metrics-port":                 ownMetrics,
	"post-reboot-node-labels":      "each label of spec.whileClaimed returns to the value that it had, or is removed, and no other is set",
	"prefer-no-schedule-taint":     "the nodes that wait get the PreferNoSchedule taint rollbook.dev/outdated",
	"skip-wait-for-delete-timeout": "a terminating pod is waited for",
	"slack-channel":                "the webhook decides the channel",
	"slack-username":               "the webhook decides the sender's name",
}

// newKuredFlags returns the flags with kured's names, types and defaults. kured parses them with the same library.
func newKuredFlags() *kuredFlags {
	set := pflag.NewFlagSet("kured", pflag.ContinueOnError)
	f := &kuredFlags{set: set}
	set.String("node-id", "", "")
	set.StringVar(&f.sentinel, "reboot-sentinel", defaultSentinel, "")
	set.StringVar(&f.sentinelCommand, "reboot-sentinel-command", "", "")
	set.DurationVar(&f.period, "period", time.Hour, "")
	set.StringSliceVar(&f.days, "reboot-days", []string{"su", "mo", "tu", "we", "th", "fr", "sa"}, "")
	set.StringVar(&f.startTime, "start-time", "0:00", "")
	set.StringVar(&f.endTime, "end-time", "23:59:59", "")
	set.StringVar(&f.timeZone, "time-zone", "UTC", "")
	set.Int64Var(&f.concurrency, "concurrency", 1, "")
	set.DurationVar(&f.lockReleaseDelay, "lock-release-delay", 0, "")
	set.StringVar(&f.drainPodSelector, "drain-pod-selector", "", "")
	set.DurationVar(&f.drainDelay, "drain-delay", 0, "")
	set.DurationVar(&f.drainTimeout, "drain-timeout", 0, "")
	set.StringArrayVar(&f.blockingPods, "blocking-pod-selector", nil, "")
	set.StringVar(&f.prometheusURL, "prometheus-url", "", "")
	set.StringVar(&f.alertFilter, "alert-filter-regexp", "", "")
	set.BoolVar(&f.alertMatchOnly, "alert-filter-match-only", false, "")
	set.BoolVar(&f.alertFiringOnly, "alert-firing-only", false, "")
	set.StringSliceVar(&f.preRebootLabels, "pre-reboot-node-labels", nil, "")
	set.StringVar(&f.rebootMethod, "reboot-method", "command", "")
	set.StringVar(&f.rebootCommand, "reboot-command", "/bin/systemctl reboot", "")
	set.IntVar(&f.rebootSignal, "reboot-signal", 39, "")
	set.DurationVar(&f.rebootDelay, "reboot-delay", 0, "")
	set.StringVar(&f.notifyURL, "notify-url", "", "")
	set.StringVar(&f.slackHookURL, "slack-hook-url", "", "")
	for name := range kuredDropped {
		set.String(name, "", "")
	}
	// These two are switches, so the next argument is not their value.
	set.Lookup("annotate-nodes").NoOptDefVal = "true"
	set.Lookup("force-reboot").NoOptDefVal = "true"
	return f
}

func (f *kuredFlags) names() (names []string) {
	f.set.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}

// valueMatters is false for a flag of which the rollout needs at most to know that it is set.
func valueMatters(name string) bool {
	return kuredDropped[name] == "" && name != "node-id" && name != "notify-url" && name != "slack-hook-url"
}

var flagValueHints = map[string]string{
	"bool":        "true or false",
	"duration":    "a duration such as 90s or 1h",
	"int":         "a whole number",
	"int64":       "a whole number",
	"stringSlice": "a list with commas between its entries",
}

// setKuredFlag sets a flag, or adds to one that is a list. source is the flag or the variable, as the user wrote it.
func (c *conversion) setKuredFlag(flags *kuredFlags, flag *pflag.Flag, source string, value envValue) error {
	switch {
	case value.from != "" && valueMatters(flag.Name):
		c.pause(fmt.Sprintf("%s comes from %s, which import cannot read, and is left out", source, value.from))
		return nil
	case value.from != "":
		value.text = value.from
	// kured's manifest writes an empty value like this in its comments, though no shell removes the quotes.
	case value.text == `""` && flag.Name != "alert-filter-regexp":
		value.text = ""
	case strings.Contains(value.text, "{{") && flag.Name == "prometheus-url":
		return needsValue(source, "{{ … }}") // The rest can hold a password.
	case strings.Contains(value.text, "{{") && valueMatters(flag.Name):
		return needsValue(source, value.text)
	}
	if flags.set.Set(flag.Name, value.text) != nil {
		return badValue(source, value.text, flagValueHints[flag.Value.Type()])
	}
	return nil
}

// badValue is the error for a value that kured would refuse too.
func badValue(flag, value, want string) error {
	if variable.MatchString(value) {
		return needsValue(flag, value)
	}
	return fmt.Errorf("%s: %q is not %s; correct it", flag, value, want)
}
