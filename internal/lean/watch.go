package lean

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// SupportedMediaTypes has frames read what a watch sends as protobuf.
func (c codecs) SupportedMediaTypes() []runtime.SerializerInfo {
	types := slices.Clone(c.NegotiatedSerializer.SupportedMediaTypes())
	for i, t := range types {
		if t.MediaType == runtime.ContentTypeProtobuf {
			stream := *t.StreamSerializer
			stream.Serializer = frames{stream.Serializer}
			types[i].StreamSerializer = &stream
		}
	}
	return types
}

// frames leaves a watch event's object in the frame, where the real serializer would copy all of it
// before any is cut. client-go decodes the object before it reads the next frame.
type frames struct{ runtime.Serializer }

func (f frames) Decode(frame []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	kind, rest := cutField(frame, 1)
	wrapped, rest := cutField(rest, 2)
	object, beside := cutField(wrapped, 1)
	change, wanted := into.(*metav1.WatchEvent)
	if !wanted || object == nil || len(rest)+len(beside) > 0 {
		return f.Serializer.Decode(frame, defaults, into)
	}
	change.Type, change.Object.Raw = string(kind), object
	return change, defaults, nil
}

// cutField returns nil for both unless the message starts with this field, as bytes.
func cutField(message []byte, want protowire.Number) (value, rest []byte) {
	number, wire, tagSize := protowire.ConsumeTag(message)
	if number != want || wire != protowire.BytesType {
		return nil, nil
	}
	value, size := protowire.ConsumeBytes(message[tagSize:])
	if size < 0 {
		return nil, nil
	}
	return value, message[tagSize+size:]
}
