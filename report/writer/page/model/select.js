/** Selecting samples by time and thread, as rpt's --time and --tid do. */
import { Amounts } from './amounts.js';

/** @import { Dataset } from './data.js' */
/** @import { Tree } from './tree.js' */

/** @typedef {{from: number, to: number}} TimeRange `to` is not part of it */

/**
 * A thread's first row that is not before `time`, or the end of its rows.
 * @param {Dataset} data
 * @param {number} thread
 * @param {number} time
 */
function firstRowFrom({ rows, firstRow }, thread, time) {
    let low = firstRow[thread];

    for (let high = firstRow[thread + 1]; low < high;) {
        const middle = (low + high) >>> 1;

        if (rows.time[middle] < time) low = middle + 1;
        else high = middle;
    }
    return low;
}

/**
 * Calls `visit` for each of a thread's rows in `range`, with the weight that it has there.
 * @param {Dataset} data
 * @param {number} thread
 * @param {TimeRange | null} range
 * @param {(row: number, weight: number) => void} visit
 */
function visitRows(data, thread, range, visit) {
    const { rows, waits } = data;
    const { from, to } = range ?? { from: 0, to: Infinity };
    const end = firstRowFrom(data, thread, to);

    // A wait may begin before the range and last into it.
    for (let row = firstRowFrom(data, thread, waits ? 0 : from); row < end; row++) {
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

/** What each node of a tree has by itself. The base of a diff is never narrowed. */
export class SelfCounter {
    #data;
    #tree;
    #threads;
    /** @type {{range: TimeRange, amounts: Amounts} | null} */
    #last = null;
    /** Samples can be taken out of a sum again: they are not clipped, and sums are not rounded. */
    #subtracts;

    /**
     * @param {Dataset} data
     * @param {Tree} tree
     * @param {Set<number>} threads none means all
     */
    constructor(data, tree, threads) {
        let weight = 0;

        for (let row = 0; row < data.rows.weight.length; row++) weight += data.rows.weight[row];
        this.#data = data;
        this.#tree = tree;
        this.#threads = threads;
        this.#subtracts = !data.waits && Number.isSafeInteger(2 * weight);
    }

    /**
     * @param {Amounts} amounts
     * @param {boolean} ofBase
     * @param {TimeRange | null} range
     * @param {number} sign
     */
    #add(amounts, ofBase, range, sign) {
        const { samples, weight: wholeWeight, spread } = this.#data.rows;
        const { rowNode } = this.#tree;

        this.#data.threads.forEach((task, thread) => {
            if (Boolean(task.ofBase) !== ofBase) return;
            if (!ofBase && this.#threads.size && !this.#threads.has(thread)) return;
            visitRows(this.#data, thread, range, (row, weight) => {
                const mean = weight / samples[row];
                const squares = weight * (weight === wholeWeight[row] ? mean + spread[row] : mean);

                amounts.addSamples(
                    rowNode[row],
                    sign * samples[row],
                    sign * weight,
                    sign * squares,
                    ofBase,
                );
            });
        });
    }

    /**
     * Adds what lies between two times; or takes it out, if they run backwards.
     * @param {Amounts} amounts
     * @param {number} from
     * @param {number} to
     */
    #addBetween(amounts, from, to) {
        const range = { from: Math.min(from, to), to: Math.max(from, to) };

        this.#add(amounts, false, range, Math.sign(to - from));
    }

    /**
     * A drag moves an edge a little at a time, so only what it passed over is counted.
     * @param {TimeRange | null} range
     */
    count(range) {
        const amounts = new Amounts(this.#tree.end.length);
        const last = this.#last;

        if (range && last && distance(last.range, range) < range.to - range.from) {
            amounts.cells.set(last.amounts.cells);
            this.#addBetween(amounts, range.from, last.range.from);
            this.#addBetween(amounts, last.range.to, range.to);
        } else {
            this.#add(amounts, false, range, 1);
            this.#add(amounts, true, null, 1);
        }
        this.#last = range && this.#subtracts ? { range, amounts } : null;
        return amounts;
    }
}

/**
 * @param {TimeRange} a
 * @param {TimeRange} b
 */
const distance = (a, b) => Math.abs(a.from - b.from) + Math.abs(a.to - b.to);
