package images

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"strings"
)

// password is that of every user of the registry.
const password = "secret"

// requireLogin serves a repository below private/USER only to that user.
func requireLogin(registry http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, given, _ := r.BasicAuth()
		if rest, private := strings.CutPrefix(r.URL.Path, "/v2/private/"); private && (given != password || !strings.HasPrefix(rest, user+"/")) {
			w.Header().Set("WWW-Authenticate", `Basic realm="private"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		registry.ServeHTTP(w, r)
	})
}

// AddPrivate adds private/storage/setup, private/storage/plugin and private/metrics/exporter under [Host], at v1 and v2.
// They have no shell. Each has one program, which is true in setup and sleep in the others.
func (r *Registry) AddPrivate(ctx context.Context) error {
	var errs []error
	for repository, program := range map[string]string{"storage/setup": "true", "storage/plugin": "sleep", "metrics/exporter": "sleep"} {
		for _, tag := range []string{"v1", "v2"} {
			reference := "private/" + repository + ":" + tag
			// The name makes the layer differ from those that a node has already.
			files := newLayer(r.root).program("bin/"+program, filepath.Join(r.root, "usr/bin", program)).file("name", []byte(reference))
			errs = append(errs, r.pushOn(ctx, reference, program, files))
		}
	}
	return errors.Join(errs...)
}
