package event

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDecodeAllFoldsInOrderUpToTheFirstError(t *testing.T) {
	const count = 2000
	body := func(sequence uint64) Body {
		return &Started{Version: strconv.FormatUint(sequence, 10), User: strings.Repeat("u", 20*chunkSize/count)}
	}
	for name, c := range map[string]struct {
		corrupt, unreadable, folded uint64
		want                        string
	}{
		"no error":                       {folded: count},
		"an early record is corrupt":     {corrupt: 3, folded: 2, want: "event 3 "},
		"the last record is corrupt":     {corrupt: count, folded: count - 1, want: "event 2000 "},
		"the disk fails":                 {unreadable: 1234, folded: 1233, want: "the disk failed"},
		"it fails after a corrupt one":   {corrupt: 1233, unreadable: 1234, folded: 1232, want: "event 1233 "},
		"it fails before the very first": {unreadable: 1, want: "the disk failed"},
	} {
		var folded []Event
		err := DecodeAll(func(add func(uint64, []byte) error) error {
			for sequence := uint64(1); sequence <= count; sequence++ {
				record, err := Encode(Event{Sequence: sequence, Body: body(sequence)})
				require.NoError(t, err)
				switch sequence {
				case c.corrupt:
					record = record[:5]
				case c.unreadable:
					return errors.New("the disk failed")
				}
				if err := add(sequence, record); err != nil {
					return err
				}
				clear(record)
			}
			return nil
		}, func(e Event) { folded = append(folded, e) })
		if c.want == "" {
			require.NoError(t, err, name)
		} else {
			require.ErrorContains(t, err, c.want, name)
		}
		require.Len(t, folded, int(c.folded), name)
		for i, e := range folded {
			require.Equal(t, Event{Sequence: uint64(i + 1), Body: body(uint64(i + 1))}, e, name)
		}
	}
}
