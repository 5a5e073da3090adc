package compat_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/compat"
	"github.com/rollbook/rollbook/internal/manifest"
)

// convertKured imports the one policy in a file, after replacing some of its text. Every secret in these tests starts with hush.
func convertKured(t *testing.T, file string, replacements ...string) (result *compat.Result, err error) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + file)
	require.NoError(t, err)
	objects, err := manifest.Read("f", strings.NewReader(strings.NewReplacer(replacements...).Replace(string(text))))
	require.NoError(t, err)
	importer := compat.NewImporter(objects, "")
	for _, o := range objects {
		r, err := importer.Import(o)
		if err != nil {
			assert.NotContains(t, err.Error(), "hush")
			return nil, err
		} else if r != nil {
			require.Nil(t, result, "a second object was imported")
			result = r
		}
	}
	require.NotNil(t, result)
	printed, err := yaml.Marshal(result)
	require.NoError(t, err)
	assert.NotContains(t, string(printed), "hush")
	return result, nil
}

// mustConvertKured also checks that the API server would accept the rollout.
func mustConvertKured(t *testing.T, file string, replacements ...string) *compat.Result {
	t.Helper()
	r, err := convertKured(t, file, replacements...)
	require.NoError(t, err)
	data, err := compat.WithSampleValues(r.Rollout)
	require.NoError(t, err)
	objects, err := manifest.Read("f", strings.NewReader(string(data)))
	require.NoError(t, err)
	_, err = manifest.Rollout(objects[0])
	require.NoError(t, err)
	return r
}

// withArgs, withEnv and the like are replacements for kured.yaml.
func withArgs(args ...string) []string {
	var list strings.Builder
	for _, arg := range args {
		list.WriteString(strconv.Quote(arg) + ", ")
	}
	return []string{"        command:\n", "        args: [" + list.String() + "]\n        command:\n"}
}

func withEnv(entries ...string) []string {
	return []string{"        env:\n", "        env:\n        - " + strings.Join(entries, "\n        - ") + "\n"}
}

func withPodField(field string) []string { return []string{"hostPID: true", field} }

func withContainerField(field string) []string {
	return []string{"securityContext: {privileged: true}", field}
}

func kuredWith(t *testing.T, replacements ...[]string) *compat.Result {
	t.Helper()
	return mustConvertKured(t, "kured.yaml", slices.Concat(replacements...)...)
}

func script(r *compat.Result) string {
	return r.Rollout.Spec.NodeVersion.Job.Spec.Containers[0].Args[0]
}

func TestKuredsManifestBecomesTheRebootExampleOnDemand(t *testing.T) {
	r := kuredWith(t)
	assert.Equal(t, "kured", r.Rollout.Name)
	assertWarns(t, r, "turn kured off", "--set sentinel.enabled=true --set sentinel.file=/var/run/reboot-required\n", "emptyDir", "does not look at taints")

	text, err := os.ReadFile("../../deploy/examples/reboot.yaml")
	require.NoError(t, err)
	var example v1alpha1.NodeRollout
	require.NoError(t, yaml.Unmarshal(text, &example))
	commands := &example.Spec.NodeVersion.Job.Spec.Containers[0].Args[0]
	*commands = regexp.MustCompile(`(?m)^(#.*)?\n`).ReplaceAllString(strings.Replace(*commands, "systemctl", "/bin/systemctl", 1), "")
	assert.Equal(t, example.Spec.NodeVersion.Job, r.Rollout.Spec.NodeVersion.Job)

	r.Rollout.Spec.NodeVersion.Job = nil
	assertYAML(t, `
nodeVersion: {when: RebootRequired, verify: Reboot}
maxParallel: 1
maxUnavailable: 100%
cordonedNodes: Upgrade
drain: {force: true, deleteEmptyDirData: true, timeout: 8760h0m0s}`, r.Rollout.Spec)
}

