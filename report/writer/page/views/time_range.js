/** The timeline's ruler, and selecting a range of time with the pointer or the keyboard. */
import { button, byId, clamp, drag, element, fill, hideTooltip } from '../ui/dom.js';
import { formatDuration, formatMoment } from '../ui/format.js';

/** @import { Model } from '../model/model.js' */
/** @import { TimeRange } from '../model/data.js' */

const TICK_SPACING = 90;
const SHORTEST_DRAG = 3;
const HANDLE_REACH = 5;
const KEYBOARD_SLICES = 20;
const CLOCK_STEPS_S = [15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400];

export class RangePicker {
    #model;
    #ruler = byId('ruler');
    #onTrackClick;

    /**
     * @param {Model} model
     * @param {(press: PointerEvent) => void} onTrackClick a graph was pressed, and not dragged over
     */
    constructor(model, onTrackClick) {
        const timeline = byId('timeline');

        this.#model = model;
        this.#onTrackClick = onTrackClick;
        timeline.addEventListener('pointerdown', (event) => this.#onPress(event));
        timeline.addEventListener('pointermove', (event) => {
            timeline.classList.toggle('on-handle', this.#anchorAt(event.clientX) !== undefined);
        });
    }

    get width() {
        return this.#ruler.clientWidth;
    }

    /** @param {number} time */
    #offsetOf(time) {
        const { from, to } = this.#model.window();

        return (this.width * (time - from)) / (to - from);
    }

    /**
     * The times that the pointer may mean.
     * @param {number} clientX
     */
    reachOf(clientX) {
        const { from, to } = this.#model.window();
        const offset = clientX - this.#ruler.getBoundingClientRect().left;
        const nsPerPixel = (to - from) / this.width;

        return { from: from + (offset - 2) * nsPerPixel, to: from + (offset + 2) * nsPerPixel };
    }

    /** @param {number} clientX */
    #timeAt(clientX) {
        const { from, to } = this.#model.window();
        const offset = clientX - this.#ruler.getBoundingClientRect().left;
        // Round times make short links, and nobody aims finer than a pixel.
        const round = 10 ** Math.floor(Math.log10((to - from) / this.width));

        return clamp(
            Math.round((from + ((to - from) * offset) / this.width) / round) * round,
            from,
            to,
        );
    }

    #selected() {
        return this.#model.state.time ? this.#model.range() : null;
    }

    /**
     * If `clientX` is on one edge of the selection, the time of the other.
     * @param {number} clientX
     */
    #anchorAt(clientX) {
        const range = this.#selected();
        const offset = clientX - this.#ruler.getBoundingClientRect().left;

        if (range && Math.abs(offset - this.#offsetOf(range.to)) <= HANDLE_REACH) return range.from;
        if (range && Math.abs(offset - this.#offsetOf(range.from)) <= HANDLE_REACH) return range.to;
        return undefined;
    }

    /** @param {PointerEvent} press */
    #onPress(press) {
        if (press.button || !(/** @type {Element} */ (press.target).closest('canvas, #ruler')))
            return;

        const model = this.#model;
        const anchor = this.#anchorAt(press.clientX) ?? this.#timeAt(press.clientX);
        const isOnTrack = press.target instanceof HTMLCanvasElement;
        let moved = false;

        hideTooltip();

        drag(press, ({ clientX }, done) => {
            const time = this.#timeAt(clientX);
            const range = { from: Math.min(anchor, time), to: Math.max(anchor, time) };

            moved ||= model.canNarrowTime() && Math.abs(clientX - press.clientX) >= SHORTEST_DRAG;
            if (moved) model.store[done ? 'set' : 'preview']({ time: model.rangeText(range) });
            else if (done && isOnTrack) this.#onTrackClick(press);
            else if (done) model.store.set({ time: '' });
        });
    }

    /**
     * Without a selection, it selects the timeline's first slice.
     * @param {(range: TimeRange, length: number) => TimeRange} change
     */
    #adjust(change) {
        const model = this.#model;
        const { from, to } = model.window();
        if (!model.canNarrowTime()) return;

        const old = this.#selected();
        const range = old
            ? change(old, old.to - old.from)
            : { from, to: from + (to - from) / KEYBOARD_SLICES };
        const length = Math.min(range.to - range.from, to - from);
        const start = clamp(range.from, from, to - length);

        model.store.set(
            { time: model.rangeText({ from: start, to: start + length }) || model.state.time },
            'range',
        );
    }

    /** @param {number} lengths how far, in lengths of the selection */
    shift(lengths) {
        this.#adjust(({ from, to }, length) => ({
            from: from + lengths * length,
            to: to + lengths * length,
        }));
    }

    /** @param {number} factor */
    scale(factor) {
        this.#adjust(({ from, to }, length) => ({
            from: from - ((factor - 1) * length) / 2,
            to: to + ((factor - 1) * length) / 2,
        }));
    }

    zoom() {
        const { store, state } = this.#model;

        if (state.time) store.set({ window: state.time, time: '' });
    }

    renderRuler() {
        const { data } = this.#model;
        const { from, to } = this.#model.window();
        const least = ((to - from) * TICK_SPACING) / this.width;
        const power = 10 ** Math.floor(Math.log10(least));
        const decimal = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
        const byClock =
            data.originNs &&
            least > 1e10 &&
            CLOCK_STEPS_S.find((seconds) => seconds * 1e9 >= least);
        const step = byClock ? byClock * 1e9 : Math.max(decimal, 1000);
        const originMs = Number(data.originNs) / 1e6;
        const phase = byClock
            ? ((originMs - 6e4 * new Date(originMs).getTimezoneOffset()) * 1e6) % step
            : 0;
        const ticks = [];

        for (let time = Math.ceil((from + phase) / step) * step - phase; time < to; time += step) {
            const tick = element('span', [formatMoment(data, time, step)]);

            tick.style.left = `${this.#offsetOf(time)}px`;
            ticks.push(tick);
        }
        this.#ruler.title = data.originNs && 'In your time zone';
        fill(this.#ruler, ticks);
        fill(
            byId('gaps'),
            data.gaps
                .filter(([start, end]) => end > from && start < to)
                .map(([start, end]) => this.place(element('div'), { from: start, to: end })),
        );
    }

    /**
     * Puts an element over a range of the timeline.
     * @param {HTMLElement} marker
     * @param {TimeRange} range
     */
    place(marker, range) {
        const [left, right] = [range.from, range.to].map((time) =>
            clamp(this.#offsetOf(time), -this.width, 2 * this.width),
        );

        marker.style.left = `${left}px`;
        marker.style.width = `${right - left}px`;
        return marker;
    }

    renderSelection() {
        const range = this.#selected();
        const marker = byId('range');

        marker.hidden = !range;
        if (!range) return;
        this.place(marker, range);
        fill(marker, [
            button(
                'button',
                [formatDuration(range.to - range.from), element('span.lens')],
                () => this.zoom(),
                { title: 'Zoom the timeline to this range (z)', 'aria-label': 'Zoom timeline' },
            ),
        ]);
    }
}
