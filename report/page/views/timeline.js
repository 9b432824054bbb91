/** The timeline: a track for each process and thread, of which any may be chosen. */
import { percentOf } from '../model/amounts.js';
import { derived } from '../model/model.js';
import { joinTracks } from '../model/tracks.js';
import { button, byId, clamp, dispatchKey, drag, element, freshContext } from '../ui/dom.js';
import { formatPercent } from '../ui/format.js';
import { VirtualList } from '../ui/list.js';
import { isDark } from '../ui/palette.js';
import { RangePicker } from './time_range.js';
import { paintTrack, pathLayers } from './track_graph.js';

/** @import { Model } from '../model/model.js' */
/** @import { Track } from '../model/tracks.js' */

/** @typedef {{track: Track, level: number, open?: boolean}} TrackLine `open` is for a process with threads */

const TRACK_HEIGHT = 26;
const TRACKS_AT_FIRST = 6.5;
const PROCESSES_OPEN_AT_FIRST = 3;

export class Timeline {
    #model;
    #scroller = byId('tracks');
    #list;
    /**
     * The processes that were opened or closed.
     * @type {Set<Track>}
     */
    #toggled = new Set();
    #chosenHeight = 0;

    /** @param {Model} model */
    constructor(model) {
        this.#model = model;
        this.picker = new RangePicker(model);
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
                { id: '', name: 'All processes', number: '', detail: '', filter: '' },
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

    #layers = derived(() => [this.#model.data, this.#model.matchedPaths()], pathLayers);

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

    /** @param {number} index */
    #makeRow(index) {
        const model = this.#model;
        const line = this.#lines()[index];
        const { track, level, open } = line;
        const size = { width: this.picker.width, height: TRACK_HEIGHT - 4 };
        const canvas = document.createElement('canvas');
        const chosen = model.tracks();
        const counts =
            !chosen.length ||
            chosen.some((other) => other === track || other.children.includes(track));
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
                    formatPercent(percentOf(track.weight, this.#whole().weight)),
                ]),
            ],
            { title: track.detail },
        );

        label.addEventListener('click', (event) => {
            this.#list.moveTo(index);
            this.#choose(track, event.ctrlKey || event.metaKey || event.shiftKey);
        });
        paintTrack(
            freshContext(canvas, size.width, size.height),
            size,
            model.data,
            this.#layers(),
            track,
            model.window(),
        );
        return element(counts ? 'div.track' : 'div.track.left-out', [label, canvas], {
            role: 'treeitem',
            'aria-level': level,
            'aria-selected': chosen.includes(track),
            ...(open !== undefined && { 'aria-expanded': open }),
        });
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
            this.#layers(),
            this.#model.window(),
            this.#model.tracks(),
            this.picker.width,
            isDark(),
        ],
        (lines) => {
            this.picker.renderRuler();
            this.#list.reset(lines.length);
        },
    );

    render() {
        const height =
            this.#chosenHeight || Math.min(this.#lines().length, TRACKS_AT_FIRST) * TRACK_HEIGHT;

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
