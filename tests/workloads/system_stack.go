// Spends its time in runtime.Stack, which works on the scheduler's stack.
package main

import (
	"runtime"
	"time"
)

//go:noinline
func describe(text []byte) int {
	return runtime.Stack(text, false)
}

func main() {
	text := make([]byte, 4096)
	for end := time.Now().Add(300 * time.Millisecond); time.Now().Before(end); {
		describe(text)
	}
}
