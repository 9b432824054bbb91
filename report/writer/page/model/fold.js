/** Stacks without the frames that the user does not want to see, as rpt folds them away. */
import { functionOf } from './data.js';

/** @import { Dataset, Stacks } from './data.js' */

/**
 * `shown` gives the stack that each one counts for.
 * @typedef {Stacks & {shown: Uint32Array}} FoldedStacks
 */

/**
 * @param {Dataset} data
 * @param {boolean} showsKernel else its time counts for the user function that entered it
 * @returns {FoldedStacks}
 */
export function foldStacks({ stacks, functions }, showsKernel) {
    const shown = new Uint32Array(stacks.parent.length);
    /** @param {number} stack */
    const funcAt = (stack) => functions[functionOf(stacks.frame[stack])];

    for (let stack = 1; stack < shown.length; stack++) {
        const caller = shown[stacks.parent[stack]];
        // A kernel thread has no user function to count for, and keeps its stack.
        const isHidden =
            !showsKernel &&
            caller > 0 &&
            funcAt(stack).kind === 'kernel' &&
            funcAt(caller).kind !== 'kernel' &&
            !funcAt(caller).marker;

        shown[stack] = isHidden ? caller : stack;
    }
    return { ...stacks, shown };
}
