// Spends its time in C that Go called, and in Go that the C calls back.
package main

/*
extern void callback(void);

__attribute__((noinline)) static void c_leaf(void)
{
	for (unsigned i = 0; i < 200000; i++)
		__asm__ volatile("");
}

__attribute__((noinline)) static void c_middle(void)
{
	c_leaf();
	callback();
	__asm__ volatile("");
}
*/
import "C"

var sum int

//go:noinline
func leaf() {
	for i := 0; i < 50000; i++ {
		sum = sum*31 + i
	}
}

//export callback
func callback() {
	leaf()
}

func main() {
	for i := 0; i < 1000; i++ {
		C.c_middle()
	}
}
