/** Single waits on the timeline. Under samples of running, they are a strip along the track. */
import { derived } from '../model/model.js';
import { visitRows } from '../model/select.js';
import { threadOfRow, waitKind, waitLength, waitWithin } from '../model/waits.js';
import { element } from '../ui/dom.js';
import { formatDuration } from '../ui/format.js';
import { swatch, waitHue } from '../ui/palette.js';
import { binTrack, GRAPH_HEIGHT, paintWaitStrip, rowLayers, STRIP_HEIGHT } from './track_graph.js';

/** @import { Model } from '../model/model.js' */
/** @import { Track } from '../model/tracks.js' */
/** @import { RangePicker } from './time_range.js' */

const NARROWEST_PARTED_WAIT = 6;
const STRIP_REACH = STRIP_HEIGHT + 2;

export class TrackWaits {
    #model;
    #picker;

    /**
     * @param {Model} model
     * @param {RangePicker} picker
     */
    constructor(model, picker) {
        this.#model = model;
        this.#picker = picker;
    }

    /** The event that has the waits, with its threads by the ids of their tracks. */
    #event = derived(
        () => [this.#model.waitsData()],
        (data) => {
            /** @type {Map<string, number[]>} */
            const threads = new Map();

            data?.threads.forEach(({ track, ofBase }, thread) => {
                if (!ofBase) threads.set(track, [...(threads.get(track) ?? []), thread]);
            });
            return data && { data, threads, layers: rowLayers(data, null, false) };
        },
    );

    hasStrips() {
        return this.#event() !== undefined && !this.#model.data.waits;
    }

    /**
     * Only the track of one thread has single waits.
     * @param {Track} track
     */
    #threadsOf({ threads, children }) {
        const id = children.length ? '' : this.#model.data.threads[threads[0]].track;

        return this.#event()?.threads.get(id) ?? [];
    }

    /**
     * Adds the strip, if there is one, and parts long waits that follow each other.
     * @param {CanvasRenderingContext2D} context
     * @param {Track} track
     */
    paint(context, track) {
        const event = this.#event();
        const threads = this.#threadsOf(track);

        if (!event || !threads.length) return;

        const { data, layers } = event;
        const { width } = this.#picker;
        const window = this.#model.window();
        const scale = width / (window.to - window.from);
        const height = this.hasStrips() ? STRIP_HEIGHT : GRAPH_HEIGHT;

        if (this.hasStrips())
            paintWaitStrip(context, data, width, binTrack(data, layers, threads, window, width));
        for (const thread of threads) {
            visitRows(data, thread, window, (row) => {
                const x = Math.round((data.rows.time[row] - window.from) * scale);

                if (data.rows.cause[row] && waitLength(data, row) * scale >= NARROWEST_PARTED_WAIT)
                    context.clearRect(x - 1, GRAPH_HEIGHT - height, 1, height);
            });
        }
    }

    /**
     * The row of the wait that the pointer is on, or -1.
     * @param {Track} track
     * @param {MouseEvent} pointer on the track's graph
     */
    rowAt(track, { clientX, clientY, target }) {
        const { bottom } = /** @type {Element} */ (target).getBoundingClientRect();
        const data = this.#event()?.data;
        const withIdle = !this.hasStrips() && this.#model.isOn('idle');

        if (!data || (this.hasStrips() && clientY < bottom - STRIP_REACH)) return -1;
        return waitWithin(data, this.#threadsOf(track), this.#picker.reachOf(clientX), withIdle);
    }

    /** @param {number} row */
    describe(row) {
        const data = this.#event()?.data ?? this.#model.data;
        const kind = waitKind(data, row);
        const waker = data.wakers[data.causes.waker[data.rows.cause[row]]];

        return [
            element('div', [
                swatch(waitHue(kind)),
                `${kind}, ${formatDuration(waitLength(data, row))}`,
                waker && `, ended by ${waker}`,
            ]),
            element('div.muted', ['Click for the stacks']),
        ];
    }

    /**
     * @param {Track} track
     * @param {number} row
     */
    choose(track, row) {
        const data = this.#event()?.data ?? this.#model.data;
        const change = { tracks: track.id, view: 'waits', wait: String(row) };

        if (this.hasStrips()) this.#model.showEvent(data.name, change);
        else this.#model.store.set(change);
    }

    markedRow() {
        return this.#model.view === 'waits' ? this.#model.chosenWait() : undefined;
    }

    /**
     * A frame around the chosen wait, if that is on this track.
     * @param {Track} track
     */
    marker(track) {
        const { data } = this.#model;
        const row = this.markedRow();

        if (row === undefined || !this.#threadsOf(track).includes(threadOfRow(data, row)))
            return null;

        const from = data.rows.time[row];

        return this.#picker.place(element('div.chosen-wait'), {
            from,
            to: from + waitLength(data, row),
        });
    }
}
