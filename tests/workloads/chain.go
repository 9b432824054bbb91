// Spends its time in outer, middle and leaf, which has no frame.
package main

//go:noinline
func leaf(sum int) int {
	for i := 0; i < 100000; i++ {
		sum = sum*31 + i
	}
	return sum
}

//go:noinline
func middle(sum int) int {
	return leaf(sum) + 1
}

//go:noinline
func outer(sum int) int {
	return middle(sum) + 1
}

func main() {
	sum := 0
	for i := 0; i < 3000; i++ {
		sum = outer(sum)
	}
	println(sum)
}
