/** Draws one track of the timeline: how busy it was, stacked by what it was doing. */
import { functionOf } from '../model/data.js';
import { isIdleWait } from '../model/select.js';
import { graphColour, themeValue, waitHue } from '../ui/palette.js';

/** @import { Dataset, TimeRange } from '../model/data.js' */
/** @import { Hue } from '../ui/palette.js' */

/** @type {Hue[]} */
const CODE_LAYERS = ['native', 'jit', 'kernel', 'other'];
const BIN_WIDTH = 2;

export const GRAPH_HEIGHT = 22;
export const STRIP_HEIGHT = 5;

/**
 * From the bottom up. One more layer lies on top, in grey, for what is not of interest.
 * @param {Dataset} data
 * @returns {Hue[]}
 */
const layerHues = ({ waits, waitKinds }) =>
    waits ? ['running', ...waitKinds.map(waitHue)] : CODE_LAYERS;

/**
 * The layer of each row: the kind of its wait, or else that of its innermost code.
 * @param {Dataset} data
 * @param {Uint8Array | null} matched indexed by stack
 * @param {boolean} withIdle
 */
export function rowLayers(data, matched, withIdle) {
    const { rows, functions, causes, waits, stacks } = data;
    const grey = layerHues(data).length;
    const ofFunction = functions.map(({ kind }) => CODE_LAYERS.indexOf(kind));
    const layers = new Uint8Array(rows.stack.length);

    for (let row = 0; row < layers.length; row++) {
        const stack = rows.stack[row];

        if ((matched && !matched[stack]) || (!withIdle && isIdleWait(data, row)))
            layers[row] = grey;
        else if (waits) layers[row] = rows.cause[row] && 1 + causes.kind[rows.cause[row]];
        else layers[row] = ofFunction[functionOf(stacks.frame[stack])];
    }
    return layers;
}

/**
 * For each layer, the weight in each bin of it and of the layers below. A row that stands for a
 * stretch of time is spread over it.
 * @param {Dataset} data
 * @param {Uint8Array} layers from rowLayers()
 * @param {number[]} threads
 * @param {TimeRange} window
 * @param {number} width
 */
export function binTrack(data, layers, threads, { from, to }, width) {
    const { rows, firstRow, countsTime, hasSums, tick } = data;
    const grey = layerHues(data).length;
    const binCount = Math.ceil(width / BIN_WIDTH);
    const bins = Array.from({ length: grey + 1 }, () => new Float64Array(binCount));
    const binsPerNs = binCount / (to - from);

    for (const thread of threads) {
        for (let row = firstRow[thread]; row < firstRow[thread + 1]; row++) {
            const weight = rows.weight[row];
            const length =
                Math.max(countsTime && !hasSums ? weight / rows.samples[row] : 0, tick) * binsPerNs;
            const start = (rows.time[row] - from) * binsPerNs;
            const end = Math.min(start + length, binCount);
            const layer = bins[layers[row]];

            for (let bin = Math.max(Math.floor(start), 0); bin < end; bin++) {
                layer[bin] += (weight * (Math.min(end, bin + 1) - Math.max(start, bin))) / length;
            }
        }
    }
    for (let layer = 1; layer < bins.length; layer++) {
        bins[layer] = bins[layer].map((weight, bin) => weight + bins[layer - 1][bin]);
    }
    return {
        layers: bins,
        totals: bins[grey],
        peak: Math.max(...bins[grey]),
        binNs: 1 / binsPerNs,
    };
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Dataset} data
 * @param {{width: number, height: number}} size
 * @param {Float64Array[]} layers from binTrack()
 * @param {number} full the weight that takes the whole height
 */
export function paintTrack(context, data, { width, height }, layers, full) {
    const colours = [...layerHues(data).map(graphColour), themeValue('graph-muted')];

    // The top layer comes first, and each lower one covers part of it.
    for (let layer = layers.length - 1; layer >= 0; layer--) {
        context.beginPath();
        context.moveTo(0, height);
        layers[layer].forEach((weight, bin, { length }) => {
            const y = height - (weight && Math.max((height * weight) / full, 1));

            context.lineTo((bin * width) / length, y);
            context.lineTo(((bin + 1) * width) / length, y);
        });
        context.lineTo(width, height);
        context.fillStyle = colours[layer];
        context.fill();
    }
}

/**
 * Under a graph of running: in each bin, the kind of wait that took most of it.
 * @param {CanvasRenderingContext2D} context
 * @param {Dataset} data the waits
 * @param {number} width
 * @param {ReturnType<typeof binTrack>} bins
 */
export function paintWaitStrip(context, data, width, { layers, totals, binNs }) {
    const colours = layerHues(data).map(graphColour);

    totals.forEach((_, bin, { length }) => {
        const weights = colours.map(
            (_colour, layer) => layers[layer][bin] - (layer && layers[layer - 1][bin]),
        );
        const most = Math.max(...weights);

        if (!most) return;
        context.globalAlpha = Math.min(0.25 + most / binNs, 1);
        context.fillStyle = colours[weights.indexOf(most)];
        context.fillRect(
            (bin * width) / length,
            GRAPH_HEIGHT - STRIP_HEIGHT,
            width / length,
            STRIP_HEIGHT,
        );
    });
    context.globalAlpha = 1;
}
