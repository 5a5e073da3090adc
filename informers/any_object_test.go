package informers_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

const (
	// maxObject is the API server's limit on a request, and twice what etcd stores by default. A test in test/e2e checks both.
	maxObject = 3 << 20
	// maxRecord is the journal's limit, less room for the parts of a fact that have a fixed size.
	maxRecord = 8<<20 - 256<<10
)

// rate is how many bytes an object and its record gain for each step of some growths.
type rate struct {
	growths        []growth
	object, record float64
}

func (r rate) ratio() float64 { return r.record / r.object }

// rateOf compares two sizes that are both beyond every count at which package slim cuts a list.
func (s sample) rateOf(t *testing.T, growths ...growth) rate {
	const count = 300
	small, large := s.grown(t, filling{count, "x"}, growths...), s.grown(t, filling{2 * count, "x"}, growths...)
	return rate{growths, float64(storedSize(t, large)-storedSize(t, small)) / count, float64(recordSize(t, large)-recordSize(t, small)) / count}
}

// steepestRates returns, for each list, map or text that makes the record grow, the growth that does so fastest.
func (s sample) steepestRates(t *testing.T) []rate {
	byPlace := map[string]rate{}
	for _, g := range s.growths() {
		// This quick look rules out the thousands of fields that no fact keeps.
		if recordSize(t, s.grown(t, filling{3, "x"}, g)) <= recordSize(t, s.grown(t, filling{1, "x"}, g)) {
			continue
		}
		if r, best := s.rateOf(t, g), byPlace[g.place()]; r.object > 0 && (best.growths == nil || r.ratio() > best.ratio()) {
			byPlace[g.place()] = r
		}
	}
	return slices.SortedFunc(maps.Values(byPlace), func(a, b rate) int {
		return cmp.Or(cmp.Compare(b.ratio(), a.ratio()), strings.Compare(a.growths[0].String(), b.growths[0].String()))
	})
}

// Trying each field at the largest size would take minutes. So this measures how fast each field, and each pair
// of fields, makes the record grow, and takes only the fastest of each sample to the largest size.
func TestTheLargestObjectOfEachKindIsWrittenAndReadBack(t *testing.T) {
	for i, s := range samples() {
		t.Run(string(s.kind), func(t *testing.T) {
			rates := s.steepestRates(t)
			if len(rates) == 0 {
				require.Contains(t, []event.Kind{event.Jobs, event.NodeMaintenances}, s.kind, "only these facts keep no list and no long text")
				return
			}
			for first, a := range rates {
				require.Less(t, a.ratio()*maxObject, float64(maxRecord), "%v", a.growths)
				for _, b := range rates[:first] {
					both := s.rateOf(t, a.growths[0], b.growths[0])
					require.LessOrEqual(t, both.record*maxObject, both.object*maxRecord, "%v", both.growths)
				}
			}
			// Later items are a little larger, because their numbers have more digits.
			objects, count := smallCluster(t), int(maxObject/rates[0].object)
			for objects[i] = nil; objects[i] == nil || storedSize(t, objects[i]) > maxObject; count -= count / 8 {
				objects[i] = s.grown(t, filling{count, "x"}, rates[0].growths...)
			}
			t.Logf("%v: an object of %d bytes has a record of %d", rates[0].growths, storedSize(t, objects[i]), recordSize(t, objects[i]))
			requireReadBack(t, objects)
		})
	}
}

// smallCluster returns one object for each sample. The rollout among them has work to do on the node.
func smallCluster(t *testing.T) (objects []runtime.Object) {
	for _, s := range samples() {
		objects = append(objects, s.grown(t, filling{}))
	}
	return objects
}

func TestEveryWatchedKindHasASampleThatIsRecorded(t *testing.T) {
	recorded := map[event.Kind]bool{}
	for _, e := range requireReadBack(t, smallCluster(t)) {
		if object, ok := e.Body.(event.Object); ok {
			recorded[object.Kind()] = true
		}
	}
	assert.ElementsMatch(t, event.Kinds, slices.Collect(maps.Keys(recorded)))
}

// oddTexts start with bytes that are not UTF-8, with characters that a cut at any length would split, and with control characters.
var oddTexts = []string{"", "\xff\xc3", "€€€ü😀", "\x00\x1b[2J\r\n", `"<\`, " "}

func TestObjectsWithOddValuesInAnyFieldAreWrittenAndReadBack(t *testing.T) {
	all := samples()
	growths := make([][]growth, len(all))
	for i, s := range all {
		growths[i] = s.growths()
	}
	for seed := range uint64(3 * len(oddTexts)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			f := filling{count: []int{1, 2, 70}[int(seed)/len(oddTexts)], text: oddTexts[int(seed)%len(oddTexts)]}
			objects := smallCluster(t)
			for i, s := range all {
				// Most objects stay as they are, so that the planner has a rollout to carry out among the odd ones.
				if random.IntN(3) == 0 {
					picked := slices.DeleteFunc(slices.Clone(growths[i]), func(growth) bool { return random.IntN(len(growths[i])) >= 100 })
					objects[i] = s.grown(t, f, picked...)
				}
			}
			requireReadBack(t, objects)
		})
	}
}

func TestANodeWithHostileAnnotationsIsWrittenAndReadBack(t *testing.T) {
	// The API server's limit is 256 KiB for all annotations together.
	long := strings.Repeat("<\xff", 100<<10)
	claim := func(holders ...event.Holder) string {
		for i := range holders {
			holders[i].UID, holders[i].Mode, holders[i].State = cmp.Or(holders[i].UID, event.UID(fmt.Sprint(i))), event.Drain, event.StateChanged
		}
		text, err := json.Marshal(event.Claim{ID: "claim", Cordon: event.CordonOurs, Holders: holders})
		require.NoError(t, err)
		return strings.ReplaceAll(string(text), "LONG", long)
	}
	ours := event.Holder{Rollout: longName, UID: "rollout"}
	withLongFields, withLongLists := ours, ours
	withLongFields.Target = "LONG"
	withLongLists.Replacing, withLongLists.Baseline = make([]event.Replacement, 30_000), &event.Baseline{Mirrors: make([]event.BaselinePod, 30_000)}
	for name, annotations := range map[string]map[string]string{
		"many holders":    {v1alpha1.Claim: claim(make([]event.Holder, 4000)...)},
		"unknown holders": {v1alpha1.Claim: claim(make([]event.Holder, 100)...)},
		"a long name":     {v1alpha1.Claim: claim(event.Holder{Rollout: "LONG"})},
		"a long field":    {v1alpha1.Claim: claim(withLongFields)},
		"long lists":      {v1alpha1.Claim: claim(withLongLists)},
		"deep nesting":    {v1alpha1.Claim: strings.Repeat("[", 200_000), v1alpha1.Installed: strings.Repeat(`{"a":`, 10_000)},
		"long requests":   {v1alpha1.UpgradeRequested: strings.Repeat("a,", 100_000)},
		"a long version":  {v1alpha1.Installed: `{"a": "` + long + `"}`},
	} {
		t.Run(name, func(t *testing.T) {
			objects := smallCluster(t)
			objects[0].(*corev1.Node).Annotations = annotations
			requireReadBack(t, objects)
		})
	}
}
