// Spends its time in step, which is inlined in main.(*counter).spin.
package main

import "syscall"

type counter struct{ value uint64 }

// afterwards is what the cgo build adds.
var afterwards = func() {}

func step(value uint64) uint64 {
	return value*value*value*value%1000003 + 1 // line of step
}

//go:noinline
func (c *counter) spin() {
	for i := 0; i < 1000000; i++ {
		c.value = step(c.value) // line of spin
	}
}

func userMicroseconds() int64 {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		panic("getrusage failed")
	}
	return usage.Utime.Nano() / 1000
}

func main() {
	c := counter{2}
	for userMicroseconds() < 100000 {
		c.spin()
	}
	afterwards()
}
