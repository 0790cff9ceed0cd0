// Package web holds the page. Its files are served as written; `tsc -p .` checks their types.
package web

import (
	"embed"
	"net/http"
)

//go:embed static
var files embed.FS

// Routes adds the page and its files to a mux. They hold no data, so they need no token.
func Routes(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "static/index.html")
	})
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
}
