// Built together with inlined.go, it adds as much time again in a C function.
package main

/*
#include "tests/workloads/burn.h"
BURNER(burn_in_c)
*/
import "C"

func init() {
	afterwards = func() { C.burn_in_c(100000) }
}
