/** Puts the page together: data and state make a model, which every view shows. */
import { readPageData, unpackEvents } from './model/data.js';
import { Model } from './model/model.js';
import { Store } from './model/state.js';
import { byId, dispatchKey, fill, hideTooltip } from './ui/dom.js';
import { Controls } from './views/controls.js';
import { DiffView } from './views/diff.js';
import { FlameView } from './views/flame.js';
import { Footer } from './views/footer.js';
import { FunctionsView } from './views/functions.js';
import { HealthView } from './views/health.js';
import { SearchBox } from './views/search_box.js';
import { SourceView } from './views/source.js';
import { Timeline } from './views/timeline.js';
import { TreeView } from './views/tree.js';
import { WaitsView } from './views/waits.js';

/** @import { Dataset, PageData } from './model/data.js' */

/**
 * @typedef {object} View
 * @property {() => void} render
 * @property {() => void} focus
 * @property {() => number | undefined} [currentFunction] the one that its cursor is on
 * @property {(direction: number) => void} [stepToMatch]
 */

/** Escape undoes the first of these that is set. */
const NARROWINGS = /** @type {const} */ (['zoom', 'search', 'time', 'window', 'tracks']);

class Page {
    #prefersDark = matchMedia('(prefers-color-scheme: dark)');
    #store = new Store(() => this.#renderSoon());
    #renderPending = false;
    #shownView = '';
    /**
     * Where each part of a view was scrolled to. A browser may forget that while it is hidden.
     * @type {Map<Element, [number, number]>}
     */
    #places = new Map();
    #model;
    #controls;
    #searchBox;
    #footer;
    #timeline;
    /** @type {Record<string, View>} */
    #views;

    /**
     * @param {PageData} page
     * @param {Dataset[]} events
     */
    constructor(page, events) {
        const model = new Model(events, page.origin, this.#store);

        this.#model = model;
        this.#controls = new Controls(model, page);
        this.#searchBox = new SearchBox(model, {
            focusView: () => this.#view.focus(),
            stepToMatch: (direction) => this.#stepToMatch(direction),
        });
        this.#footer = new Footer(model);
        this.#timeline = new Timeline(model);
        this.#views = {
            flame: new FlameView(model),
            tree: new TreeView(model),
            functions: new FunctionsView(model),
            health: new HealthView(model),
            diff: new DiffView(model),
            source: new SourceView(model),
            waits: new WaitsView(model),
        };
        for (const view of Object.keys(this.#views)) {
            // A click leaves the keys to the view. Whoever came by keyboard stays on the tabs.
            byId(`${view}-tab`).addEventListener('click', ({ detail }) =>
                detail ? this.#goTo(view) : this.#store.set({ view }),
            );
        }
        byId('tabs').addEventListener('keydown', (event) =>
            dispatchKey(event, {
                ArrowLeft: () => this.#moveTab(-1),
                ArrowRight: () => this.#moveTab(1),
            }),
        );
        this.#prefersDark.addEventListener('change', () => this.#renderSoon());
        document.addEventListener('keydown', hideTooltip, { capture: true });
        document.addEventListener('keydown', (event) => this.#onKey(event));
    }

    get #view() {
        return this.#views[this.#model.view];
    }

    /** @param {string} view */
    #goTo(view) {
        this.#store.set({ view });
        this.render();
        this.#view.focus();
    }

    /** @param {number} step */
    #moveTab(step) {
        const views = this.#model.views();
        const view = views[(views.indexOf(this.#model.view) + step + views.length) % views.length];

        this.#store.set({ view });
        byId(`${view}-tab`).focus();
    }

    /** @param {number} direction */
    #stepToMatch(direction) {
        this.render();
        this.#view.stepToMatch?.(direction);
    }

    #focusSearch() {
        if (this.#model.view === 'health') this.#goTo('flame');
        this.#searchBox.focus();
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        const model = this.#model;
        const { picker } = this.#timeline;
        const tabs = model.views().map((view, i) => [i + 1, () => this.#goTo(view)]);

        if (/** @type {Element} */ (event.target).closest('#search, select, dialog')) return;
        dispatchKey(event, {
            ...Object.fromEntries(tabs),
            '/': () => this.#focusSearch(),
            '?': () => this.#controls.showHelp(),
            m: () => this.#stepToMatch(1),
            M: () => this.#stepToMatch(-1),
            ...(model.matches() && { F3: () => this.#stepToMatch(event.shiftKey ? -1 : 1) }),
            c: () => model.showFunction('functions', this.#view.currentFunction?.()),
            s: () => model.showFunction('source', this.#view.currentFunction?.()),
            d: () => this.#controls.switchTheme(),
            i: () => model.toggle('invert'),
            n: () => model.toggle('inlines'),
            k: () => model.toggle('kernel'),
            f: () => model.toggle('interpreter'),
            t: () => this.#timeline.focus(),
            z: () => picker.zoom(),
            '[': () => picker.shift(-1),
            ']': () => picker.shift(1),
            '-': () => picker.scale(0.5),
            '+': () => picker.scale(2),
            '=': () => picker.scale(2),
            Escape: () => {
                const key = NARROWINGS.find((name) => model.state[name]);

                if (key) this.#store.set({ [key]: '' });
            },
        });
    }

    /** Changes that come faster than the screen shows them cost one rendering. */
    #renderSoon() {
        if (this.#renderPending) return;
        this.#renderPending = true;
        document.body.setAttribute('aria-busy', 'true');
        requestAnimationFrame(() => this.#renderPending && this.render());
    }

    /** @param {string} view */
    #switchTo(view) {
        /** @param {string} name */
        const scrollers = (name) =>
            document.querySelectorAll(`#${name}[tabindex], #${name} [tabindex]`);

        for (const part of this.#shownView ? scrollers(this.#shownView) : [])
            this.#places.set(part, [part.scrollLeft, part.scrollTop]);
        for (const name of Object.keys(this.#views)) {
            byId(name).hidden = name !== view;
            byId(`${name}-tab`).setAttribute('aria-selected', String(name === view));
        }
        document.body.dataset.view = this.#shownView = view;
        for (const part of scrollers(view)) part.scrollTo(...(this.#places.get(part) ?? [0, 0]));
    }

    render() {
        const { view, state } = this.#model;
        const dark = state.theme ? state.theme === 'dark' : this.#prefersDark.matches;

        this.#renderPending = false;
        hideTooltip();
        document.documentElement.dataset.theme = dark ? 'dark' : 'light';
        for (const name of Object.keys(this.#views))
            byId(`${name}-tab`).hidden = !this.#model.views().includes(name);
        // The bars come first, since they decide how much room a view has.
        this.#controls.render();
        this.#searchBox.render();
        this.#footer.render();
        this.#timeline.render();
        if (view !== this.#shownView) this.#switchTo(view);
        this.#view.render();

        const focused = document.activeElement;

        if (focused === document.body || !focused?.getClientRects().length) this.#view.focus();
        document.body.setAttribute('aria-busy', 'false');
    }
}

try {
    const page = readPageData();
    const events = await unpackEvents(page);

    byId('app').hidden = false;
    byId('loading').hidden = true;
    new Page(page, events).render();
} catch (error) {
    byId('app').hidden = true;
    byId('loading').hidden = false;
    document.body.setAttribute('aria-busy', 'false');
    fill(byId('loading'), [
        `This page is damaged or cut short, or the browser is too old for it (${error}).`,
    ]);
}
