package event

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/surface"
)

var rewrite = flag.Bool("rewrite", false, "add new types and fields to testdata/numbers.txt")

// A line may be added to testdata/numbers.txt, and never changed or removed:
// released journals depend on these numbers.
func TestNumbersKeepTheirMeaning(t *testing.T) {
	lines := map[string]bool{}
	var walk func(reflect.Type)
	walk = func(typ reflect.Type) {
		if kind := typ.Kind(); kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Array {
			walk(typ.Elem())
		} else if kind == reflect.Struct {
			for field := range typ.Fields() {
				number, _, _ := strings.Cut(field.Tag.Get("cbor"), ",")
				require.True(t, number != "" || field.Anonymous || typ == reflect.TypeFor[Label](), "%s.%s has no number", typ, field.Name)
				name := cmp.Or(listedNames[typ.Name()+"."+field.Name], field.Name)
				lines[fmt.Sprintf("%s field %2s %s %s", listedType(typ), number, name, listedType(field.Type))] = true
				walk(field.Type)
			}
		}
	}
	for number, construct := range constructors {
		typ := reflect.TypeOf(construct()).Elem()
		lines[fmt.Sprintf("%s event %d", listedType(typ), number)] = true
		walk(typ)
	}
	surface.Check(t, "testdata/numbers.txt", slices.Collect(maps.Keys(lines)), *rewrite)
}

var eventType = regexp.MustCompile(`event\.\w+`)

// listedType spells a type as the list does.
func listedType(typ reflect.Type) string {
	return eventType.ReplaceAllStringFunc(typ.String(), func(qualified string) string {
		name := strings.TrimPrefix(qualified, "event.")
		return cmp.Or(listedNames[name], name)
	})
}

// listedNames maps a type or a field to its name in testdata/numbers.txt, where that differs. The
// journal stores no Go names. To rename one, add it here, and leave the list as it is.
var listedNames = map[string]string{
	"CommandRef":                  "Answers",
	"ControlRequest":              "Ask",
	"ControlRequests":             "Asks",
	"ControlState":                "Heard",
	"FailedDrain":                 "HeldBack",
	"JobRequest":                  "JobOrder",
	"LiveDaemonSet":               "Successor",
	"LiveRead":                    "Reading",
	"NodeTask":                    "Errand",
	"RolloutStatus":               "Standing",
	"ScaleDownGuards":             "Shields",
	"ScaleDownValues":             "ShieldValues",
	"WaveProgress":                "Stage",
	"WindowState":                 "Opening",
	"Budget.NeverAllows":          "Tight",
	"Command.PDBVersion":          "Budget",
	"Control.Request":             "Ask",
	"ControlRequests.LastControl": "Note",
	"ControlState.ExpiredAbort":   "SpentAbort",
	"ControlState.ExpiredPromote": "SpentPromote",
	"ControlState.LastControl":    "Note",
	"Holder.DrainedByOthers":      "Slotless",
	"Holder.Validation":           "Check",
	"Marks.ScaleDownGuards":       "Shields",
	"Marks.ScaleDownValues":       "ShieldValues",
	"Pod.PVCs":                    "VolumeClaims",
	"Pod.ResourceClaims":          "Claims",
	"Progress.FailedDrain":        "HeldBack",
	"Progress.JoinedLate":         "Late",
	"Progress.OutdatedFor":        "Behind",
	"Result.ByPDB":                "ByBudget",
	"Result.CommandRef":           "Answers",
	"Result.LiveRead":             "Reading",
	"Rollout.Controls":            "Asks",
	"Rollout.HasFinalizer":        "Finalized",
	"RolloutStatus.Controls":      "Heard",
	"RolloutStatus.Waves":         "Stage",
	"Step.Failed":                 "Spent",
	"Step.ReportedFailure":        "Botched",
	"Step.Task":                   "Errand",
	"Withdrawn.CommandRef":        "Answers",
	"Work.GatesPassed":            "Cleared",
	"Work.MismatchAt":             "WordAt",
	"Work.ReturningPods":          "Returners",
	"Work.Uncordons":              "Contests",
}
