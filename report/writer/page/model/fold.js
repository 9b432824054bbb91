/** Stacks without the frames that the user does not want to see, as rpt folds them away. */
import { functionOf, isInlined } from './data.js';

/** @import { Dataset, Stacks } from './data.js' */

/**
 * `shown` gives the stack that stands for each of the data's, and `rowStack` the same for each row.
 * @typedef {Stacks & {shown: Uint32Array, rowStack: Uint32Array}} FoldedStacks
 */

/**
 * Gives each stack a twin without the interpreter's own frames. It stands for the stack if that has
 * a frame of the language.
 * @param {Dataset} data
 */
function withoutInterpreter({ stacks, functions }) {
    const count = stacks.parent.length;
    const [parent, frame, site] = [stacks.parent, stacks.frame, stacks.site].map((column) => {
        const twice = new Uint32Array(2 * count);

        twice.set(column);
        twice.set(column, count);
        return twice;
    });
    const [shown, twin, holder] = [0, 0, 0].map(() => new Uint32Array(count));
    const hasLanguage = new Uint8Array(count);

    for (let stack = 1; stack < count; stack++) {
        const caller = parent[stack];

        holder[stack] = isInlined(frame[stack]) ? holder[caller] : stack;

        const { role } = functions[functionOf(frame[holder[stack]])];

        hasLanguage[stack] = hasLanguage[caller] | Number(role === 'language');
        parent[count + stack] = twin[caller];
        twin[stack] = role === 'interpreter' ? twin[caller] : count + stack;
        shown[stack] = hasLanguage[stack] ? twin[stack] : stack;
    }
    return { parent, frame, site, shown };
}

/**
 * For each stack, the part up to the user function that entered the kernel.
 * @param {Stacks} stacks
 * @param {Dataset['functions']} functions
 */
function userParts({ parent, frame }, functions) {
    const parts = new Uint32Array(parent.length);
    /** @param {number} stack */
    const funcAt = (stack) => functions[functionOf(frame[stack])];

    for (let stack = 1; stack < parts.length; stack++) {
        const caller = parts[parent[stack]];
        // A kernel thread has no user function to count for, and keeps its stack.
        const isHidden =
            caller > 0 &&
            funcAt(stack).kind === 'kernel' &&
            funcAt(caller).kind !== 'kernel' &&
            !funcAt(caller).marker;

        parts[stack] = isHidden ? caller : stack;
    }
    return parts;
}

/**
 * @param {Dataset} data
 * @param {boolean} showsKernel
 * @param {boolean} showsInterpreter
 * @returns {FoldedStacks}
 */
export function foldStacks(data, showsKernel, showsInterpreter) {
    const { stacks, functions, rows } = data;
    const folds = !showsInterpreter && functions.some(({ role }) => role === 'language');
    const folded = folds
        ? withoutInterpreter(data)
        : { ...stacks, shown: stacks.parent.map((_, stack) => stack) };
    const parts = showsKernel ? null : userParts(folded, functions);
    const shown = parts ? folded.shown.map((stack) => parts[stack]) : folded.shown;

    return {
        ...folded,
        shown,
        rowStack: folds || parts ? rows.stack.map((stack) => shown[stack]) : rows.stack,
    };
}

/**
 * @param {Dataset} data
 * @param {FoldedStacks} stacks
 * @param {boolean} atCall it ends at the call into the C library or runtime, and not at its caller
 * @returns {FoldedStacks}
 */
export function endWaits({ rows, waitEnds }, stacks, atCall) {
    const ends = atCall ? waitEnds.call : waitEnds.own;
    const rowStack = stacks.rowStack.map((stack, row) =>
        rows.cause[row] ? stacks.shown[ends[rows.stack[row]]] : stack,
    );

    return { ...stacks, rowStack };
}

/**
 * Whether any row's stack has the function.
 * @param {FoldedStacks} stacks
 * @param {number} func
 */
export function hasFunction({ parent, frame, rowStack }, func) {
    const has = new Uint8Array(parent.length);

    for (let stack = 1; stack < has.length; stack++)
        has[stack] = has[parent[stack]] | Number(functionOf(frame[stack]) === func);
    return rowStack.some((stack) => has[stack]);
}
