package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const (
	head   = "apiVersion: rollbook.dev/v1alpha1\nkind: NodeRollout\nmetadata:\n  name: driver\n"
	clean  = head + "spec:\n  daemonSets:\n  - {namespace: gpu, names: [driver]}\n  maxParallel: 2\n  paused: true\n"
	asJSON = `{"apiVersion": "rollbook.dev/v1alpha1", "kind": "NodeRollout", "metadata": {"name": "driver"},
	"spec": {"daemonSets": [{"namespace": "gpu", "names": ["driver"]}], "maxParallel": 2, "paused": true}}`
	other = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "x"}, "data": {"a": "\ud83d\ude00"}}`
)

// readRollouts returns the rollouts in a text, with their defaults, as JSON.
func readRollouts(text string) (rollouts []string, err error) {
	objects, err := Read("f", strings.NewReader(text))
	for _, o := range objects {
		if is, err := o.Is(RolloutKind); err != nil {
			return nil, err
		} else if !is {
			continue
		}
		u, err := Rollout(o)
		if err != nil {
			return nil, o.Wrap(err)
		}
		data, err := u.MarshalJSON()
		if err != nil {
			return nil, err
		}
		rollouts = append(rollouts, string(data))
	}
	return rollouts, err
}

func savedForms(t testing.TB) map[string]string {
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, mark).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		require.NoError(t, err)
		return text
	}
	return map[string]string{
		"CRLF and a BOM":        "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"PowerShell":            utf16(unicode.LittleEndian, unicode.UseBOM),
		"big-endian":            utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16 without a mark": utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"Latin-1 in a comment":  "# f\xfcr alle\n" + clean,
		"a BOM and Latin-1":     "\uFEFF# f\xfcr alle\n" + clean,
		"a last line of 4 KiB":  strings.TrimSuffix(clean, "  paused: true\n") + fmt.Sprintf("%-4096s", "  paused: true"),
		"joined files":          "---\n# nothing\n---\napiVersion: v1\nkind: Namespace\n---\n\uFEFF" + clean + "---\n",
		"JSON":                  asJSON,
		"a JSON stream":         other + "\n" + asJSON,
		"JSON documents":        other + "\n---\n" + asJSON,
		"a JSON array":          "[" + other + "," + asJSON + "]",
		"a List":                `{"apiVersion": "v1", "kind": "List", "items": [` + other + "," + asJSON + "]}",
		"flow style":            strings.NewReplacer(`"`, "", "\t", " ").Replace(asJSON),
		"YAML 1.1":              strings.Replace(clean, "true", "yes", 1),
		"a merge":               strings.Replace(clean, "  maxParallel: 2", "  <<: {maxParallel: 9, paused: false}\n  maxParallel: 2", 1),
		"an empty field":        clean + "  drain:\n",
		"kubectl get": strings.Replace(clean, "  name: driver\n", "  name: driver\n  uid: u\n  creationTimestamp: 2026-01-02T03:04:05Z\n  generation: 3\n", 1) +
			"status: {phase: Complete}\n",
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	want, err := readRollouts(clean)
	require.NoError(t, err)
	require.Len(t, want, 1)
	assert.Contains(t, want[0], `"maxParallel":2,"maxRestarts":5,"maxUnavailable":"25%"`)
	assert.NotContains(t, want[0], "status")
	for form, text := range savedForms(t) {
		got, err := readRollouts(text)
		assert.NoError(t, err, form)
		assert.Equal(t, want, got, form)
	}
}

func TestAWrongFileIsRefusedWithItsCause(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, wrong := range []struct{ text, want string }{
		{"# nothing\n", "f holds no object"},
		{"\x1f\x8b\x08\x00\x00", "not text"},
		{"Rollouts\n---\n" + clean, "line 1: this is plain text"},
		{strings.Repeat("#", maxSize+1), "limit of 16 MiB"},
		{"[" + strings.Repeat("0,", maxEntries+1) + "]", "limit of 2,000,000"},
		{strings.Repeat("-\n", maxEntries+1), "limit of 2,000,000"},
		{strings.Repeat("-\r", maxEntries+1), "limit of 2,000,000"},
		{strings.Repeat("-\u0085", maxEntries+1), "limit of 2,000,000"},
		{strings.Repeat("?\n", maxEntries+1), "limit of 2,000,000"},
		{strings.Repeat("{}", maxEntries+1), "limit of 2,000,000"},
		{strings.Repeat("a:\n", maxYAMLEntries+1), "limit of 1,000,000 for YAML"},
		{strings.Repeat("---\n", maxDocuments+2), "more documents than the limit of 50,000"},
		{strings.Repeat("null ", maxDocuments+1), "more documents than the limit of 50,000"},
		{clean + "  mode: {{ .Values.mode }}\n", "line 10: mode has a key that is not text; if this is a template"},
		{"{% if gpu %}\n" + clean, "line 1 looks like a template"},
		{clean + "  maxFailed: 4294967296\n", "spec.maxFailed: "},
		{clean + "  maxRestarts: 99999999999999999999999\n", "spec.maxRestarts: "},
		{strings.Repeat("[", 200) + strings.Repeat("]", 200), "nested more than 100 deep"},
		{strings.Repeat("[", 100_000), "nested more than 100 deep"},
		{"a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "nested more than 100 deep"},
		{"a: &a [*a]", "aliases expand"},
		{"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 17) + "]", "aliases expand"},
		{other + "\n---\n" + clean + "  paused: false\n", `line 12: duplicate field "paused"`},
		{other + "\n---\n" + clean + "\tmode: Drain\n", "line 12 is indented with a tab"},
		{clean + "...\n" + clean, "not valid YAML"},
		{"  apiVersion: v1\n  kind: Namespace\n" + clean, "not valid YAML"},
		{asJSON + "\n" + clean, "not valid YAML"},
		{strings.ReplaceAll(clean+"---\n"+clean, "\n", "\r"), "line 10: kubectl would ignore this document"},
		{"--- " + asJSON, "put --- on a line of its own"},
		{clean + "  maxFailed: .inf\n", "cannot be converted to JSON"},
		{head + "spec:\n  daemonSets:\n    namespace: gpu\n", "spec.daemonSets: must be a list; start each entry with a dash"},
		{clean + "  waves: [" + strings.Repeat("0,", 30_000) + "]\n", "spec.waves: has 30000 entries, and the limit is 32"},
		{head, "spec: is required"},
		{clean + "  readyTimeout: 0s\n", "spec.readyTimeout: must be a duration above zero"},
		{clean + "  nodeVersion: {version: v1.30.0, agent: {}}\n", "spec: needs exactly one of spec.daemonSets, spec.nodeVersion and spec.maintenance"},
		{bomb, "aliases expand"},
		{clean + clean, `line 10: duplicate field "apiVersion"`},
		{strings.Replace(asJSON, `"paused"`, `"maxParallel": 3, "paused"`, 1), `duplicate field "spec.maxParallel"`},
		{clean + "\tmode: Drain\n", "line 10 is indented with a tab"},
		{"```yaml\n" + clean + "```\n", "line 1 is a Markdown fence"},
		{strings.Replace(clean, "kind: ", "kind:\u00a0", 1), "line 2 has a no-break space"},
		{clean + "  mode: Dr\xe4in\n", "line 1: a value in this document is not UTF-8"},
		{strings.Replace(clean, "kind", "knid", 1), `unknown field "knid"; did you mean "kind"?`},
		{strings.Replace(clean, "NodeRollout", "NodeRolout", 1), "did you mean NodeRollout"},
		{strings.Replace(clean, "NodeRollout", "ＮｏｄｅＲｏｌｌｏｕｔ", 1), "did you mean NodeRollout"},
		{strings.Replace(clean, "NodeRollout", `"  NodeRollout  "`, 1), "did you mean NodeRollout"},
		{strings.Replace(clean, "v1alpha1", "v1", 1), "of rollbook.dev/v1alpha1?"},
		{strings.Replace(clean, "  name:", "  nmae:", 1), `unknown field "metadata.nmae"; did you mean "name"?`},
		{strings.Replace(clean, "name: driver", "name: Driver", 1), "metadata.name"},
		{"---\n" + clean + "  drain: {forse: true}\n", `f: line 2: NodeRollout driver: unknown field "spec.drain.forse"; did you mean "force"?`},
		{clean + "  maxUnavailable: 1.5\n", "spec.maxUnavailable: must be a whole number or a percentage"},
		{clean + "  waves: [{name: a}, {name: a}]\n", `spec.waves[1]: Duplicate value: {"name":"a"}; it is in the list twice`},
		{clean + "  whileClaimed: {labels: {a: true}}\n", `spec.whileClaimed.labels.a: must be of type string: "boolean"; put the value in quotes`},
		{clean + "  hooks: [{name: a, before: {job: {spec: {containers: [{imgae: a}]}}}}]\n", `unknown field "spec.hooks[0].before.job.spec.containers[0].imgae"; did you mean "image"?`},
		{clean + "  hooks: [{name: a, after: {job: {spec: {containers: [{env: [{value: 1}]}]}}}}]\n", "spec.hooks[0].after.job.spec.containers[0].env[0].value: must be text, in quotes"},
		{clean + "  prepare: {job: {spec: {containers: [{command: a}]}}}\n", "spec.prepare.job.spec.containers[0].command: must be a list, not text"},
		{clean + "  mode: Observe\n  waves: [{name: a}]\n", "spec.waves: does not apply in mode Observe"},
	} {
		_, err := readRollouts(wrong.text)
		assert.ErrorContains(t, err, wrong.want)
	}
}

// YAML's specification says the opposite, but plan must see what kubectl would apply.
func TestAMergeOverridesTheKeysBeforeIt(t *testing.T) {
	rollouts, err := readRollouts(clean + "  <<: {maxParallel: 9}\n")
	require.NoError(t, err)
	assert.Contains(t, rollouts[0], `"maxParallel":9`)
}

func TestAWaveTakesANumberOrAPercentageOfNodes(t *testing.T) {
	wave := func(size string) error {
		_, err := readRollouts(clean + "  waves: [{name: a, size: " + size + "}]\n")
		return err
	}
	for _, size := range []string{"1", "1000000", "1%", "100%"} {
		assert.NoError(t, wave(size), size)
	}
	for _, size := range []string{"0", "-1", "1000001", "0%", "01%", "101%", `"5"`, `""`, "many"} {
		assert.ErrorContains(t, wave(size), "spec.waves[0].size: must be a number from 1, or a percentage from 1% to 100%", size)
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range savedForms(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rollouts, err := readRollouts(text)
		if err != nil {
			require.Regexp(t, `^f[: ]`, err.Error(), "an error starts with the name of the file")
		}
		for _, rollout := range rollouts {
			again, err := readRollouts(rollout)
			require.NoError(t, err)
			require.Equal(t, []string{rollout}, again)
		}
	})
}