func TestKuredsChartWithEveryOption(t *testing.T) {
	r := mustConvertKured(t, "kured-chart.yaml")
	assert.Regexp(t, `(?s)\nsleep 90\n.*\n/sbin/shutdown -r now\n$`, script(r))
	r.Rollout.Spec.NodeVersion = nil
	assertYAML(t, `
nodeSelector: {matchLabels: {kubernetes.io/os: linux}, matchExpressions: [{key: pool, operator: In, values: [web, batch]}]}
maxParallel: 2
maxUnavailable: 100%
cordonedNodes: Upgrade
minReady: 5m0s
readyTimeout: 31m30s
windows: [{days: [Wed, Sat, Sun], start: "02:00", end: "05:30", timeZone: Europe/Berlin}]
waitFor: {cordon: false, podSelector: {matchExpressions: [{key: job, operator: In, values: [backup, restore]}]}}
drain:
  force: true
  deleteEmptyDirData: true
  delay: 45s
  timeout: 20m0s
  only: {podSelector: {matchExpressions: [{key: app, operator: NotIn, values: [storage]}]}}
  rules: [{action: Await, order: -1, podSelector: {matchLabels: {cost: high}, matchExpressions: [{key: tier, operator: NotIn, values: [spot]}]}}]
gates:
- name: alerts
  prometheus: {url: "http://prometheus.monitoring:9090", query: 'ALERTS{alertname!~".*(?:^(Watchdog|Info\\w+)$).*",alertstate="firing"}'}
whileClaimed: {labels: {serving: "false"}}
notify: [{credentials: chat, events: [Started, Stalled, Halted, NodeFailed, Complete]}]`, r.Rollout.Spec)
	assertWarns(t, r, "sentinel.file=/run/updates/needs-reboot --set sentinel.interval=10m0s", "the label pool of", "create secret generic chat", "became Await rules")

	for _, flag := range strings.Fields(`annotate-nodes drain-grace-period ds-name ds-namespace force-reboot lock-annotation lock-ttl log-format
		message-template-drain message-template-reboot message-template-uncordon metrics-host metrics-port new-token post-reboot-node-labels
		prefer-no-schedule-taint skip-wait-for-delete-timeout slack-channel slack-hook-url slack-username`) {
		about := slices.DeleteFunc(slices.Clone(r.Warnings), func(warning string) bool { return !strings.HasPrefix(warning, "--"+flag+" ") })
		assert.Len(t, about, 1, flag)
	}
}

func TestKuredsWindows(t *testing.T) {
	for args, want := range map[string]string{
		"--reboot-days=sun,mon,tue,wed,thu,fri,sat --end-time=23:59:59 --time-zone=Asia/Tokyo": `null`,
		"--reboot-days=mo,MON,1,":                            `[{days: [Mon], start: "00:00", end: "24:00", timeZone: UTC}]`,
		"--start-time=9 --end-time=03:30pm":                  `[{start: "09:00", end: "15:30", timeZone: UTC}]`,
		"--start-time=10pm --end-time=04:00:00":              `[{start: "22:00", end: "04:00", timeZone: UTC}]`,
		"--start-time=22:00 --end-time=4:00 --reboot-days=6": `[{days: [Sat], start: "00:00", end: "04:00", timeZone: UTC}, {days: [Sat], start: "22:00", end: "24:00", timeZone: UTC}]`,
		"--end-time=6am --time-zone=Local":                   `[{start: "00:00", end: "06:00", timeZone: UTC}]`,
		"--end-time=6am --time-zone=${ZONE}":                 `[{start: "00:00", end: "06:00", timeZone: "${ZONE}"}]`,
	} {
		t.Run(args, func(t *testing.T) {
			assertYAML(t, want, kuredWith(t, withArgs(strings.Fields(args)...)).Rollout.Spec.Windows)
		})
	}
}

func TestKuredsAlertFilterBlocksOnTheSameNames(t *testing.T) {
	const filter = `^Disk|Down$|"\d`
	matcher := regexp.MustCompile(`^ALERTS\{alertname(=~|!~)(".*")\}$`)
	for _, matchOnly := range []bool{false, true} {
		r := kuredWith(t, withArgs("--prometheus-url=http://p", "--alert-filter-regexp="+filter, fmt.Sprint("--alert-filter-match-only=", matchOnly)))
		parts := matcher.FindStringSubmatch(r.Rollout.Spec.Gates[0].Prometheus.Query)
		require.NotNil(t, parts)
		pattern, err := strconv.Unquote(parts[2])
		require.NoError(t, err)
		for _, alert := range []string{"DiskFull", "NodeDiskFull", "NodeDown", "DownSoon", `a"1b`} {
			selected := regexp.MustCompile("^(?s:"+pattern+")$").MatchString(alert) == (parts[1] == "=~")
			assert.Equal(t, regexp.MustCompile(filter).MatchString(alert) == matchOnly, selected, alert)
		}
	}
	r := kuredWith(t, withArgs("--prometheus-url=https://me:hush@p/prom?token=hush", "--alert-filter-match-only"))
	assertYAML(t, "{url: https://p/prom, query: ALERTS}", r.Rollout.Spec.Gates[0].Prometheus)
	assertWarns(t, r, "password or query of --prometheus-url")
}

