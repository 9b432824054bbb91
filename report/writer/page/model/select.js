/** Selecting samples by time and thread, as rpt's --time and --tid do. */
import { Amounts } from './amounts.js';
import { isClipped, WAIT_FLAGS } from './data.js';

/** @import { Dataset, TimeRange } from './data.js' */

/**
 * Which rows count, apart from their time.
 * @typedef {{selected: Uint8Array, withIdle: boolean}} RowChoice
 */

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
export function visitRows(data, thread, range, visit) {
    const { rows, waits } = data;
    const { from, to } = range ?? { from: 0, to: Infinity };
    const end = firstRowFrom(data, thread, to);

    // A wait may begin before the range and last into it.
    for (let row = firstRowFrom(data, thread, waits ? 0 : from); row < end; row++) {
        const time = rows.time[row];
        const weight = rows.weight[row];

        if (waits && weight && range && isClipped(data, row)) {
            const count = rows.samples[row];
            const clipped = Math.min(time + weight / count, to) - Math.max(time, from);

            if (clipped > 0) visit(row, count * clipped);
        } else if (time >= from) {
            visit(row, weight);
        }
    }
}

/**
 * Whether its thread was only waiting for work.
 * @param {Dataset} data
 * @param {number} row
 */
export const isIdleWait = ({ rows, causes }, row) =>
    (causes.flags[rows.cause[row]] & WAIT_FLAGS.idle) !== 0;

/**
 * @param {Dataset} data
 * @param {TimeRange | null} range
 * @param {boolean} withIdle
 */
export function threadWeights(data, range, withIdle) {
    const weights = new Float64Array(data.threads.length);

    for (let thread = 0; thread < weights.length; thread++) {
        visitRows(data, thread, range, (row, weight) => {
            if (withIdle || !isIdleWait(data, row)) weights[thread] += weight;
        });
    }
    return weights;
}

/** Adds up the selected rows, by the node of a tree or by the stack that each belongs to. */
export class RowCounter {
    #data;
    #rowIndex;
    #size;
    #choice;
    /** @type {{range: TimeRange, amounts: Amounts} | null} */
    #last = null;
    /** Samples can be taken out of a sum again: they are not clipped, and sums are not rounded. */
    #subtracts;

    /**
     * @param {Dataset} data
     * @param {Uint32Array} rowIndex where each row counts
     * @param {number} size above any of those
     * @param {RowChoice} choice
     */
    constructor(data, rowIndex, size, choice) {
        let weight = 0;

        for (let row = 0; row < data.rows.weight.length; row++) weight += data.rows.weight[row];
        this.#data = data;
        this.#rowIndex = rowIndex;
        this.#size = size;
        this.#choice = choice;
        this.#subtracts = !data.waits && Number.isSafeInteger(2 * weight);
    }

    /**
     * @param {Amounts} amounts
     * @param {TimeRange | null} range
     * @param {number} sign
     */
    #add(amounts, range, sign) {
        const data = this.#data;
        const { samples, weight: wholeWeight, typical, carried } = data.rows;
        const { selected, withIdle } = this.#choice;
        const rowIndex = this.#rowIndex;

        data.threads.forEach(({ ofBase }, thread) => {
            if (!selected[thread]) return;
            visitRows(data, thread, range, (row, weight) => {
                if (!withIdle && isIdleWait(data, row)) return;

                const isFirst = data.hasSums && data.rows.time[row] === range?.from;
                const count = samples[row] + ((isFirst && carried[row]) || 0);
                const mean = weight / samples[row];
                const squares =
                    weight * ((weight === wholeWeight[row] && typical[row]) || mean || 0);

                amounts.addSamples(
                    rowIndex[row],
                    sign * count,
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

        this.#add(amounts, range, Math.sign(to - from));
    }

    /**
     * A drag moves an edge a little at a time, so only what it passed over is counted.
     * @param {TimeRange | null} range
     */
    count(range) {
        const amounts = new Amounts(this.#size);
        const last = this.#last;

        if (range && last && distance(last.range, range) < range.to - range.from) {
            amounts.cells.set(last.amounts.cells);
            this.#addBetween(amounts, range.from, last.range.from);
            this.#addBetween(amounts, last.range.to, range.to);
        } else {
            this.#add(amounts, range, 1);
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
