/** The bars around the views: the heading, the options, the search and the selection. */
import { percentOf } from '../model/amounts.js';
import { comparesWithBase } from '../model/change.js';
import { isInlined } from '../model/data.js';
import { derived } from '../model/model.js';
import { button, byId, dispatchKey, element, fill } from '../ui/dom.js';
import {
    amountParts,
    formatCounted,
    formatDuration,
    formatMoment,
    formatPercent,
    sampleNoun,
} from '../ui/format.js';
import { isDark, legend } from '../ui/palette.js';

/** @import { PageData } from '../model/data.js' */
/** @import { Model } from '../model/model.js' */
/** @import { Hue } from '../ui/palette.js' */

const CHECKBOXES = /** @type {const} */ (['invert', 'inlines']);
const MENUS = /** @type {const} */ (['group', 'order', 'colour']);
const EXACT_TICK_NS = 1000;

/** @param {string} id */
const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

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

export class Controls {
    #model;
    #page;

    /**
     * @param {Model} model
     * @param {PageData} page
     * @param {() => void} leaveSearch
     */
    constructor(model, page, leaveSearch) {
        const { store } = model;

        this.#model = model;
        this.#page = page;
        document.title = `${page.title} – Ringtape`;
        fill(byId('title'), [page.title]);
        fill(byId('subtitle'), [page.subtitle]);
        fill(
            byId('event'),
            model.events.map(({ name }) => element('option', [name], { value: name })),
        );
        field('event').disabled = model.events.length === 1;

        // Each event numbers its own tracks and functions.
        byId('event').addEventListener('change', () =>
            store.set({
                event: field('event').value,
                tracks: '',
                zoom: '',
                function: '',
                group: '',
            }),
        );
        for (const key of CHECKBOXES) byId(key).addEventListener('change', () => store.toggle(key));
        for (const key of MENUS)
            byId(key).addEventListener('change', () => store.set({ [key]: field(key).value }));
        byId('search').addEventListener('input', () =>
            store.set(
                { search: field('search').value, function: '' },
                store.state.search ? 'replace' : 'new',
            ),
        );
        byId('search').addEventListener('keydown', (event) =>
            dispatchKey(event, {
                Enter: leaveSearch,
                Escape: () => {
                    store.set({ search: '' });
                    leaveSearch();
                },
            }),
        );
        byId('warning').addEventListener('click', () => store.set({ view: 'health' }));
        byId('theme').addEventListener('click', () => this.switchTheme());
        byId('help-button').addEventListener('click', () => this.showHelp());
    }

    switchTheme() {
        this.#model.store.set({ theme: isDark() ? 'light' : 'dark' }, 'replace');
    }

    showHelp() {
        /** @type {HTMLDialogElement} */ (byId('help')).showModal();
    }

    focusSearch() {
        field('search').focus();
        field('search').select();
    }

    #renderOptions() {
        const { state, data } = this.#model;

        for (const key of CHECKBOXES) field(key).checked = state[key] !== '';
        for (const key of MENUS) field(key).value = state[key];
        field('event').value = data.name;
        byId('group-by-state').hidden = !data.waits;
        byId('colour-option').hidden = !data.base;
        if (field('search').value !== state.search) field('search').value = state.search;
    }

    #renderWarning() {
        const { health, base } = this.#model.data;
        const grave = [...health.warnings, ...(base?.health.warnings ?? [])].filter(
            ({ minor }) => !minor,
        );

        byId('warning').hidden = !grave.length;
        fill(byId('warning'), [
            element('span.text', [grave[0]?.problem]),
            element('span.more', [
                grave.length > 1 ? `All ${grave.length} warnings` : 'What to do',
            ]),
        ]);
    }

    #renderMatches() {
        const model = this.#model;
        const matched = model.matchedAmount();

        fill(byId('matched'), [
            matched &&
                `${formatPercent(percentOf(matched.weight, model.total().weight))} · ${formatCounted(matched.samples, sampleNoun(model.data))}`,
        ]);
    }

    #renderSelection() {
        const model = this.#model;
        const { store, state, data } = model;
        const range = model.range();
        const tracks = model.tracks();
        const total = model.total();
        const [, weight, samples] = amountParts(data, total, total.weight);
        const resolution = range ? (range.to - range.from) / 100 : 1;
        const trackNames =
            tracks.length === 1
                ? `${tracks[0].name} ${tracks[0].number}`
                : `${tracks.length} tracks`;

        fill(byId('total'), [element('b', [samples]), ` · ${weight}`]);
        fill(byId('chips'), [
            tracks.length > 0 &&
                chip(trackNames, 'Choose all tracks', () => store.set({ tracks: '' })),
            range &&
                chip(
                    `${formatMoment(range.from, resolution)} to ${formatMoment(range.to, resolution)}`,
                    state.time ? 'Clear the range' : 'Zoom the timeline out',
                    () => store.set(state.time ? { time: '' } : { window: '' }),
                ),

            !model.isNarrowed() &&
                element('span.muted', [
                    'Drag over the timeline, or click a track, to narrow every view',
                ]),
            data.tick > EXACT_TICK_NS &&
                element('span.muted', [`· Times are rounded to ${formatDuration(data.tick)}`]),
        ]);
    }

    /** rpt's filters must all pass, so processes and threads that were chosen together have no command. */
    #renderCommand() {
        const model = this.#model;
        const range = model.range();
        const filters = model.tracks().map(({ filter }) => filter);
        const mixed = new Set(filters.map((filter) => filter.split(' ')[0])).size > 1;

        if (range) filters.push(`--time ${model.rangeText(range)}`);
        fill(byId('command'), [
            model.isNarrowed() && !mixed && [this.#page.tool, ...filters].join(' '),
        ]);
    }

    #renderLegend = derived(
        () => [
            this.#model.data,
            comparesWithBase(this.#model) && this.#model.state.view === 'flame',
            isDark(),
        ],
        (data, compares) => {
            /** @type {Hue[]} */
            const kinds = ['native', 'kernel', 'jit', 'other'];
            const hues = kinds.filter((hue) => data.functions.some(({ kind }) => kind === hue));

            if (data.stacks.frame.some(isInlined)) hues.splice(1, 0, 'inlined');
            if (data.waits) hues.push('blocked', 'preempted');
            if (compares) hues.push('more', 'less');
            fill(byId('legend'), legend(hues));
        },
    );

    render() {
        this.#renderOptions();
        this.#renderWarning();
        this.#renderMatches();
        this.#renderSelection();
        this.#renderCommand();
        this.#renderLegend();
    }
}
