/** Selecting samples by time and thread, as rpt's --time and --tid do. */
import { Amounts } from './amounts.js';

/** @import { Dataset } from './data.js' */
/** @import { Tree } from './tree.js' */

/** @typedef {{from: number, to: number}} TimeRange `to` is not part of it */

/**
 * Calls `visit` for each of a thread's rows in `range`, with the weight that it has there.
 * @param {Dataset} data
 * @param {number} thread
 * @param {TimeRange | null} range
 * @param {(row: number, weight: number) => void} visit
 */
function visitRows({ rows, firstRow, waits }, thread, range, visit) {
    const { from, to } = range ?? { from: 0, to: Infinity };
    const end = firstRow[thread + 1];

    for (let row = firstRow[thread]; row < end && rows.time[row] < to; row++) {
        const time = rows.time[row];
        const weight = rows.weight[row];

        if (waits && weight && range) {
            const count = rows.samples[row];
            const clipped = Math.min(time + weight / count, to) - Math.max(time, from);

            if (clipped > 0) visit(row, count * clipped);
        } else if (time >= from) {
            visit(row, weight);
        }
    }
}

/**
 * @param {Dataset} data
 * @param {TimeRange | null} range
 */
export function threadWeights(data, range) {
    const weights = new Float64Array(data.threads.length);

    for (let thread = 0; thread < weights.length; thread++) {
        visitRows(data, thread, range, (_, weight) => {
            weights[thread] += weight;
        });
    }
    return weights;
}

/**
 * What each node has by itself. The base of a diff is never narrowed.
 * @param {Dataset} data
 * @param {Tree} tree
 * @param {TimeRange | null} range
 * @param {Set<number>} threads none means all
 */
export function selfAmounts(data, { rowNode, end }, range, threads) {
    const amounts = new Amounts(end.length);
    const { samples } = data.rows;

    data.threads.forEach(({ ofBase }, thread) => {
        if (!ofBase && threads.size && !threads.has(thread)) return;
        visitRows(data, thread, ofBase ? null : range, (row, weight) => {
            amounts.addSamples(rowNode[row], samples[row], weight, ofBase);
        });
    });
    return amounts;
}