func TestTheWaysToGiveKuredAFlag(t *testing.T) {
	const variable = `{name: KURED_CONCURRENCY, value: "4"}`
	configMap := []string{"apiVersion: v1\nkind: ServiceAccount", `{apiVersion: v1, kind: ConfigMap, metadata: {name: cm, namespace: other}, data: {CONCURRENCY: "9"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: cm}, data: {CONCURRENCY: "4"}}
---
apiVersion: v1
kind: ServiceAccount`}
	for name, replacements := range map[string][][]string{
		"two arguments":       {withArgs("--force-reboot", "--concurrency", "4", "--other", "hush", "-v=2")},
		"the last of several": {withArgs("--concurrency=2", "--concurrency=4")},
		"no command":          {{"        command:\n        - /usr/bin/kured\n", "        args:\n        - --concurrency=4\n"}},
		"behind an init":      {{"- /usr/bin/kured\n", "- tini\n        - --\n        - kured\n        - --concurrency=4\n"}},
		"a variable wins":     {withArgs("--concurrency=2"), withEnv(variable)},
		"an old release":      {withArgs("--concurrency=4"), withEnv(`{name: KURED_CONCURRENCY, value: "2"}`), {":1.23.0", ":1.16.1"}},
		"a renamed image":     {withEnv(variable), {"kubereboot/kured:1.23.0", "rebooter"}},
		"a reference":         {withArgs("--concurrency=$(B)"), withEnv(`{name: A, value: "4"}`, `{name: B, value: $(A)}`)},
		"a ConfigMap's key":   {configMap, withEnv(`{name: KURED_CONCURRENCY, valueFrom: {configMapKeyRef: {name: cm, key: CONCURRENCY}}}`)},
		"envFrom":             {configMap, withContainerField("envFrom: [{prefix: KURED_, configMapRef: {name: cm}}]")},
	} {
		t.Run(name, func(t *testing.T) {
			spec := kuredWith(t, replacements...).Rollout.Spec
			assert.Equal(t, "4", spec.MaxParallel.String())
			assert.False(t, spec.Paused)
		})
	}
	r := kuredWith(t, withArgs("--reboot-days=mon", "--peroid=1h"), withEnv(
		`{name: KURED_REBOOT_DAYS, value: tue}`, `{name: KURED_BLOCKING_POD_SELECTOR, value: a=b}`, `{name: KURED_TIMEZONE, value: hush}`))
	assert.Equal(t, []string{"Mon", "Tue"}, r.Rollout.Spec.Windows[0].Days)
	assert.Nil(t, r.Rollout.Spec.WaitFor)
	assertWarns(t, r, "KURED_BLOCKING_POD_SELECTOR is dropped", "did you mean KURED_TIME_ZONE?", "did you mean --period?")
}

func TestKuredsChatAddressIsNeverNeeded(t *testing.T) {
	const secret = "valueFrom: {secretKeyRef: {name: s, key: k}}"
	for _, replacements := range [][][]string{
		{withArgs("--slack-hook-url", "https://hush")},
		{withArgs("--notify-url=${hush}")},
		{withEnv("{name: KURED_NOTIFY_URL, " + secret + "}")},
		{withEnv("{name: TOKEN, " + secret + "}"), withArgs("--notify-url=slack://$(TOKEN)@hush")},
	} {
		spec := kuredWith(t, replacements...).Rollout.Spec
		assert.Len(t, spec.Notify, 1, replacements)
		assert.False(t, spec.Paused, replacements)
	}
	assert.Empty(t, kuredWith(t, withArgs(`--notify-url=""`)).Rollout.Spec.Notify)
}

