/** The bars above the views: the heading, its notices and the options. */
import { byId, element, fill } from '../ui/dom.js';
import { amountParts } from '../ui/format.js';
import { isDark } from '../ui/palette.js';

/** @import { PageData } from '../model/data.js' */
/** @import { Model } from '../model/model.js' */

const CHECKBOXES = /** @type {const} */ ([
    'invert',
    'inlines',
    'kernel',
    'interpreter',
    'idle',
    'share',
]);
const NO_FILTERS = ['idle', 'weight', 'end-waits', 'interpreter-frames'];
const MENUS = /** @type {const} */ (['group', 'order', 'colour']);

/** @param {string} id */
const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

export class Controls {
    #model;

    /**
     * @param {Model} model
     * @param {PageData} page
     */
    constructor(model, page) {
        const { store } = model;
        const filters = page.origin.filters
            .filter(({ option }) => !NO_FILTERS.includes(option))
            .map(({ words }) => words)
            .join(' ');

        this.#model = model;
        document.title = `${page.title} – Ringtape`;
        fill(byId('title'), [page.title]);
        fill(byId('subtitle'), [page.subtitle]);
        byId('filtered').hidden = !filters;
        fill(byId('filters'), [filters]);
        byId('holds-source').hidden = !model.events.some((event) => event.sourceLineCount);
        fill(
            byId('event'),
            model.events.map(({ name }) => element('option', [name], { value: name })),
        );
        field('event').disabled = model.events.length === 1;

        byId('event').addEventListener('change', () => model.showEvent(field('event').value));
        for (const key of CHECKBOXES) byId(key).addEventListener('change', () => model.toggle(key));
        for (const key of MENUS)
            byId(key).addEventListener('change', () => store.set({ [key]: field(key).value }));
        for (const id of ['warning', 'holds-source'])
            byId(id).addEventListener('click', () => store.set({ view: 'health' }));
        byId('theme').addEventListener('click', () => this.switchTheme());
        byId('help-button').addEventListener('click', () => this.showHelp());
    }

    switchTheme() {
        this.#model.store.adjust({ theme: isDark() ? 'light' : 'dark' });
    }

    showHelp() {
        /** @type {HTMLDialogElement} */ (byId('help')).showModal();
    }

    #renderOptions() {
        const model = this.#model;
        const { state, data } = model;

        for (const key of CHECKBOXES) {
            const { exists, isFixed } = model.switches()[key];

            Object.assign(field(key), { checked: model.isOn(key), disabled: isFixed });
            field(key).closest('label')?.toggleAttribute('hidden', !exists);
        }
        for (const key of MENUS) field(key).value = state[key];
        field('event').value = data.name;
        byId('group-by-state').hidden = byId('group-by-kind').hidden = !data.waits;
        byId('colour-option').hidden = !data.base;
    }

    #renderWarning() {
        const { health, base } = this.#model.data;
        const grave = [...health.warnings, ...(base?.health.warnings ?? [])].filter(
            ({ minor }) => !minor,
        );

        byId('warning').hidden = !grave.length;
        fill(byId('warning'), [
            this.#model.isNarrowed() && element('b', ['Of the whole:']),
            element('span.text', [grave[0]?.problem]),
            element('span.more', [
                grave.length > 1 ? `All ${grave.length} warnings` : 'What to do',
            ]),
        ]);
    }

    render() {
        const total = this.#model.total();
        const [, weight, samples] = amountParts(this.#model.data, total, total.weight);

        fill(byId('total'), [element('b', [samples]), ` · ${weight}`]);
        this.#renderOptions();
        this.#renderWarning();
    }
}
