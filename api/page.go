package api

import (
	"cmp"
	"embed"
	"net/http"
	"path"
	"strings"
)

//go:embed page
var pageFiles embed.FS

// pagePolicy allows the page's own files and the API, and no way to turn a string into markup or code.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// pageTypes is used instead of package mime, whose results depend on the host's files.
var pageTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// pageHandler serves the page at /, and its files under /page/. They contain no data, so they need no token.
func pageHandler() http.Handler {
	missing := noRoute("the page is at /, and the API under /api/v1")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := cmp.Or(strings.TrimPrefix(r.URL.Path, "/"), "page/index.html")
		body, err := pageFiles.ReadFile(name)
		if err != nil {
			missing.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Security-Policy", pagePolicy)
		w.Header().Set("Referrer-Policy", "no-referrer")
		write(w, http.StatusOK, pageTypes[path.Ext(name)], body)
	})
}