func TestAKuredThatImportCannotMatchIsPaused(t *testing.T) {
	affinity := func(terms string) []string {
		return withPodField("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}}")
	}
	for _, tc := range []struct {
		replacements []string
		cause        string
	}{
		{withArgs("--reboot-days="), "has no day"},
		{withArgs("--blocking-pod-selector="), "an empty --blocking-pod-selector"},
		{withEnv("{name: KURED_START_TIME, valueFrom: {secretKeyRef: {name: s, key: k}}}"), "KURED_START_TIME comes from Secret s"},
		{withEnv("{name: KURED_END_TIME, valueFrom: {configMapKeyRef: {name: cm, key: k}}}"), "KURED_END_TIME comes from ConfigMap cm"},
		{withContainerField("envFrom: [{secretRef: {name: s}}]"), "from Secret s"},
		{withContainerField("envFrom: [{configMapRef: {name: cm}}]"), "from ConfigMap cm"},
		{withEnv(slices.Concat([]string{"{name: A, value: x}"}, slices.Repeat([]string{"{name: A, value: $(A)$(A)}"}, 99), []string{"{name: KURED_PERIOD, value: $(A)}"})...), "128 KiB"},
		{affinity("{matchExpressions: [{key: a, operator: Exists}]}, {matchExpressions: [{key: b, operator: Exists}]}"), "node affinity"},
		{affinity(`{matchExpressions: [{key: a, operator: Gt, values: ["1"]}]}`), "node affinity"},
		{affinity("{matchFields: [{key: metadata.name, operator: In, values: [a]}]}"), "node affinity"},
	} {
		r := kuredWith(t, tc.replacements)
		assert.True(t, r.Rollout.Spec.Paused, tc.cause)
		assertWarns(t, r, tc.cause)
	}
}

