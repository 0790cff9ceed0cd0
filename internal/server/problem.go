package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/server/guard"
	"github.com/partita-dev/partita/internal/server/scheduler"
)

// problem is the body of every answer that is not a success.
type problem struct {
	Status  int    `json:"status"`
	Message string `json:"error" doc:"The cause."`
	Fix     string `json:"fix,omitempty" doc:"The likely fix."`
}

func (p *problem) Error() string  { return p.Message }
func (p *problem) GetStatus() int { return p.Status }

func newProblem(status int, message string, causes ...error) huma.StatusError {
	switch status {
	case http.StatusUnprocessableEntity:
		status = http.StatusBadRequest // one status for all bad usage, as there is one exit code
	case http.StatusUnsupportedMediaType:
		return &problem{status, "the body must be JSON", "send the header Content-Type: application/json"}
	}
	var details []string
	for _, cause := range causes {
		// The value is left out: it can be as long as the request.
		if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
			details = append(details, strings.TrimPrefix(detail.Location+": "+detail.Message, ": "))
		} else if cause != nil {
			details = append(details, cause.Error())
		}
	}
	if details == nil {
		return &problem{Status: status, Message: message}
	}
	return &problem{status, strings.Join(details, "; "), "/openapi.json describes what each route takes"}
}

func problemOf(err error) *problem {
	if known, ok := errors.AsType[*problem](err); ok {
		return known
	}
	p := &problem{Status: http.StatusInternalServerError}
	p.Message, p.Fix = fault.Split(err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return &problem{http.StatusServiceUnavailable, "the answer took more than " + queryLimit.String(), "ask about fewer datasets or a shorter time"}
	case errors.Is(err, scheduler.ErrStopping):
		p.Status = http.StatusServiceUnavailable
	case errors.Is(err, scheduler.ErrBusy):
		p.Status, p.Fix = http.StatusTooManyRequests, "wait for one to end, or cancel one"
	case errors.Is(err, scheduler.ErrNotRunning), fault.KindOf(err) == fault.Unmet:
		p.Status = http.StatusConflict
	case fault.KindOf(err) == fault.Usage:
		p.Status = http.StatusBadRequest
	}
	return p
}

func notFound(message string) error { return &problem{Status: http.StatusNotFound, Message: message} }

func refuse(w http.ResponseWriter, r guard.Refusal) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.Status)
	_ = json.NewEncoder(w).Encode(problem(r)) // the client has gone
}

// refuseRoute answers a request that no route takes. The mux would do so in plain text.
func refuseRoute(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		other := *r
		other.Method = method
		if _, pattern := mux.Handler(&other); pattern != "" {
			w.Header().Set("Allow", method)
			refuse(w, guard.Refusal{Status: http.StatusMethodNotAllowed, Message: r.URL.Path + " does not take " + r.Method, Fix: "use " + method})
			return
		}
	}
	refuse(w, guard.Refusal{Status: http.StatusNotFound, Message: "there is no route " + r.URL.Path, Fix: "/openapi.json lists the routes"})
}
