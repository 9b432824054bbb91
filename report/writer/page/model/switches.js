/** The page's checkboxes. Each stands for an option of rpt. */
import { WAIT_FLAGS } from './data.js';
import { threadWeights } from './select.js';

/** @import { Dataset, Origin } from './data.js' */

/** @typedef {keyof ReturnType<typeof switchesOf>} Switch */

/** Where other waits add up to less, idle ones are all that there is to show. */
const LEAST_BUSY_WAITS_NS = 10e6;

/**
 * @param {Origin} origin
 * @param {string} option
 */
export const wasGiven = ({ filters }, option) => filters.some((filter) => filter.option === option);

/**
 * One is fixed where the page lacks what it would show. It is also where rpt's filters look at the
 * function that a sample fell in, since hiding frames would let other samples pass.
 * @param {Dataset} data
 * @param {Origin} origin
 */
export function switchesOf(data, origin) {
    const { functions, waits, isWall, base, causes } = data;
    const { filtersCode, hidesKernel } = origin;
    /** @param {string} role */
    const hasRole = (role) => functions.some((func) => func.role === role);
    const showsKernel = !waits || filtersCode || origin.showsKernel;
    const hasIdle = waits && !isWall && causes.flags.some((flags) => flags & WAIT_FLAGS.idle);
    const knowsIdle = !base?.scaling;
    const busyNs =
        hasIdle && knowsIdle
            ? threadWeights(data, null, false).reduce((sum, ns) => sum + ns, 0)
            : 0;

    return {
        invert: { exists: true, isFixed: false, byDefault: false },
        inlines: { exists: true, isFixed: false, byDefault: true },
        kernel: {
            exists: waits || functions.some(({ kind }) => kind === 'kernel'),
            isFixed: hidesKernel || filtersCode || (waits && wasGiven(origin, 'end-waits')),
            byDefault: showsKernel && !hidesKernel,
        },
        interpreter: {
            exists: hasRole('language') && hasRole('interpreter'),
            isFixed: !origin.foldsInterpreter,
            byDefault: wasGiven(origin, 'interpreter-frames'),
        },
        idle: {
            exists: hasIdle,
            isFixed: !hasIdle || !knowsIdle,
            byDefault:
                !(waits && !isWall && data.lacksIdleSamples) &&
                (wasGiven(origin, 'idle') || busyNs < LEAST_BUSY_WAITS_NS),
        },
        share: { exists: base !== undefined, isFixed: !base, byDefault: base?.byShare === true },
    };
}