func TestAKuredThatDoesNotTolerateTheControlPlaneLeavesItOut(t *testing.T) {
	r := kuredWith(t, []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"})
	assertYAML(t, "matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}]", r.Rollout.Spec.NodeSelector)
}

func TestKuredsSentinel(t *testing.T) {
	for _, tc := range []struct {
		replacements []string
		want         string
	}{
		{withArgs("--reboot-sentinel=/sentinel-2/x"), "sentinel.file=/sentinel-2/x\n"},
		{[]string{"mountPath: /sentinel,", "mountPath: /sentinel/, subPath: os,"}, "sentinel.file=/var/run/os/reboot-required\n"},
		{withArgs("--reboot-sentinel-command=check hush"), "--reboot-sentinel-command has no counterpart"},
		{withArgs("--reboot-sentinel=/reboot"), "cannot watch a file directly in /"},
		{withArgs("--reboot-sentinel=/reboot"), "sentinel.file=/var/run/reboot-required\n"},
		{withArgs(`--reboot-sentinel=/run/it's a,b\c`), `sentinel.file='/run/it'\''s a\,b\\c'` + "\n"},
		{withArgs("--period=500ms"), "sentinel.interval=1s\n"},
		{withArgs("--period=90.1s"), "sentinel.interval=1m31s\n"},
	} {
		assertWarns(t, kuredWith(t, tc.replacements), tc.want)
	}
}

func TestASingleBlockingSelectorWarnsOfThePodsThatWaitForSkips(t *testing.T) {
	r := kuredWith(t, withArgs("--blocking-pod-selector=app=backup"))
	assertYAML(t, "{cordon: false, podSelector: {matchLabels: {app: backup}}}", r.Rollout.Spec.WaitFor)
	assertWarns(t, r, "does not wait for the pods of DaemonSets or for static pods")
}

func TestKuredsCommandsAndMessagesMayMentionAFlag(t *testing.T) {
	r := kuredWith(t, withArgs("--reboot-command=/usr/local/bin/reboot.sh --period 5", "--reboot-sentinel-command=check --period 5", "--message-template-drain=%s waits for --drain-delay"))
	assert.Regexp(t, "\n/usr/local/bin/reboot.sh --period 5\n$", script(r))
}

func TestNoPartOfPrometheussPasswordIsPrinted(t *testing.T) {
	for _, address := range []string{
		"http://admin:1234/hush@prom:9090", "http://admin:1234#hush@prom:9090", "http://admin:1234?hush@prom:9090", "http://admin:a@hush/1234@prom", "http://admin:hush@{{ .host }}", "HTTP://admin:hush@prom",
	} {
		_, err := convertKured(t, "kured.yaml", withArgs("--prometheus-url="+address)...)
		require.ErrorContains(t, err, "--prometheus-url: ", address)
		assert.NotContains(t, err.Error(), "1234")
	}
	assert.Equal(t, "http://prom", kuredWith(t, withArgs("--prometheus-url=http://admin:a@hush@prom")).Rollout.Spec.Gates[0].Prometheus.URL)
}

func TestKuredsRebootCommand(t *testing.T) {
	assert.Regexp(t, "\nkill -37 1\n$", script(kuredWith(t, withArgs("--reboot-method=signal", "--reboot-signal=37"))))

	r := kuredWith(t, withArgs(`--reboot-command=sh -c 'echo $$(date) && reboot'`))
	assert.True(t, strings.HasSuffix(script(r), "\nsh -c 'echo $$(date) && reboot'\n"), script(r))
	assertWarns(t, r, "read by the node's shell")
}

func TestAPodOfTheImportedJobRebootsOnlyOnce(t *testing.T) {
	r := kuredWith(t, withArgs(`--reboot-command=echo "going  down"`))
	commands := strings.Replace(script(r), "/var/lib/rollbook-reboot", filepath.Join(t.TempDir(), "mark"), 1)
	require.NotEqual(t, script(r), commands)
	run := func(pod string) string {
		shell := exec.CommandContext(t.Context(), "sh", "-c", commands)
		shell.Env = append(os.Environ(), "POD_UID="+pod)
		out, err := shell.Output()
		require.NoError(t, err)
		return string(out)
	}
	assert.Equal(t, "going  down\n", run("a"))
	assert.Contains(t, run("a"), "already asked")
	assert.Equal(t, "going  down\n", run("b"))
}

func TestAWrongKuredIsRefused(t *testing.T) {
	for want, replacements := range map[string][]string{
		`--concurrency: "two" is not a whole number`: withArgs("--concurrency=two"),
		"--concurrency: 2000000 is too large":        withArgs("--concurrency=2000000"),
		`KURED_PERIOD: "10" is not a duration`:       withEnv(`{name: KURED_PERIOD, value: "10"}`),
		`--period: "${PERIOD}" has a variable`:       withArgs("--period=${PERIOD}"),
		`--time-zone: "{{ .zone }}" has a variable`:  withArgs("--time-zone={{ .zone }}"),
		`--reboot-days: "mon-fri" is not a day`:      withArgs("--reboot-days=mon-fri"),
		`--start-time: "25:00" is not a time of day`: withArgs("--start-time=25:00"),
		"is never open":                                     withArgs("--start-time=3am", "--end-time=3:00"),
		`--time-zone: "Mars" is not a time zone`:            withArgs("--start-time=3am", "--time-zone=Mars"),
		"--drain-timeout: -1s is negative":                  withArgs("--drain-timeout=-1s"),
		"--blocking-pod-selector: unable to parse":          withArgs("--blocking-pod-selector=a in"),
		"--alert-filter-regexp: error parsing":              withArgs("--prometheus-url=http://p", "--alert-filter-regexp=("),
		"--prometheus-url: is not an address":               withArgs("--prometheus-url=me:hush@p"),
		`--pre-reboot-node-labels: "a" is not a label`:      withArgs("--pre-reboot-node-labels=a"),
		`--reboot-method: "kexec" is not command or signal`: withArgs("--reboot-method=kexec"),
		`--reboot-signal: "0" is not a signal`:              withArgs("--reboot-method=signal", "--reboot-signal=0"),
		"--reboot-command: is empty":                        withArgs("--reboot-command="),
		"--period: has no value":                            withArgs("--period", "--notify-url=hush"),
		"--notify-url: has other text":                      withArgs("--notify-url hush"),
		"--period: has other text":                          withArgs("--period=1h --notify-url=hush"),
		"through a script":                                  {"- /usr/bin/kured\n", "- sh\n        - -c\n        - exec kured --notify-url=hush\n"},
		`did you mean "command"?`:                           {"command:", "comand:"},
		"more than 1000 arguments":                          withArgs(slices.Repeat([]string{"a"}, 1000)...),
	} {
		_, err := convertKured(t, "kured.yaml", replacements...)
		assert.ErrorContains(t, err, want)
	}
}
