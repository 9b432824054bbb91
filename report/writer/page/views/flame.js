/** The flame graph: zooming, its cursor and its tooltip. */
import { changeOf } from '../model/change.js';
import { isInlined } from '../model/data.js';
import { derived } from '../model/model.js';
import { amountTable } from '../ui/amount_table.js';
import {
    button,
    byId,
    clamp,
    dispatchKey,
    element,
    fill,
    freshContext,
    hideTooltip,
    showTooltip,
} from '../ui/dom.js';
import { amountParts, formatPlace } from '../ui/format.js';
import { functionButtons } from '../ui/function_buttons.js';
import { frameHue, swatch } from '../ui/palette.js';
import { BOX_HEIGHT, layOutBoxes, paintBoxes } from './flame_paint.js';

/** @import { Box } from '../model/boxes.js' */
/** @import { Model } from '../model/model.js' */

const ZOOM_MS = 180;
const CALLERS_IN_SIGHT = 3;
const READABLE_WIDTH = 80;

export class FlameView {
    #model;
    #scroller = byId('flame-graph');
    #extent = byId('flame-extent');
    #canvas = /** @type {HTMLCanvasElement} */ (byId('flame-canvas'));
    /** @type {ReturnType<typeof layOutBoxes>} */
    #rows = [];
    /**
     * A path, so that it outlasts a change of the selection; null while it is on the zoomed box.
     * @type {string | null}
     */
    #cursorPath = null;
    #span = { left: 0, right: 1 };
    /** @type {{root: Box | null, left: number, right: number, startMs: number}} */
    #zoomOrigin = { root: null, left: 0, right: 1, startMs: 0 };
    #animation = 0;
    /** The zoom that stepping to a match has asked for, which leaves the cursor on the match. */
    #matchZoom = /** @type {string | null} */ (null);
    #wasClicked = false;

