package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"

	cloudevent "github.com/cloudevents/sdk-go/v2/event"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// The extension attributes that rollbook events prints.
const (
	SequenceAttribute = "sequence"
	SummaryAttribute  = "summary"
)

// maxAttribute keeps an event small once its data is left out, as the sink does with one that is too large.
const maxAttribute = 4096

// CloudEvent returns an event of the journal with this ID as a CloudEvent 1.0.
func CloudEvent(journalID string, e event.Event) (cloudevent.Event, error) {
	t := wording.TopicOf(e.Body)
	out := cloudevent.New()
	out.SetID(strconv.FormatUint(e.Sequence, 10))
	out.SetSource("urn:rollbook:journal:" + journalID)
	out.SetType("dev.rollbook." + t.Type)
	out.SetTime(e.Time.UTC())
	if subject := cmp.Or(t.Object, wording.Prefixed("nodes/", t.Node), wording.Prefixed("noderollouts/", t.Rollout)); subject != "" {
		out.SetSubject(printable.Clip(printable.Text(subject), maxAttribute))
	}
	extend := func(name, value string) {
		if value != "" {
			out.SetExtension(name, printable.Clip(printable.Text(value), maxAttribute))
		}
	}
	extend(SequenceAttribute, fmt.Sprintf("%020d", e.Sequence))
	extend("correlationid", wording.If(t.Run != 0, t.Rollout+"/"+strconv.Itoa(t.Run)))
	extend("causationid", wording.If(e.Cause != 0, strconv.FormatUint(e.Cause, 10)))
	extend("rollout", t.Rollout)
	extend("node", t.Node)
	extend(SummaryAttribute, wording.Line(e.Body))
	err := out.SetData(cloudevent.ApplicationJSON, e.Body)
	if err == nil {
		err = out.Validate()
	}
	if err != nil {
		return out, fmt.Errorf("event %d makes no CloudEvent: %w", e.Sequence, err)
	}
	return out, nil
}

// EventJSON encodes a CloudEvent on one line. It sorts the attributes, which
// sdk-go writes in map order, so that two exports of a journal can be compared.
func EventJSON(e cloudevent.Event) ([]byte, error) {
	encoded, err := e.MarshalJSON()
	if err != nil {
		return nil, err
	}
	var attributes map[string]json.RawMessage
	if err := json.Unmarshal(encoded, &attributes); err != nil {
		return nil, err
	}
	return printable.JSON(attributes)
}
