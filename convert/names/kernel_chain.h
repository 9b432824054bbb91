/* What the entries of a kernel call chain stand for. */
#pragma once

#include "convert/names/kernel.h"

/*
 * The address that names the frame of `entry`, which follows the frame at `callee` in a chain.
 * Any thread may call it, but not while another calls kernel_describe().
 */
uint64_t kernel_chain_site(struct kernel *kernel, uint64_t callee, uint64_t entry);
/* False if that is not known. The same goes for threads. */
bool kernel_chain_same_function(struct kernel *kernel, uint64_t address, uint64_t other);
