package testserver

import (
	"io"
	"net"
	"sync"
	"testing"
)

// Relay passes connections on to a server, and can drop them while the server keeps running.
type Relay struct {
	// Address is its host and port.
	Address string

	mu            sync.Mutex
	open          []net.Conn
	isCut, isDeaf bool
}

// StartRelay starts one for a server on loopback.
func StartRelay(t testing.TB, server string) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		t.Fatal(err)
	}
	r := &Relay{Address: listener.Addr().String()}
	t.Cleanup(func() {
		_ = listener.Close() // which ends the loop
		r.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.pass(client, server)
		}
	}()
	return r
}

func (r *Relay) pass(client net.Conn, address string) {
	defer client.Close() //nolint:errcheck // either side may have gone
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close() //nolint:errcheck
	r.mu.Lock()
	isCut := r.isCut
	r.open = append(r.open, client, server)
	r.mu.Unlock()
	if isCut {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(replies{r, client}, server)
}

type replies struct {
	relay  *Relay
	client net.Conn
}

func (r replies) Write(data []byte) (int, error) {
	r.relay.mu.Lock()
	isDeaf := r.relay.isDeaf
	r.relay.mu.Unlock()
	if isDeaf {
		r.relay.Cut()
	}
	return r.client.Write(data)
}

// Cut drops every connection, and each new one until Restore.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.open {
		_ = conn.Close() // it may be closed already
	}
	r.open, r.isCut = nil, true
}

// CutAtReply lets the server have the next request, and cuts in place of its reply.
func (r *Relay) CutAtReply() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isDeaf = true
}

// Restore undoes Cut.
func (r *Relay) Restore() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isCut, r.isDeaf = false, false
}
