/** The timeline's rows, and the samples that a choice of them and of a time range selects. */
import { Amounts } from './amounts.js';

/** @import { Dataset } from './data.js' */

/** @typedef {{from: number, to: number}} TimeRange `to` is not part of it */

/**
 * @typedef {object} Track
 * @property {string} id "p3" or "t7", as in the URL
 * @property {string} name
 * @property {string} number the pid or tid
 * @property {string} detail
 * @property {string} filter rpt's options for the same samples
 * @property {number} weight
 * @property {number[]} threads
 * @property {Uint32Array[]} rows each thread's
 * @property {Track[]} children a process's threads, if it has several
 */

/**
 * The numbers of each thread's rows, in time order.
 * @param {Dataset} data
 */
function rowsByThread({ threads, paths, rows }) {
    const starts = new Uint32Array(threads.length + 1);
    const sorted = new Uint32Array(rows.path.length);
    const weights = new Float64Array(threads.length);

    for (let row = 0; row < sorted.length; row++) starts[paths.thread[rows.path[row]] + 1]++;
    for (let thread = 1; thread < starts.length; thread++) starts[thread] += starts[thread - 1];

    const next = starts.slice();

    for (let row = 0; row < sorted.length; row++) {
        const thread = paths.thread[rows.path[row]];

        sorted[next[thread]++] = row;
        weights[thread] += rows.weight[row];
    }
    return threads.map((_, thread) => ({
        rows: sorted.subarray(starts[thread], starts[thread + 1]),
        weight: weights[thread],
    }));
}

/**
 * @param {Pick<Track, 'id' | 'name' | 'number' | 'detail' | 'filter'>} labels
 * @param {Track[]} parts
 * @returns {Track}
 */
export function joinTracks(labels, parts) {
    return {
        ...labels,
        weight: parts.reduce((sum, part) => sum + part.weight, 0),
        threads: parts.flatMap((part) => part.threads),
        rows: parts.flatMap((part) => part.rows),
        children: parts.length > 1 ? parts.sort((a, b) => b.weight - a.weight) : [],
    };
}

/**
 * A track for each process that has samples, the heaviest first.
 * @param {Dataset} data
 */
export function processTracks(data) {
    const severalHosts = new Set(data.processes.map((process) => process.host)).size > 1;
    /** @type {Track[][]} */
    const members = data.processes.map(() => []);

    rowsByThread(data).forEach(({ rows, weight }, thread) => {
        const { name, tid, process } = data.threads[thread];

        if (!rows.length) return;
        members[process].push({
            id: `t${thread}`,
            name,
            number: String(tid),
            detail: `Thread ${tid} of ${data.processes[process].name}`,
            filter: `--tid ${tid}`,
            weight,
            threads: [thread],
            rows: [rows],
            children: [],
        });
    });
    return data.processes
        .map(({ name, pid, host, command }, process) =>
            joinTracks(
                {
                    id: `p${process}`,
                    name,
                    number: severalHosts ? `${pid} on ${host}` : String(pid),
                    detail: command || `Process ${pid}`,
                    filter: `--pid ${pid}`,
                },
                members[process],
            ),
        )
        .filter((track) => track.rows.length)
        .sort((a, b) => b.weight - a.weight);
}

/**
 * Adds up each path's samples in `range`, as rpt's --time would.
 * @param {Dataset} data
 * @param {TimeRange | null} range
 */
export function pathsInRange({ paths, rows, waits }, range) {
    const amounts = new Amounts(paths.stack.length);
    const { from, to } = range ?? { from: 0, to: Infinity };

    for (let row = 0; row < rows.time.length && rows.time[row] < to; row++) {
        const time = rows.time[row];
        const samples = rows.samples[row];
        let weight = rows.weight[row];

        if (waits && weight && range) {
            weight = samples * (Math.min(time + weight / samples, to) - Math.max(time, from));
            if (weight <= 0) continue;
        } else if (time < from) {
            continue;
        }
        amounts.addSamples(rows.path[row], samples, weight);
    }
    return amounts;
}

/**
 * @param {Dataset} data
 * @param {Amounts} inRange
 */
export function threadAmounts({ threads, paths }, inRange) {
    const amounts = new Amounts(threads.length);

    for (let path = 0; path < inRange.count; path++) amounts.add(paths.thread[path], inRange, path);
    return amounts;
}

/**
 * Keeps the paths of `tracks`, or all if there are none, and adds the whole base of a diff.
 * @param {Dataset} data
 * @param {Amounts} inRange
 * @param {Track[]} tracks
 */
export function selectPaths({ threads, paths, baseRows }, inRange, tracks) {
    const amounts = new Amounts(inRange.count);
    const chosen = new Uint8Array(threads.length).fill(tracks.length ? 0 : 1);

    for (const thread of tracks.flatMap((track) => track.threads)) chosen[thread] = 1;
    for (let path = 0; path < inRange.count; path++) {
        if (chosen[paths.thread[path]]) amounts.add(path, inRange, path);
    }
    baseRows.path.forEach((path, row) => {
        amounts.addSamples(path, baseRows.samples[row], baseRows.weight[row], true);
    });
    return amounts;
}
