/** Puts the page together: data and state make a model, which every view shows. */
import { readPageData, unpackEvent } from './model/data.js';
import { Model } from './model/model.js';
import { Store } from './model/state.js';
import { byId, dispatchKey, fill, hideTooltip } from './ui/dom.js';
import { Controls } from './views/controls.js';
import { DiffView } from './views/diff.js';
import { FlameView } from './views/flame.js';
import { FunctionsView } from './views/functions.js';
import { HealthView } from './views/health.js';
import { Timeline } from './views/timeline.js';
import { TreeView } from './views/tree.js';

/** @import { Dataset, PageData } from './model/data.js' */

/** Escape undoes the first of these that is set. */
const NARROWINGS = /** @type {const} */ (['zoom', 'search', 'time', 'window', 'tracks']);

class Page {
    #prefersDark = matchMedia('(prefers-color-scheme: dark)');
    #store = new Store(() => this.#renderSoon());
    #renderPending = false;
    #shownView = '';
    #model;
    #controls;
    #timeline;
    /** @type {Map<string, {render: () => void, focus: () => void}>} */
    #views = new Map();

    /**
     * @param {PageData} page
     * @param {Dataset[]} events
     */
    constructor(page, events) {
        this.#model = new Model(events, this.#store);
        this.#controls = new Controls(this.#model, page, () =>
            this.#views.get(this.#shownView)?.focus(),
        );
        this.#timeline = new Timeline(this.#model);
        this.#views.set('flame', new FlameView(this.#model));
        this.#views.set('tree', new TreeView(this.#model));
        this.#views.set('functions', new FunctionsView(this.#model));
        this.#views.set('health', new HealthView(this.#model));
        if (events[0].base) this.#views.set('diff', new DiffView(this.#model));
        for (const view of this.#views.keys()) {
            byId(`${view}-tab`).hidden = false;
            byId(`${view}-tab`).addEventListener('click', () => this.#store.set({ view }));
        }
        this.#prefersDark.addEventListener('change', () => this.#renderSoon());
        document.addEventListener('keydown', (event) => this.#onKey(event));
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        const store = this.#store;
        const { picker } = this.#timeline;
        const tabs = [...this.#views.keys()].map((view, i) => [i + 1, () => store.set({ view })]);

        if (/** @type {Element} */ (event.target).closest('#search, select, dialog')) return;
        dispatchKey(event, {
            ...Object.fromEntries(tabs),
            '/': () => this.#controls.focusSearch(),
            '?': () => this.#controls.showHelp(),
            d: () => this.#controls.switchTheme(),
            i: () => store.toggle('invert'),
            n: () => store.toggle('inlines'),
            t: () => this.#timeline.focus(),
            z: () => picker.zoom(),
            '[': () => picker.shift(-1),
            ']': () => picker.shift(1),
            '-': () => picker.scale(0.5),
            '+': () => picker.scale(2),
            '=': () => picker.scale(2),
            Escape: () => {
                const key = NARROWINGS.find((name) => store.state[name]);

                if (key) store.set({ [key]: '' });
            },
        });
    }

    /** Changes that come faster than the screen shows them cost one rendering. */
    #renderSoon() {
        if (this.#renderPending) return;
        this.#renderPending = true;
        document.body.setAttribute('aria-busy', 'true');
        requestAnimationFrame(() => this.render());
    }

    render() {
        const { view: wanted, theme } = this.#store.state;
        const view = this.#views.has(wanted) ? wanted : 'flame';
        const dark = theme ? theme === 'dark' : this.#prefersDark.matches;

        this.#renderPending = false;
        document.documentElement.dataset.theme = dark ? 'dark' : 'light';
        document.body.dataset.view = view;
        for (const name of this.#views.keys()) {
            byId(name).hidden = name !== view;
            byId(`${name}-tab`).setAttribute('aria-selected', String(name === view));
        }
        this.#controls.render();
        this.#timeline.render();
        this.#views.get(view)?.render();
        if (view !== this.#shownView) {
            hideTooltip();
            this.#views.get(view)?.focus();
        }
        this.#shownView = view;
        document.body.setAttribute('aria-busy', 'false');
    }
}

try {
    const page = readPageData();
    const events = await Promise.all(page.events.map(unpackEvent));

    byId('app').hidden = false;
    new Page(page, events).render();
    byId('loading').hidden = true;
} catch (error) {
    byId('app').hidden = true;
    document.body.setAttribute('aria-busy', 'false');
    fill(byId('loading'), [
        `This page is damaged or cut short, or the browser is too old for it (${error}).`,
    ]);
}
