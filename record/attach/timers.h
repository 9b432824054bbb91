/*
 * Keeps a clock event out of step with the program. A timer that ticks with a loop of the program
 * finds it at the same point each time, and gives that point all of the samples.
 */
#pragma once

#include "record/attach/attachment.h"

/*
 * Chooses the timers of `event`, if it is a clock; `described` gets the true weight of a sample.
 * On CPUs, several timers add up to the rate that was asked for. A thread has just one, since each
 * makes new threads dearer, and it runs 1 to 2% slower than that rate.
 */
void timers_choose(struct attach_event *event, struct tape_event *described,
                   enum attach_method method);
