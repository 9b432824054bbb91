/** The foot of the page: what is selected, the rpt command for it, and the colours' meanings. */
import { commandLine } from '../model/command.js';
import { isInlined } from '../model/data.js';
import { derived } from '../model/model.js';
import { button, byId, element, fill } from '../ui/dom.js';
import { formatDuration, formatMoment } from '../ui/format.js';
import { isDark, legend, waitHue } from '../ui/palette.js';

/** @import { Model } from '../model/model.js' */
/** @import { Hue } from '../ui/palette.js' */

const EXACT_TICK_NS = 1000;

/**
 * @param {string} text
 * @param {string} label what its removal does
 * @param {() => void} remove
 */
const chip = (text, label, remove) =>
    element('span.chip', [
        element('span', [text]),
        button('button', ['×'], remove, { 'aria-label': label, title: label }),
    ]);

export class Footer {
    #model;

    /** @param {Model} model */
    constructor(model) {
        this.#model = model;
    }

    #tracksText() {
        const tracks = this.#model.tracks();
        const { filter, selected } = this.#model.threadChoice();
        const chosen = new Set(tracks.flatMap((track) => track.threads));
        const isWider = this.#model.data.threads.some(
            ({ ofBase }, thread) => selected[thread] && !ofBase && !chosen.has(thread),
        );
        const names =
            tracks.length === 1
                ? `${tracks[0].name} ${tracks[0].number}`
                : `${tracks.length} tracks`;

        if (!filter.pid && !filter.tid)
            return filter.comm
                ? `All named ${[...filter.comm].join(', ')}`
                : `All, since no filter selects ${names}`;
        return isWider && this.#model.countedRange() === this.#model.range()
            ? `${names}, and others of that number`
            : names;
    }

    #renderSelection() {
        const model = this.#model;
        const { store, state, data } = model;
        const range = model.range();
        const resolution = range ? (range.to - range.from) / 100 : 1;

        fill(byId('chips'), [
            model.tracks().length > 0 &&
                chip(this.#tracksText(), 'Choose all tracks', () => store.set({ tracks: '' })),
            range &&
                chip(
                    `${formatMoment(data, range.from, resolution)} to ${formatMoment(data, range.to, resolution)}`,
                    state.time ? 'Clear the range' : 'Zoom the timeline out',
                    () => store.set(state.time ? { time: '' } : { window: '' }),
                ),
            !model.isNarrowed() &&
                element('span.muted.hint', [
                    model.canNarrowTime()
                        ? 'Drag over the timeline, or click a track'
                        : 'Click a track to narrow every view',
                ]),
            data.tick > EXACT_TICK_NS &&
                element('span.muted', [`Times are rounded to ${formatDuration(data.tick)}`]),
        ]);
    }

    #renderCommand = derived(
        () => [commandLine(this.#model)],
        (command) => fill(byId('command'), [command]),
    );

    #renderLegend = derived(
        () => [
            this.#model.data,
            this.#model.colourStandard() !== null && this.#model.view === 'flame',
            isDark(),
        ],
        (data, compares) => {
            /** @type {Hue[]} */
            const kinds = ['native', 'kernel', 'jit', 'other'];
            const hues = kinds.filter((hue) => data.functions.some(({ kind }) => kind === hue));

            if (data.stacks.frame.some(isInlined)) hues.splice(1, 0, 'inlined');
            if (compares) hues.push('more', 'less');

            const waits = data.waits ? data : this.#model.waitsData();
            const waited = [...new Set(waits?.causes.kind.slice(1))]
                .sort()
                .map((kind) => waitHue(data.waitKinds[kind]));

            fill(byId('legend'), [
                ...legend(hues),
                waited.length > 0 && element('b', ['Waits:']),
                ...legend(waited),
                data.gaps.length > 0 &&
                    element('span', [element('span.swatch.hatched'), 'Not recorded']),
            ]);
        },
    );

    render() {
        this.#renderSelection();
        this.#renderCommand();
        this.#renderLegend();
    }
}
