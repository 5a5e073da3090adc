package lean

import (
	"bytes"
	"fmt"
	"reflect"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// Core returns a client of the core API group.
func Core(config *rest.Config) (coreclient.CoreV1Interface, error) {
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = codecs{rest.CodecFactoryForGeneratedClient(scheme.Scheme, scheme.Codecs).WithoutConversion()}
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return coreclient.New(client), nil
}

type codecs struct{ runtime.NegotiatedSerializer }

func (c codecs) DecoderToVersion(d runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return decoder{c.NegotiatedSerializer.DecoderToVersion(d, version)}
}

// magic starts every object that Kubernetes sends as protobuf.
const magic = "k8s\x00"

// envelope is how Kubernetes wraps one kind: the magic number, the kind in field 1, and the object in field 2.
type envelope struct {
	prefix []byte
	filter *filter
}

var envelopes = [...]envelope{
	envelopeOf[corev1.Pod](podFields), envelopeOf[corev1.PodList](listOf(podFields)),
	envelopeOf[corev1.Node](nodeFields), envelopeOf[corev1.NodeList](listOf(nodeFields)),
}

func envelopeOf[T any](fields []string) envelope {
	t := reflect.TypeFor[T]()
	kind := fmt.Sprintf("\n\x02v1\x12%c%s", len(t.Name()), t.Name())
	all := &filter{keepAll: true}
	return envelope{
		prefix: fmt.Appendf(nil, "%s\n%c%s", magic, len(kind), kind),
		filter: &filter{fields: [64]*filter{1: all, 2: newFilter(t, fields), 3: all, 4: all}},
	}
}

type decoder struct{ next runtime.Decoder }

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Decode passes other kinds, and data that the filter cannot read, to client-go's decoder unchanged.
// The buffer can be reused because that decoder copies what it keeps.
func (d decoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	for _, e := range envelopes {
		if !bytes.HasPrefix(data, e.prefix) {
			continue
		}
		buffer, _ := buffers.Get().(*[]byte)
		defer buffers.Put(buffer)
		if kept, ok := e.filter.apply(append((*buffer)[:0], magic...), data[len(magic):]); ok {
			*buffer, data = kept, kept
		}
		break
	}
	return d.next.Decode(data, defaults, into)
}
