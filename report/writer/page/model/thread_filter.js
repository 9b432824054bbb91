/**
 * Chosen tracks, as filters of rpt. The page counts what these select, and not the tracks
 * themselves, so its counts are always those of the command at its foot.
 */
import { isClipped, SEVERAL_TASKS } from './data.js';

/** @import { Dataset, Process, Thread, TimeRange } from './data.js' */
/** @import { Track } from './tracks.js' */

/**
 * A thread passes if it has one of the values of each option.
 * @typedef {Partial<Record<keyof typeof THREAD_VALUES, Set<string>>>} ThreadFilter
 */

/**
 * `span` sets the chosen tracks apart from others that have the same numbers and names.
 * @typedef {{filter: ThreadFilter, selected: Uint8Array, span: TimeRange | null}} ThreadChoice
 */

/** @satisfies {Record<string, (thread: Thread, process: Process) => string[]>} */
const THREAD_VALUES = {
    pid: (_, { pid }) => [String(pid)],
    tid: ({ tid }) => [String(tid)],
    host: (_, { hostWord }) => [hostWord],
    comm: (thread, process) => [process.comm, thread.comm],
};

/**
 * @param {Dataset} data
 * @param {keyof ThreadFilter} option
 * @param {number} thread
 */
const valuesOf = ({ threads, processes }, option, thread) =>
    THREAD_VALUES[option](threads[thread], processes[threads[thread].process]);

/**
 * @param {Dataset} data
 * @param {ThreadFilter} filter
 * @returns {ThreadChoice}
 */
function applyFilter(data, filter) {
    const options = /** @type {[keyof ThreadFilter, Set<string>][]} */ (Object.entries(filter));
    const selected = Uint8Array.from(data.threads, (_, thread) =>
        Number(
            options.every(([option, wanted]) =>
                valuesOf(data, option, thread).some((value) => wanted.has(value)),
            ),
        ),
    );

    return { filter, selected, span: null };
}

/**
 * From the first sample of some threads to the end of their last, in whole steps.
 * @param {Dataset} data
 * @param {number[]} threads
 * @param {number} step
 */
function spanOf(data, threads, step) {
    const { rows, firstRow } = data;
    let from = Infinity;
    let to = -Infinity;

    for (const thread of threads) {
        for (let row = firstRow[thread]; row < firstRow[thread + 1]; row++) {
            from = Math.min(from, rows.time[row]);
            to = Math.max(
                to,
                rows.time[row] + Math.max(isClipped(data, row) ? rows.weight[row] : 0, 1),
            );
        }
    }
    return { from: Math.floor(from / step) * step, to: Math.ceil(to / step) * step };
}

/**
 * By pid or tid. An exec keeps those, and hosts repeat them, so it adds what tells those apart.
 * @param {Dataset} data
 * @param {Track[]} tracks
 * @param {number} step
 */
function chooseByNumber(data, tracks, step) {
    const chosen = tracks.flatMap((track) => track.threads);
    const isChosen = new Set(chosen);
    /** @param {keyof ThreadFilter} option */
    const chosenValues = (option) =>
        new Set(chosen.map((thread) => valuesOf(data, option, thread)[0]));
    /** @param {ThreadChoice} choice */
    const unwanted = ({ selected }) =>
        [...selected.keys()].filter(
            (thread) => selected[thread] && !isChosen.has(thread) && !data.threads[thread].ofBase,
        );
    const number = tracks.every((track) => track.isProcess) ? 'pid' : 'tid';
    const numbers = chosenValues(number);
    let choice = applyFilter(data, { [number]: numbers });

    if (numbers.has(String(SEVERAL_TASKS)))
        choice = chooseByName(data, tracks) ?? applyFilter(data, {});

    for (const option of /** @type {const} */ (['host', 'comm'])) {
        const values = chosenValues(option);
        const narrower = applyFilter(data, { ...choice.filter, [option]: values });

        // Other hosts would give a scaled base another scale.
        if (option === 'host' && data.base?.scaling) continue;
        if (!values.has('') && unwanted(narrower).length < unwanted(choice).length)
            choice = narrower;
    }

    const others = unwanted(choice);
    const span = others.length && !data.base && !data.hasSums ? spanOf(data, chosen, step) : null;
    /** @param {TimeRange} other */
    const isApart = (other) => span && (other.to <= span.from || other.from >= span.to);

    if (others.every((thread) => isApart(spanOf(data, [thread], step)))) choice.span = span;
    return choice;
}

/**
 * @param {Dataset} data
 * @param {Track[]} tracks
 */
function chooseByName(data, tracks) {
    const names = tracks.flatMap(({ threads, isProcess }) =>
        threads.map((thread) => valuesOf(data, 'comm', thread)[isProcess ? 0 : 1]),
    );

    return names.includes('') ? null : applyFilter(data, { comm: new Set(names) });
}

/**
 * Both sides of a diff have one filter. Another run has other pids, so there names must serve.
 * @param {Dataset} data
 * @param {Track[]} tracks none means all
 * @param {number} step
 */
export function chooseThreads(data, tracks, step) {
    if (!tracks.length) return applyFilter(data, {});

    /** @param {ThreadChoice} choice */
    const reachesBase = ({ selected }) =>
        data.threads.some(({ ofBase }, thread) => ofBase && selected[thread]);
    const byNumber = chooseByNumber(data, tracks, step);
    const byName = data.base && !reachesBase(byNumber) ? chooseByName(data, tracks) : null;

    return byName && reachesBase(byName) ? byName : byNumber;
}
