package standin

import (
	"cmp"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	restwatch "k8s.io/client-go/rest/watch"
)

var (
	enveloped = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	bare      = protobuf.NewRawSerializer(scheme.Scheme, scheme.Scheme)
)

func withKind(o runtime.Object) runtime.Object {
	if kinds, _, err := scheme.Scheme.ObjectKinds(o); err == nil {
		o.GetObjectKind().SetGroupVersionKind(kinds[0])
	}
	return o
}

// page returns the part of a list that the request asks for. There is one client, so each resource has at most one list in progress.
func (s *Server) page(r request, list func() listing) (l listing, meta metav1.ListMeta) {
	s.paging.Lock()
	defer s.paging.Unlock()
	from, _ := strconv.Atoi(r.FormValue("continue"))
	if from == 0 {
		s.listings[r.URL.Path] = list()
	}
	l = s.listings[r.URL.Path]
	size := len(l.nodes) + len(l.pods)
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	to := from + cmp.Or(limit, size)
	if meta.ResourceVersion = strconv.Itoa(l.version); to < size {
		meta.Continue = strconv.Itoa(to)
	}
	l.nodes, l.pods = between(l.nodes, from, to), between(l.pods, from, to)
	return l, meta
}

func between[T any](all []T, from, to int) []T { return all[min(from, len(all)):min(to, len(all))] }

func (s *Server) nodePage(r request) (runtime.Object, error) {
	l, meta := s.page(r, s.cluster.listNodes)
	list := &corev1.NodeList{ListMeta: meta, Items: make([]corev1.Node, len(l.nodes))}
	for i, base := range l.nodes {
		list.Items[i] = *fullNode(base)
	}
	return list, nil
}

func (s *Server) podPage(r request) (runtime.Object, error) {
	var l listing
	list := new(corev1.PodList)
	if node, selected := strings.CutPrefix(r.FormValue("fieldSelector"), "spec.nodeName="); selected {
		l = s.cluster.listPods(node)
	} else {
		l, list.ListMeta = s.page(r, func() listing { return s.cluster.listPods("") })
	}
	list.Items = make([]corev1.Pod, len(l.pods))
	for i, p := range l.pods {
		list.Items[i] = *p.object()
	}
	return list, nil
}

// ExpireWatches ends the watches of nodes and pods with 410, so that both are listed again.
func (s *Server) ExpireWatches() {
	c := s.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	for resource := range c.changes {
		c.version++
		c.recordChange(resource, watch.Error, func() runtime.Object { return &apierrors.NewResourceExpired("too old resource version").ErrStatus })
	}
}

// watch serves any resource. Only nodes and pods ever change.
func (s *Server) watch(w http.ResponseWriter, r *http.Request) {
	resource := path.Base(r.URL.Path)
	version, _ := strconv.Atoi(r.FormValue("resourceVersion"))
	if resource == "pods" {
		s.cluster.mu.Lock()
		s.cluster.stats.PodWatches++
		s.cluster.mu.Unlock()
	}
	w.Header().Set("Content-Type", runtime.ContentTypeProtobuf+";stream=watch")
	if resource == "noderollouts" || resource == "nodebudgets" {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	}
	stream := restwatch.NewEncoder(streaming.NewEncoder(protobuf.LengthDelimitedFramer.NewFrameWriter(w), bare), enveloped)
	seconds, _ := strconv.Atoi(r.FormValue("timeoutSeconds"))
	timeout := time.After(time.Duration(seconds) * time.Second)
	for {
		changes, changed := s.cluster.since(resource, version)
		for _, c := range changes {
			if stream.Encode(&watch.Event{Type: c.kind, Object: withKind(c.object())}) != nil || c.kind == watch.Error {
				return
			}
			version = c.version
		}
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-changed:
		case <-timeout:
			return
		case <-r.Context().Done():
			return
		}
	}
}