    /** @param {Model} model */
    constructor(model) {
        this.#model = model;
        this.#scroller.addEventListener('scroll', () => {
            hideTooltip();
            this.#paint();
        });
        this.#scroller.addEventListener('keydown', (event) => this.#onKey(event));
        this.#canvas.addEventListener('mousemove', (event) => this.#onHover(event));
        this.#canvas.addEventListener('mouseleave', hideTooltip);
        this.#canvas.addEventListener('click', (event) => {
            const box = this.#boxAt(event);

            this.#wasClicked = box !== undefined && box !== model.zoomed();
            this.#zoomTo(box);
        });
        new ResizeObserver(() => this.#paint()).observe(this.#scroller);
    }

    render() {
        this.#showDetails();
        byId('flame-empty').hidden = this.#model.total().weight > 0;
        this.#startZoom();
        this.#followZoom();
        this.#paint();
    }

    currentFunction() {
        return this.#model.functionAt(this.#cursor());
    }

    /**
     * It zooms no further than makes the match readable.
     * @param {number} direction
     */
    stepToMatch(direction) {
        const model = this.#model;
        const match = model.boxMatches().next(this.#cursor(), direction);

        if (!match) return;

        const widest = (match.amount.weight * this.#scroller.clientWidth) / READABLE_WIDTH;
        const lineage = [model.root(), ...match.lineage()];
        const readable = lineage.filter((box) => box.amount.weight <= widest);
        const zoom = readable.includes(model.zoomed()) ? model.zoomed() : (readable[0] ?? match);

        this.#cursorPath = match.path();
        this.#matchZoom = zoom.path();
        this.#reveal(match);
        model.store.set({ zoom: this.#matchZoom }, 'match');
    }

    focus() {
        this.#scroller.focus();
    }

    #cursor() {
        return this.#cursorPath === null
            ? this.#model.zoomed()
            : this.#model.root().follow(this.#cursorPath);
    }

    /** Only a zoom within the same graph glides. */
    #startZoom = derived(
        () => [this.#model.root(), this.#model.state.zoom],
        (root) => {
            const glides =
                root === this.#zoomOrigin.root && !matchMedia('(prefers-reduced-motion)').matches;

            this.#zoomOrigin = {
                root,
                ...this.#span,
                startMs: glides ? performance.now() : -Infinity,
            };
        },
    );

    /** A change of the selection alone keeps the cursor and the place. */
    #followZoom = derived(
        () => [this.#model.shape(), this.#model.isOn('invert'), this.#model.state.zoom],
        (_shape, _inverted, zoom) => {
            if (zoom !== this.#matchZoom) this.#cursorPath = null;
            // A box that was clicked stays under the pointer.
            if (!this.#wasClicked) this.#reveal(this.#cursor());
            this.#matchZoom = null;
            this.#wasClicked = false;
            this.#showDetails();
        },
    );

    /**
     * Unless the box is in the upper half, it goes to the top, so that its callees have room.
     * @param {Box} box
     */
    #reveal(box) {
        const { scrollTop, clientHeight } = this.#scroller;
        const y = box.depth * BOX_HEIGHT;

        if (y >= scrollTop && y < scrollTop + clientHeight / 2) return;
        this.#extent.style.height = `${y + clientHeight}px`;
        this.#scroller.scrollTop = y - Math.min(CALLERS_IN_SIGHT * BOX_HEIGHT, clientHeight / 4);
    }

    /** @param {Box} box */
    #scrollTo(box) {
        const { scrollTop, clientHeight } = this.#scroller;
        const y = box.depth * BOX_HEIGHT;

        this.#extent.style.height = `${Math.max(y + 2 * BOX_HEIGHT, this.#extent.offsetHeight)}px`;
        this.#scroller.scrollTop = clamp(
            scrollTop,
            y + 2 * BOX_HEIGHT - clientHeight,
            y - BOX_HEIGHT,
        );
    }

    #paint() {
        const { clientWidth: width, clientHeight: height, scrollTop: top } = this.#scroller;

        cancelAnimationFrame(this.#animation);
        if (!width) return;

        const origin = this.#zoomOrigin;
        const target = this.#model.zoomed();
        const remaining = Math.max(1 - (performance.now() - origin.startMs) / ZOOM_MS, 0) ** 3;

        this.#span = {
            left: target.left + (origin.left - target.left) * remaining,
            right: target.right + (origin.right - target.right) * remaining,
        };

        const viewport = { ...this.#span, top, width, height };
        const cursor = this.#cursor();

        this.#rows = target.amount.weight ? layOutBoxes(this.#model.root(), viewport) : [];

        // While a zoom glides, its boxes may be too narrow to have rows yet.
        const rowCount = Math.max(this.#rows.length, remaining ? (top + height) / BOX_HEIGHT : 0);

        this.#extent.style.height = `${Math.max(rowCount * BOX_HEIGHT, height)}px`;
        viewport.top = this.#scroller.scrollTop;
        paintBoxes(
            freshContext(this.#canvas, width, height),
            this.#model,
            this.#rows,
            viewport,
            cursor.parent && cursor,
        );
        this.#scroller.setAttribute('aria-busy', String(remaining > 0));
        if (remaining) this.#animation = requestAnimationFrame(() => this.#paint());
    }

    /** @param {MouseEvent} event */
    #boxAt({ offsetX, offsetY }) {
        const row = this.#rows[Math.floor((offsetY + this.#scroller.scrollTop) / BOX_HEIGHT)];

        return row?.boxes.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.box;
    }

    /** @param {Box} box */
    #title(box) {
        if (!box.parent) return ['all'];
        return [swatch(frameHue(this.#model, box.frame)), this.#model.func(box.frame).name];
    }

    /** @param {MouseEvent} event */
    #onHover(event) {
        const model = this.#model;
        const box = this.#boxAt(event);

        this.#canvas.classList.toggle('pointing', box !== undefined);
        if (!box) return hideTooltip();

        const standard = model.standard();
        const place = box.parent ? formatPlace(model.func(box.frame)) : '';

        return showTooltip(event, [
            element('div.name', this.#title(box)),
            element('div.muted', [isInlined(box.frame) && 'Inlined · ', place]),
            amountTable(
                model,
                box.amount,
                box.self,
                standard ? changeOf(standard, box.amount) : undefined,
            ),
        ]);
    }

    #showDetails() {
        const model = this.#model;
        const box = this.#cursor();

        fill(byId('flame-details'), [
            element('span.name', this.#title(box)),
            element('span.muted.amount', [
                amountParts(model.data, box.amount, model.total().weight).join(' · '),
            ]),
            ...functionButtons(model, model.functionAt(box)),
            model.zoomed().parent &&
                button('button', ['Reset zoom'], () => this.#zoomTo(model.root())),
        ]);
    }

    /** @param {Box | null | undefined} box */
    #zoomTo(box) {
        hideTooltip();
        if (box) this.#model.store.set({ zoom: box.path() });
    }

    /** @param {Box | null | undefined} box */
    #moveCursor(box) {
        if (!box) return;
        this.#cursorPath = box.path();
        this.#scrollTo(box);
        this.#paint();
        this.#showDetails();
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        const box = this.#cursor();
        const { left, right } = this.#model.zoomed();

        const drawn = this.#rows[box.depth]?.boxes.map((placed) => placed.box) ?? [];
        const row = [...(box.parent?.children() ?? []), ...drawn]
            .filter((other) => other.left < right && other.right > left)
            .sort((a, b) => a.left - b.left);

        dispatchKey(event, {
            ArrowUp: () => this.#moveCursor(box.parent),
            ArrowDown: () =>
                this.#moveCursor(
                    box.depth < this.#model.zoomed().depth
                        ? this.#rows[box.depth + 1]?.boxes[0]?.box
                        : box.heaviestChild(),
                ),
            ArrowLeft: () => this.#moveCursor(row.findLast((other) => other.left < box.left)),
            ArrowRight: () => this.#moveCursor(row.find((other) => other.left > box.left)),
            Enter: () => this.#zoomTo(box),
            Backspace: () => this.#zoomTo(this.#model.zoomed().parent),
        });
    }
}
