// SPDX-License-Identifier: GPL-2.0-or-later
// A web server on the loopback address, and its clients, for three seconds.
package main

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

func answer(w http.ResponseWriter, r *http.Request) {
	rows := make([]map[string]int, 50)
	for i := range rows {
		rows[i] = map[string]int{"id": i, "size": len(r.URL.Path)}
	}
	w.Header().Set("Content-Encoding", "gzip")
	packed := gzip.NewWriter(w)
	json.NewEncoder(packed).Encode(rows)
	packed.Close()
}

func main() {
	server := httptest.NewServer(http.HandlerFunc(answer))
	var clients sync.WaitGroup
	for i := 0; i < 2; i++ {
		clients.Add(1)
		go func() {
			defer clients.Done()
			for end := time.Now().Add(3 * time.Second); time.Now().Before(end); {
				reply, err := server.Client().Get(server.URL)
				if err != nil {
					panic(err)
				}
				io.Copy(io.Discard, reply.Body)
				reply.Body.Close()
			}
		}()
	}
	clients.Wait()
}
