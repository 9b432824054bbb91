/** The timeline: a track for each process and thread, of which any may be chosen. */
import { percentOf } from '../model/amounts.js';
import { derived } from '../model/model.js';
import { joinTracks } from '../model/tracks.js';
import {
    button,
    byId,
    clamp,
    dispatchKey,
    drag,
    element,
    freshContext,
    hideTooltip,
    showTooltip,
} from '../ui/dom.js';
import { formatEvents, formatMoment, formatPercent } from '../ui/format.js';
import { VirtualList } from '../ui/list.js';
import { isDark } from '../ui/palette.js';
import { RangePicker } from './time_range.js';
import { binTrack, GRAPH_HEIGHT, paintTrack, rowLayers, STRIP_HEIGHT } from './track_graph.js';
import { TrackWaits } from './track_waits.js';

/** @import { Model } from '../model/model.js' */
/** @import { Track } from '../model/tracks.js' */

/** @typedef {{track: Track, level: number, open?: boolean}} TrackLine `open` is for a process with threads */

const TRACK_HEIGHT = GRAPH_HEIGHT + 4;
const MOST_GRAPHS_KEPT = 200;
const SHARE_OF_HEIGHT = 0.2;
const PROCESSES_OPEN_AT_FIRST = 3;

export class Timeline {
    #model;
    #scroller = byId('tracks');
    #list;
    #waits;
    /**
     * The processes that were opened or closed.
     * @type {Set<Track>}
     */
    #toggled = new Set();
    #chosenHeight = 0;

    /** @param {Model} model */
    constructor(model) {
        this.#model = model;
        this.picker = new RangePicker(model, (press) => this.#onClick(press));
        this.#waits = new TrackWaits(model, this.picker);
        this.#list = new VirtualList(this.#scroller, {
            rowHeight: TRACK_HEIGHT,
            makeRow: (index) => this.#makeRow(index),
        });
        this.#scroller.addEventListener('keydown', (event) => this.#onKey(event));
        byId('splitter').addEventListener('pointerdown', (event) => this.#onSplitterPress(event));
        new ResizeObserver(() => this.render()).observe(byId('ruler'));
    }

    #whole = derived(
        () => [this.#model.processes()],
        (processes) =>
            joinTracks(
                { id: '', name: 'All processes', number: '', detail: '', isProcess: true },
                processes,
            ),
    );

    #lines = derived(
        () => [this.#model.processes(), this.#toggled],
        (processes, toggled) => {
            const openAtFirst = processes.length <= PROCESSES_OPEN_AT_FIRST;
            /** @type {TrackLine[]} */
            const lines = processes.length > 1 ? [{ track: this.#whole(), level: 1 }] : [];

            for (const track of processes) {
                const open = track.children.length ? openAtFirst !== toggled.has(track) : undefined;

                lines.push({ track, level: 1, open });
                for (const thread of open ? track.children : [])
                    lines.push({ track: thread, level: 2 });
            }
            return lines;
        },
    );

    #layers = derived(
        () => [this.#model.data, this.#model.matchedStacks(), this.#model.isOn('idle')],
        rowLayers,
    );

    /** The graphs that are drawn, and what they have in common. */
    #graphs = derived(
        () => [this.#layers(), this.#model.window(), this.picker.width, isDark()],
        (layers, window, width) => {
            const { data } = this.#model;
            /** @param {Track} track */
            const bin = (track) => binTrack(data, layers, track.threads, window, width);
            const whole = bin(this.#whole());
            const wholeSize = this.#whole().threads.length;

            return {
                /** @param {Track} track */
                bins: (track) => (track.threads.length === wholeSize ? whole : bin(track)),
                /** A track's height stands for one busy thread, unless all are less busy or it is more. */
                leastFull: data.countsTime ? Math.min(whole.peak, whole.binNs) : whole.peak,
                /** @type {Map<Track, HTMLCanvasElement>} */
                canvases: new Map(),
            };
        },
    );

    /** @param {Track} track */
    #graph(track) {
        const { bins, leastFull, canvases } = this.#graphs();
        const kept = canvases.get(track);

        if (kept) return kept;

        const canvas = document.createElement('canvas');
        const size = { width: this.picker.width, height: GRAPH_HEIGHT };
        const { layers, totals, peak, binNs } = bins(track);
        const context = freshContext(canvas, size.width, size.height);
        const { data } = this.#model;
        const height = this.#waits.hasStrips() ? GRAPH_HEIGHT - STRIP_HEIGHT - 1 : GRAPH_HEIGHT;
        // One thread cannot be more than busy. Where it seems so, two samples have met in a bin.
        const isOneThread = data.countsTime && !data.hasSums && !track.children.length;
        const full = isOneThread ? leastFull : Math.max(peak, leastFull);

        paintTrack(context, data, { ...size, height }, layers, full);
        this.#waits.paint(context, track);
        canvas.addEventListener('mouseleave', hideTooltip);
        canvas.addEventListener('mousemove', (event) => {
            const bin = clamp(
                Math.floor((totals.length * event.offsetX) / size.width),
                0,
                totals.length - 1,
            );

            const wait = this.#waits.rowAt(track, event);

            showTooltip(
                event,
                wait >= 0
                    ? this.#waits.describe(wait)
                    : [
                          element('span.muted', [
                              formatMoment(data, this.#model.window().from + bin * binNs, binNs),
                              ' · ',
                          ]),
                          this.#describeRate(totals[bin] / binNs),
                      ],
            );
        });
        if (canvases.size >= MOST_GRAPHS_KEPT) canvases.clear();
        canvases.set(track, canvas);
        return canvas;
    }

    /** @param {number} weightPerNs */
    #describeRate(weightPerNs) {
        const { waits, countsTime } = this.#model.data;

        if (waits)
            return `${weightPerNs.toFixed(2)} threads${this.#model.data.isWall ? '' : ' waiting'}`;
        return countsTime
            ? `${Math.round(100 * weightPerNs)}% of a CPU`
            : `${formatEvents(this.#model.data, weightPerNs * 1e9)} a second`;
    }

    /** @param {Track} track */
    #weightInRange({ threads }) {
        const weights = this.#model.threadWeights();

        return threads.reduce((sum, thread) => sum + weights[thread], 0);
    }

    #wholeWeight = derived(
        () => [this.#whole(), this.#model.threadWeights()],
        (whole) => this.#weightInRange(whole),
    );

    /** @param {TrackLine} line */
    #toggleOpen({ track }) {
        this.#toggled = new Set(this.#toggled);
        if (!this.#toggled.delete(track)) this.#toggled.add(track);
        this.render();
    }

    /**
     * Choosing the only chosen track again chooses all.
     * @param {Track} track
     * @param {boolean} adds
     */
    #choose({ id }, adds) {
        const chosen = this.#model.tracks().map((track) => track.id);
        const others = chosen.filter((other) => other !== id);
        let ids = chosen.join() === id ? [] : [id];

        if (adds && id) ids = others.length < chosen.length ? others : [...chosen, id];
        this.#model.store.set({ tracks: ids.join() });
    }

