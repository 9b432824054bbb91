/** The search: typing it, what it found, and the buttons that go from match to match. */
import { percentOf } from '../model/amounts.js';
import { byId, dispatchKey, element, fill } from '../ui/dom.js';
import { formatCounted, formatPercent, sampleNoun } from '../ui/format.js';

/** @import { Model } from '../model/model.js' */

export class SearchBox {
    #model;
    #field = /** @type {HTMLInputElement} */ (byId('search'));
    /** The text after the last letter that was added in this search. */
    #typed = '';
    /** @type {HTMLElement | null} */
    #cameFrom = null;

    /**
     * @param {Model} model
     * @param {{focusView: () => void, stepToMatch: (direction: number) => void}} page
     */
    constructor(model, { focusView, stepToMatch }) {
        const leave = () => (this.#cameFrom?.offsetParent ? this.#cameFrom.focus() : focusView());

        this.#model = model;
        this.#field.addEventListener('input', (event) =>
            this.#onInput(/** @type {InputEvent} */ (event)),
        );
        this.#field.addEventListener('blur', () => {
            this.#cameFrom = null;
            this.#endSearch();
        });
        this.#field.addEventListener('keydown', (event) =>
            dispatchKey(event, {
                Enter: leave,
                ArrowDown: () => stepToMatch(1),
                ArrowUp: () => stepToMatch(-1),
                F3: () => stepToMatch(event.shiftKey ? -1 : 1),
                Escape: () => {
                    model.store.set({ search: '' });
                    leave();
                },
            }),
        );
        byId('previous-match').addEventListener('click', () => stepToMatch(-1));
        byId('next-match').addEventListener('click', () => stepToMatch(1));
    }

    #endSearch() {
        this.#typed = '';
        this.#model.store.endGesture();
    }

    /**
     * One search is one step for Back, however it was typed. It ends when its text is replaced or
     * rubbed out, or the field is left.
     * @param {InputEvent} event
     */
    #onInput({ inputType = '', data, isComposing }) {
        const { store, state } = this.#model;
        const search = this.#field.value;
        const deletes = inputType.startsWith('delete') || !search;
        const adds = isComposing || search.length === state.search.length + (data ?? '').length;

        if (!search && this.#typed) store.set({ search: this.#typed }, 'search');
        if ((!search && this.#typed) || (!deletes && !adds)) this.#endSearch();
        if (!deletes) this.#typed = search;
        store.set({ search }, 'search');
    }

    focus() {
        const { activeElement } = document;

        this.#field.focus();
        this.#field.select();
        if (activeElement instanceof HTMLElement) this.#cameFrom = activeElement;
    }

    render() {
        const model = this.#model;
        const search = model.search();
        const matched = model.matchedAmount();
        const isBroken = search?.matches === null;
        const hasBoxes = matched !== null && model.boxMatches().liesIn(model.root());

        if (this.#field.value !== model.state.search) this.#field.value = model.state.search;
        this.#field.setAttribute('aria-invalid', String(isBroken));
        fill(byId('matched'), [
            isBroken && element('span.worse', [search.remark], { title: search.remark }),
            matched &&
                `${formatPercent(percentOf(matched.weight, model.total().weight))} · ${formatCounted(matched.samples, sampleNoun(model.data))}`,
        ]);
        fill(byId('search-remark'), [
            matched?.weight && !hasBoxes ? 'in hidden frames' : !isBroken && search?.remark,
        ]);
        byId('match-steps').hidden = !hasBoxes || model.view === 'source';
    }
}
