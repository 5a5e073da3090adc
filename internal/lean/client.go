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

// envelope is how one kind is sent: the magic number, the kind in field 1, and the object in field 2.
type envelope struct {
	start []byte
	sieve *sieve
}

var envelopes = [...]envelope{
	envelopeOf[corev1.Pod](podFields), envelopeOf[corev1.PodList](listOf(podFields)),
	envelopeOf[corev1.Node](nodeFields), envelopeOf[corev1.NodeList](listOf(nodeFields)),
}

func envelopeOf[T any](fields []string) envelope {
	t := reflect.TypeFor[T]()
	kind := fmt.Sprintf("\n\x02v1\x12%c%s", len(t.Name()), t.Name())
	whole := &sieve{whole: true}
	return envelope{
		start: fmt.Appendf(nil, "%s\n%c%s", magic, len(kind), kind),
		sieve: &sieve{fields: [64]*sieve{1: whole, 2: sieveOf(t, fields), 3: whole, 4: whole}},
	}
}

type decoder struct{ whole runtime.Decoder }

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Decode leaves what it cannot cut as it is, for the real decoder to judge. That one copies what it keeps.
func (d decoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	for _, e := range envelopes {
		if !bytes.HasPrefix(data, e.start) {
			continue
		}
		buffer, _ := buffers.Get().(*[]byte)
		defer buffers.Put(buffer)
		if kept, ok := e.sieve.apply(append((*buffer)[:0], magic...), data[len(magic):]); ok {
			*buffer, data = kept, kept
		}
		break
	}
	return d.whole.Decode(data, defaults, into)
}
