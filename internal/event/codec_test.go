package event

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// fill gives every field of v a random value. Lists are nil or not empty, as the package requires.
func fill(t *rapid.T, v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(string(rapid.SliceOfN(rapid.Byte(), 0, 6).Draw(t, "text")))
	case reflect.Bool:
		v.SetBool(rapid.Bool().Draw(t, "flag"))
	case reflect.Int, reflect.Int64:
		v.SetInt(rapid.Int64().Draw(t, "number"))
	case reflect.Uint64:
		v.SetUint(rapid.Uint64().Draw(t, "count"))
	case reflect.Pointer:
		if rapid.Bool().Draw(t, "present") {
			v.Set(reflect.New(v.Type().Elem()))
			fill(t, v.Elem())
		}
	case reflect.Slice, reflect.Array:
		if n := rapid.IntRange(0, 2).Draw(t, "length"); n > 0 && v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), n, n))
		}
		for i := range v.Len() {
			fill(t, v.Index(i))
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(t, value)
			}
		}
	default:
		t.Fatalf("no rule to fill a %s", v.Type())
	}
}

var anyEvent = rapid.Custom(func(t *rapid.T) Event {
	body := constructors[rapid.SampledFrom(slices.Sorted(maps.Keys(constructors))).Draw(t, "type")]()
	fill(t, reflect.ValueOf(body).Elem())
	if c, ok := body.(*Command); ok && c.Patch != nil {
		c.Action, c.Pull = PatchNode, nil
	} else if ok && c.Pull != nil {
		c.Action = CreatePullPod
	}
	return Event{Sequence: 100, Time: Time(rapid.Int64Min(0).Draw(t, "time")), Cause: rapid.Uint64Max(99).Draw(t, "cause"), Body: body}
})

func TestEveryEventReadsBackAsItWasWritten(t *testing.T) {
	for seed := range 2000 {
		written := anyEvent.Example(seed)
		record, err := Encode(written)
		require.NoError(t, err)
		read, err := Decode(written.Sequence, record)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, written, read, "seed %d", seed)
	}
}

func TestDecodedPodsShareEqualLabels(t *testing.T) {
	decodeLabels := func(app string) Labels {
		record, err := Encode(Event{Body: &Pod{Labels: Labels{{Key: "app", Value: app}}}})
		require.NoError(t, err)
		e, err := Decode(1, record)
		require.NoError(t, err)
		clear(record)
		return e.Body.(*Pod).Labels
	}
	first, second := decodeLabels("web"), decodeLabels("web")
	require.Same(t, &first[0], &second[0])
	// There are more lists than slots, so some must replace others.
	for i := range 2 * len(labelCache) {
		require.Equal(t, Labels{{Key: "app", Value: strconv.Itoa(i)}}, decodeLabels(strconv.Itoa(i)))
	}
	require.Equal(t, Labels{{Key: "app", Value: "web"}}, first)
}

func TestARecordThatCannotBeReadInFullIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		record []byte
		want   string
	}{
		"nothing":                  {nil, "cut short"},
		"a later release's type":   {[]byte{99, 0, 0, 0xa0}, "type 99 is unknown"},
		"a later release's field":  {[]byte{3, 0, 0, 0xa1, 9, 0xf5}, "unknown field"},
		"a cause before the start": {[]byte{3, 0, 7, 0xa0}, "before the first event"},
		"bytes left over":          {[]byte{3, 0, 0, 0xa0, 0}, "extraneous"},
	} {
		_, err := Decode(7, c.record)
		require.ErrorContains(t, err, "event 7", name)
		require.ErrorContains(t, err, c.want, name)
	}
}

func FuzzDecode(f *testing.F) {
	for seed := range 100 {
		record, err := Encode(anyEvent.Example(seed))
		require.NoError(f, err)
		f.Add(record)
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		read, err := Decode(100, record)
		if err != nil {
			return
		}
		again, err := Encode(read)
		require.NoError(t, err)
		reread, err := Decode(100, again)
		require.NoError(t, err)
		require.Equal(t, read, reread)
	})
}
