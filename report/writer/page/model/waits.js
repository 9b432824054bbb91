/** Single waits: the longest of a selection, and the one at a place on a track. */
import { isClipped, WAIT_FLAGS } from './data.js';
import { isIdleWait, visitRows } from './select.js';

/** @import { Dataset, TimeRange } from './data.js' */
/** @import { RowChoice } from './select.js' */

/** @typedef {{row: number, thread: number, start: number, length: number}} Wait */

/**
 * Where times were rounded, a row may stand for several waits, and this is their mean.
 * @param {Dataset} data
 * @param {number} row
 */
export const waitLength = ({ rows }, row) =>
    rows.length[row] || rows.weight[row] / rows.samples[row];

/**
 * @param {Dataset} data
 * @param {number} row
 * @param {keyof typeof WAIT_FLAGS} flag
 */
export const waitIs = ({ rows, causes }, row, flag) =>
    (causes.flags[rows.cause[row]] & WAIT_FLAGS[flag]) !== 0;

/**
 * @param {Dataset} data
 * @param {number} row
 */
export const waitKind = ({ rows, causes, waitKinds }, row) =>
    waitKinds[causes.kind[rows.cause[row]]];

/**
 * The selected waits, the longest first, as far as they lie in the range.
 * @param {Dataset} data
 * @param {RowChoice} choice
 * @param {TimeRange | null} range
 * @param {number} most
 */
export function longestWaits(data, choice, range, most) {
    /** @type {Wait[]} */
    const waits = [];
    let [count, least] = [0, 0];
    const keepLongest = () => {
        waits.sort((a, b) => b.length - a.length || a.start - b.start).splice(most);
        least = waits.length < most ? 0 : waits[most - 1].length;
    };

    data.threads.forEach(({ ofBase }, thread) => {
        if (ofBase || !choice.selected[thread]) return;
        visitRows(data, thread, range, (row, weight) => {
            if (!data.rows.cause[row] || (!choice.withIdle && isIdleWait(data, row))) return;

            const length = isClipped(data, row)
                ? weight / data.rows.samples[row]
                : waitLength(data, row);

            count++;
            if (length < least) return;
            waits.push({
                row,
                thread,
                start: Math.max(data.rows.time[row], range?.from ?? 0),
                length,
            });
            if (waits.length >= 2 * most) keepLongest();
        });
    });
    keepLongest();
    return { waits, count };
}

/**
 * The row of the longest wait that one of the threads has within `reach`, which is about a pixel.
 * @param {Dataset} data
 * @param {number[]} threads
 * @param {TimeRange} reach
 * @param {boolean} withIdle
 */
export function waitWithin(data, threads, reach, withIdle) {
    let [found, most] = [-1, 0];

    for (const thread of threads) {
        visitRows(data, thread, reach, (row, weight) => {
            if (!data.rows.cause[row] || (!withIdle && isIdleWait(data, row))) return;
            if ((weight - most || waitLength(data, row) - waitLength(data, found)) > 0)
                [found, most] = [row, weight];
        });
    }
    return found;
}

/**
 * @param {Dataset} data
 * @param {number} row
 */
export const threadOfRow = ({ firstRow }, row) => firstRow.findIndex((first) => first > row) - 1;
