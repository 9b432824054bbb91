/** Draws one track of the timeline: how busy it was, stacked by what it was doing. */
import { functionOf, STATE_NAMES } from '../model/data.js';
import { graphColour, themeValue } from '../ui/palette.js';

/** @import { Dataset, TimeRange } from '../model/data.js' */
/** @import { Track } from '../model/tracks.js' */
/** @import { Hue } from '../ui/palette.js' */

/** @type {Hue[]} */
const LAYERS = ['native', 'jit', 'kernel', 'blocked', 'preempted', 'other'];
const UNMATCHED_LAYER = LAYERS.length;
const BIN_WIDTH = 2;

/** @param {string} name */
function layerNamed(name) {
    const layer = LAYERS.findIndex((hue) => hue === name);

    return layer < 0 ? LAYERS.indexOf('other') : layer;
}

/**
 * The layer of each row: its state if it waits, or else the kind of its innermost code.
 * @param {Dataset} data
 * @param {Uint8Array | null} matched indexed by stack
 */
export function rowLayers({ rows, functions, waits, stacks: { frame } }, matched) {
    const ofState = STATE_NAMES.map(layerNamed);
    const ofFunction = functions.map(({ kind }) => layerNamed(kind));
    const layers = new Uint8Array(rows.stack.length);

    for (let row = 0; row < layers.length; row++) {
        const stack = rows.stack[row];

        if (matched && !matched[stack]) layers[row] = UNMATCHED_LAYER;
        else layers[row] = waits ? ofState[rows.state[row]] : ofFunction[functionOf(frame[stack])];
    }
    return layers;
}

/**
 * For each layer, the weight in each bin of it and of the layers below. A row that stands for a
 * stretch of time is spread over it.
 * @param {Dataset} data
 * @param {Uint8Array} layers from rowLayers()
 * @param {Track} track
 * @param {TimeRange} window
 * @param {number} width
 */
export function binTrack({ rows, firstRow, countsTime, tick }, layers, track, { from, to }, width) {
    const binCount = Math.ceil(width / BIN_WIDTH);
    const bins = Array.from({ length: UNMATCHED_LAYER + 1 }, () => new Float64Array(binCount));
    const binsPerNs = binCount / (to - from);

    for (const thread of track.threads) {
        for (let row = firstRow[thread]; row < firstRow[thread + 1]; row++) {
            const weight = rows.weight[row];
            const length = Math.max(countsTime ? weight / rows.samples[row] : 0, tick) * binsPerNs;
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
        totals: bins[UNMATCHED_LAYER],
        peak: Math.max(...bins[UNMATCHED_LAYER]),
        binNs: 1 / binsPerNs,
    };
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {{width: number, height: number}} size
 * @param {Float64Array[]} layers from binTrack()
 * @param {number} full the weight that takes the whole height
 */
export function paintTrack(context, { width, height }, layers, full) {
    const colours = [...LAYERS.map(graphColour), themeValue('graph-muted')];

    // The top layer comes first, and each lower one covers part of it.
    for (let layer = UNMATCHED_LAYER; layer >= 0; layer--) {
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
