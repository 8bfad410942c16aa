// SPDX-License-Identifier: GPL-2.0-or-later
// Goroutines that compute, and that allocate, which Go does on another stack.
package main

import "time"

var sum int
var kept []byte

//go:noinline
func compute() {
	for i := 0; i < 100000; i++ {
		sum += i * i // the hot line
	}
}

//go:noinline
func allocate() {
	for i := 0; i < 20; i++ {
		kept = make([]byte, 40000)
	}
}

func serve(work func(), done chan bool) {
	for end := time.Now().Add(400 * time.Millisecond); time.Now().Before(end); {
		work()
	}
	done <- true
}

func main() {
	done := make(chan bool)
	for _, work := range []func(){compute, allocate} {
		go serve(work, done)
		<-done
	}
}
