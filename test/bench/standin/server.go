package standin

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Server is a running stand-in.
type Server struct {
	cluster     *cluster
	http        *httptest.Server
	unavailable atomic.Bool
	lease       atomic.Pointer[coordinationv1.Lease]

	paging sync.Mutex
	// listings are the paged lists under way, by resource.
	listings map[string]listing
}

// Start serves a cluster whose nodes are upgraded parallel at a time. pods includes a driver on each node.
func Start(nodes, pods, parallel int, shape Shape) *Server {
	s := &Server{cluster: newCluster(nodes, pods), listings: map[string]listing{}}
	s.cluster.timesStarts = shape == Pools
	routes := s.routes(customObjects(parallel, shape))
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.unavailable.Load():
			http.Error(w, "the stand-in is unavailable", http.StatusServiceUnavailable)
		case r.URL.Query().Get("watch") == "true":
			s.watch(w, r)
		default:
			routes.ServeHTTP(w, r)
		}
	}))
	// A client that is killed is nothing to report.
	s.http.EnableHTTP2, s.http.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	s.http.StartTLS()
	return s
}

// Close ends the server.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

// SetUnavailable makes the server answer every further request with 503.
func (s *Server) SetUnavailable() { s.unavailable.Store(true) }

// Stats returns what has happened so far.
func (s *Server) Stats() Stats {
	s.cluster.mu.Lock()
	defer s.cluster.mu.Unlock()
	return s.cluster.stats
}

// WriteKubeconfig writes a kubeconfig for the server.
func (s *Server) WriteKubeconfig(path string) error {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.http.Certificate().Raw})
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"standin": {Server: s.http.URL, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"standin": {Token: "unchecked"}},
		Contexts:       map[string]*clientcmdapi.Context{"standin": {Cluster: "standin", AuthInfo: "standin"}},
		CurrentContext: "standin",
	}, path)
}

func (s *Server) routes(custom map[string]map[string]string) *http.ServeMux {
	const (
		group  = "/apis/rollbook.dev/v1alpha1"
		leases = "/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"
	)
	c, mux := s.cluster, http.NewServeMux()
	for pattern, answer := range map[string]func(request) (runtime.Object, error){
		"GET /api/v1/nodes":          s.nodePage,
		"GET /api/v1/pods":           s.podPage,
		"GET /api/v1/nodes/{name}":   func(r request) (runtime.Object, error) { return c.getNode(r.name, r.arrived) },
		"PATCH /api/v1/nodes/{name}": func(r request) (runtime.Object, error) { return c.patchNode(r.name, r.body, r.arrived) },

		"POST /api/v1/namespaces/{namespace}/pods/{name}/eviction": s.removePod,
		"DELETE /api/v1/namespaces/{namespace}/pods/{name}":        s.removePod,

		"GET " + leases + "/{name}": s.getLease,
		"PUT " + leases + "/{name}": s.putLease,
		"POST " + leases:            s.putLease,
	} {
		mux.Handle(pattern, handler(answer))
	}
	// rollbook asks for its own pod before it starts, and has none here.
	mux.Handle("GET /api/v1/namespaces/{namespace}/pods/{name}", http.NotFoundHandler())
	first := metav1.ListMeta{ResourceVersion: "1"}
	for pattern, object := range map[string]runtime.Object{
		"GET /api/v1/namespaces/kube-system":                 &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{UID: uidOf("cluster", 0)}},
		"GET /api/v1/events":                                 &corev1.EventList{ListMeta: first},
		"POST /api/v1/namespaces/{namespace}/events":         &corev1.Event{},
		"GET /apis/apps/v1/daemonsets":                       &appsv1.DaemonSetList{ListMeta: first, Items: []appsv1.DaemonSet{*daemonSet(2)}},
		"GET /apis/apps/v1/namespaces/gpu/daemonsets/driver": daemonSet(2),
		"GET /apis/apps/v1/controllerrevisions": &appsv1.ControllerRevisionList{
			ListMeta: first, Items: []appsv1.ControllerRevision{controllerRevision(1), controllerRevision(2)},
		},
		"GET /apis/policy/v1/poddisruptionbudgets":       &policyv1.PodDisruptionBudgetList{ListMeta: first},
		"GET /apis/batch/v1/namespaces/{namespace}/jobs": &batchv1.JobList{ListMeta: first},
		"POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews": &authorizationv1.SelfSubjectAccessReview{
			Status: authorizationv1.SubjectAccessReviewStatus{Allowed: true},
		},
	} {
		mux.Handle(pattern, handler(func(request) (runtime.Object, error) { return object.DeepCopyObject(), nil }))
	}
	texts := map[string]string{group: "{}"}
	for kind, byName := range custom {
		list := group + "/" + strings.ToLower(kind) + "s"
		texts[list] = fmt.Sprintf(`{"apiVersion": "rollbook.dev/v1alpha1", "kind": "%sList", "metadata": {"resourceVersion": "1"}, "items": [%s]}`,
			kind, strings.Join(slices.Sorted(maps.Values(byName)), ","))
		for name, text := range byName {
			texts[list+"/"+name], texts[list+"/"+name+"/status"] = text, text
		}
	}
	for pattern, text := range texts {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", runtime.ContentTypeJSON)
			_, _ = io.Copy(w, strings.NewReader(text))
		})
	}
	return mux
}

type request struct {
	*http.Request
	name    string
	body    []byte
	arrived time.Time
}

func handler(answer func(request) (runtime.Object, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		arrived := time.Now()
		body, err := io.ReadAll(r.Body)
		var object runtime.Object
		if err == nil {
			object, err = answer(request{r, r.PathValue("name"), body, arrived})
		}
		w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		if err != nil {
			refusal, known := errors.AsType[*apierrors.StatusError](err)
			if !known {
				refusal = apierrors.NewInternalError(err)
			}
			object = &refusal.ErrStatus
			w.WriteHeader(int(refusal.ErrStatus.Code))
		}
		// Only a client that has gone can make this fail.
		_ = enveloped.Encode(withKind(object), w)
	}
}

func (s *Server) removePod(r request) (runtime.Object, error) {
	return &metav1.Status{Status: metav1.StatusSuccess}, s.cluster.removePod(r.name, r.arrived)
}

func (s *Server) getLease(r request) (runtime.Object, error) {
	if lease := s.lease.Load(); lease != nil {
		return lease.DeepCopy(), nil
	}
	return nil, apierrors.NewNotFound(coordinationv1.Resource("leases"), r.name)
}

func (s *Server) putLease(r request) (runtime.Object, error) {
	lease := new(coordinationv1.Lease)
	if err := runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), r.body, lease); err != nil {
		return nil, fmt.Errorf("read the Lease: %w", err)
	}
	lease.ResourceVersion = "1"
	s.lease.Store(lease.DeepCopy())
	return lease, nil
}