    /** @param {MouseEvent} click */
    #onClick(click) {
        const top = this.#scroller.getBoundingClientRect().top - this.#scroller.scrollTop;
        const index = Math.floor((click.clientY - top) / TRACK_HEIGHT);

        const { track } = this.#lines()[index];
        const adds = click.ctrlKey || click.metaKey || click.shiftKey;
        const isOnGraph = click.target instanceof HTMLCanvasElement;
        const wait = isOnGraph && !adds ? this.#waits.rowAt(track, click) : -1;

        this.#list.moveTo(index);
        if (wait < 0) this.#choose(track, adds);
        else this.#waits.choose(track, wait);
    }

    /** @param {number} index */
    #makeRow(index) {
        const model = this.#model;
        const line = this.#lines()[index];
        const { track, level, open } = line;
        const chosen = model.tracks();
        const { selected } = model.threadChoice();
        const counts =
            !chosen.length || (track.id !== '' && track.threads.some((thread) => selected[thread]));
        const label = element(
            'div.track-label',
            [
                open === undefined
                    ? element('span.twisty')
                    : button('span.twisty.active', [], () => this.#toggleOpen(line)),
                element('span.track-name', [
                    track.name,
                    ' ',
                    element('span.muted', [track.number]),
                ]),
                element('span.muted', [
                    formatPercent(percentOf(this.#weightInRange(track), this.#wholeWeight())),
                ]),
            ],
            { title: track.detail },
        );

        label.addEventListener('click', (event) => this.#onClick(event));

        return element(
            counts ? 'div.track' : 'div.track.left-out',
            [label, element('div.track-graph', [this.#graph(track), this.#waits.marker(track)])],
            {
                role: 'treeitem',
                'aria-level': level,
                'aria-selected': chosen.includes(track),
                ...(open !== undefined && { 'aria-expanded': open }),
            },
        );
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        const line = this.#lines()[this.#list.cursor];

        if (!line) return;
        dispatchKey(event, {
            Enter: () => this.#choose(line.track, false),
            ' ': () => this.#choose(line.track, true),
            ArrowLeft: () => line.open === true && this.#toggleOpen(line),
            ArrowRight: () => line.open === false && this.#toggleOpen(line),
        });
    }

    /** @param {PointerEvent} press */
    #onSplitterPress(press) {
        const height = this.#scroller.offsetHeight;

        drag(press, ({ clientY }) => {
            this.#chosenHeight = clamp(
                height + clientY - press.clientY,
                TRACK_HEIGHT,
                0.7 * innerHeight,
            );
            this.render();
        });
    }

    #showTracks = derived(
        () => [
            this.#lines(),
            this.#graphs(),
            this.#model.tracks(),
            this.#model.threadWeights(),
            this.#waits.markedRow(),
        ],
        (lines) => {
            this.picker.renderRuler();
            this.#list.reset(lines.length);
        },
    );

    render() {
        // Half a track shows that there are more.
        const fitting = Math.floor((SHARE_OF_HEIGHT * innerHeight) / TRACK_HEIGHT) + 0.5;
        const height = this.#chosenHeight || Math.min(this.#lines().length, fitting) * TRACK_HEIGHT;

        this.#scroller.style.height = `${height}px`;
        // The ruler leaves the same room for a scroll bar as the tracks do.
        byId('timeline').style.setProperty(
            '--gutter',
            `${this.#scroller.offsetWidth - this.#scroller.clientWidth}px`,
        );
        this.#showTracks();
        this.picker.renderSelection();
    }

    focus() {
        this.#scroller.focus();
        this.#list.moveTo(Math.max(this.#list.cursor, 0));
    }
}
