package event

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/fxamacker/cbor/v2"
)

// code is an event type's number in the journal.
type code uint64

func (*Started) code() code         { return 1 }
func (*Stopped) code() code         { return 2 }
func (*Lease) code() code           { return 3 }
func (*JournalGap) code() code      { return 4 }
func (*View) code() code            { return 5 }
func (*Rights) code() code          { return 6 }
func (*TimeReached) code() code     { return 7 }
func (*ClockJumped) code() code     { return 8 }
func (*Checkpoint) code() code      { return 9 }
func (*Gone) code() code            { return 10 }
func (*Node) code() code            { return 11 }
func (*Pod) code() code             { return 12 }
func (*DaemonSet) code() code       { return 13 }
func (*Revision) code() code        { return 14 }
func (*Budget) code() code          { return 15 }
func (*Rollout) code() code         { return 16 }
func (*ResourceClaim) code() code   { return 17 }
func (*CreateFailure) code() code   { return 18 }
func (*Progress) code() code        { return 19 }
func (*NodeLeft) code() code        { return 20 }
func (*RolloutStatus) code() code   { return 21 }
func (*RolloutLeft) code() code     { return 22 }
func (*Run) code() code             { return 23 }
func (*Command) code() code         { return 24 }
func (*Withdrawn) code() code       { return 25 }
func (*Result) code() code          { return 26 }
func (*Job) code() code             { return 27 }
func (*WindowState) code() code     { return 28 }
func (*GateAnswer) code() code      { return 29 }
func (*Control) code() code         { return 30 }
func (*Server) code() code          { return 31 }
func (*OwnPlacement) code() code    { return 32 }
func (*LoopLimit) code() code       { return 33 }
func (*Frozen) code() code          { return 34 }
func (*EtcdRestored) code() code    { return 35 }
func (*Reverted) code() code        { return 36 }
func (*Disruption) code() code      { return 37 }
func (*NodeBudget) code() code      { return 38 }
func (*FreezeState) code() code     { return 39 }
func (*NodeMaintenance) code() code { return 40 }
func (*Summary) code() code         { return 41 }

var constructors = indexByCode(
	newBody[Started], newBody[Stopped], newBody[Lease], newBody[JournalGap], newBody[View], newBody[Rights],
	newBody[TimeReached], newBody[ClockJumped], newBody[Checkpoint], newBody[Gone], newBody[Node], newBody[Pod],
	newBody[DaemonSet], newBody[Revision], newBody[Budget], newBody[Rollout], newBody[ResourceClaim],
	newBody[CreateFailure], newBody[Progress], newBody[NodeLeft], newBody[RolloutStatus], newBody[RolloutLeft],
	newBody[Run], newBody[Command], newBody[Withdrawn], newBody[Result], newBody[Job], newBody[WindowState],
	newBody[GateAnswer], newBody[Control], newBody[Server], newBody[OwnPlacement], newBody[LoopLimit],
	newBody[Frozen], newBody[EtcdRestored], newBody[Reverted], newBody[Disruption], newBody[NodeBudget],
	newBody[FreezeState], newBody[NodeMaintenance], newBody[Summary],
)

func newBody[T any, P interface {
	*T
	Body
}]() Body {
	return P(new(T))
}

func indexByCode(all ...func() Body) map[code]func() Body {
	byCode := make(map[code]func() Body, len(all))
	for _, construct := range all {
		byCode[construct().code()] = construct
	}
	return byCode
}

// The decoder refuses unknown fields. A later release wrote them, and ignoring one could change what an event means.
//
// It reads a list of any length, because the encoder writes one. The size of a record is what limits it.
var decoder = func() cbor.DecMode {
	mode, err := cbor.DecOptions{
		UTF8: cbor.UTF8DecodeInvalid, ExtraReturnErrors: cbor.ExtraDecErrorUnknownField, MaxArrayElements: math.MaxInt32,
	}.DecMode()
	if err != nil {
		panic(err)
	}
	return mode
}()

var encoder = func() cbor.UserBufferEncMode {
	mode, err := cbor.EncOptions{}.UserBufferEncMode()
	if err != nil {
		panic(err)
	}
	return mode
}()

// Encode returns the event's record. It starts with three unsigned varints: the type, the time,
// and how many events earlier its cause is. The body follows, in CBOR.
func Encode(e Event) ([]byte, error) {
	var record bytes.Buffer
	err := encode(&record, e)
	return record.Bytes(), err
}

// EncodeAll yields the events' records. Each is valid only until the next, because they share one
// buffer. That saves 150 MiB of garbage for a snapshot of 150,000 pods.
func EncodeAll(events iter.Seq[Event]) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var record bytes.Buffer
		for e := range events {
			if err := encode(&record, e); !yield(record.Bytes(), err) {
				return
			}
		}
	}
}

func encode(record *bytes.Buffer, e Event) error {
	var distance uint64
	if e.Cause != 0 {
		distance = e.Sequence - e.Cause
	}
	record.Reset()
	for _, value := range [...]uint64{uint64(e.Body.code()), uint64(e.Time), distance} {
		record.Write(binary.AppendUvarint(record.AvailableBuffer(), value))
	}
	if err := encoder.MarshalToBuffer(e.Body, record); err != nil {
		return fmt.Errorf("encode event %d: %w", e.Sequence, err)
	}
	return nil
}

// Decode reads the record at this sequence. The event keeps no reference to record.
// It may share its labels with other events, so they must not be changed.
func Decode(sequence uint64, record []byte) (Event, error) {
	e, err := decode(sequence, record)
	if err != nil {
		return Event{}, fmt.Errorf("event %d cannot be read (if a newer rollbook wrote this journal, use that version): %w", sequence, err)
	}
	return e, nil
}

func decode(sequence uint64, record []byte) (Event, error) {
	var header [3]uint64
	for i := range header {
		value, size := binary.Uvarint(record)
		if size <= 0 {
			return Event{}, errors.New("its header is cut short")
		}
		header[i], record = value, record[size:]
	}
	construct, known := constructors[code(header[0])]
	if !known {
		return Event{}, fmt.Errorf("type %d is unknown", header[0])
	}
	e := Event{Sequence: sequence, Time: Time(header[1]), Body: construct()}
	if distance := header[2]; distance != 0 {
		if distance >= sequence {
			return Event{}, errors.New("its cause lies before the first event")
		}
		e.Cause = sequence - distance
	}
	if err := decoder.Unmarshal(record, e.Body); err != nil {
		return Event{}, err
	}
	if pod, ok := e.Body.(*Pod); ok {
		pod.intern()
	}
	if c, ok := e.Body.(*Command); ok && !c.isComplete() {
		return Event{}, errors.New("it lacks what its action needs")
	}
	return e, nil
}
