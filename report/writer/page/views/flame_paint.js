/** Draws the flame graph's boxes, with the root at the top. */
import { changeOf } from '../model/change.js';
import { isInlined } from '../model/data.js';
import { clamp } from '../ui/dom.js';
import { shorterNames } from '../ui/format.js';
import { boxColour, changeColour, frameHue, themeValue } from '../ui/palette.js';

/** @import { Box } from '../model/boxes.js' */
/** @import { Model } from '../model/model.js' */

/**
 * What is in sight: weights from `left` to `right`, and pixels from `top` down.
 * @typedef {{left: number, right: number, top: number, width: number, height: number}} Viewport
 */

/** @typedef {{box: Box, x: number, width: number}} PlacedBox */

export const BOX_HEIGHT = 19;
const NARROWEST_BOX = 1;
const NARROWEST_LABEL = 26;
const LABEL_MARGIN = 4;
const MARK_SIZE = 3;

/**
 * The boxes of each row. `crumbs` stand for runs of boxes that are too narrow to draw, which are
 * in `thin`. It goes on below the viewport, so that the scroll bar shows whether there is more.
 * @param {Box} root
 * @param {Viewport} viewport
 */
export function layOutBoxes(root, { left, right, top, width, height }) {
    const scale = width / (right - left);
    const deepest = (2 * (top + height)) / BOX_HEIGHT;
    /** @type {{boxes: PlacedBox[], thin: PlacedBox[], crumbs: {x: number, width: number}[]}[]} */
    const rows = [];

    for (let level = [root]; level.length && rows.length < deepest;) {
        /** @type {(typeof rows)[0]} */
        const row = { boxes: [], thin: [], crumbs: [] };

        for (const box of level) {
            const x = (Math.max(box.left, left) - left) * scale;
            const placed = { box, x, width: (Math.min(box.right, right) - left) * scale - x };
            const crumb = row.crumbs.at(-1);

            if (placed.width <= 0) continue;
            if (placed.width < NARROWEST_BOX) row.thin.push({ ...placed });
            if (placed.width >= NARROWEST_BOX) row.boxes.push(placed);
            else if (crumb && x - crumb.x - crumb.width < NARROWEST_BOX)
                crumb.width = x + placed.width - crumb.x;
            else row.crumbs.push(placed);
        }
        rows.push(row);
        level = row.boxes.flatMap(({ box }) => box.children());
    }
    return rows;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} room
 */
function fittedLabel(context, name, room) {
    /** @param {string} text */
    const fits = (text) => text.length < room / 2 && context.measureText(text).width <= room;

    if (fits(name)) return name;

    const shorter = shorterNames(name).filter((text) => text);
    const whole = shorter.find(fits);

    if (whole) return whole;

    const letters = Array.from((shorter.at(-1) ?? name).slice(0, room / 2));
    /** @param {number} count */
    const cutAt = (count) => `${letters.slice(0, count).join('')}…`;
    let low = 1;

    for (let high = letters.length; low < high;) {
        const middle = Math.ceil((low + high) / 2);

        if (fits(cutAt(middle))) low = middle;
        else high = middle - 1;
    }
    return cutAt(low);
}

/**
 * @param {Model} model
 * @param {Box} box
 */
function colourOf(model, box) {
    const standard = model.colourStandard();
    const func = model.func(box.frame);

    if (!standard) return boxColour(frameHue(model, box.frame), func);

    const { beyondNoise, relative } = changeOf(standard, box.amount);

    if (!beyondNoise && model.boxMatches().is(box)) return boxColour('match', func);
    return changeColour(beyondNoise ? clamp(2 * relative, -1, 1) : 0);
}

/**
 * Shows where the matches are that are too narrow to be seen, or lie below the last row in sight.
 * @param {CanvasRenderingContext2D} context
 * @param {Model} model
 * @param {ReturnType<typeof layOutBoxes>} rows those in sight
 * @param {number} firstY
 * @param {Viewport} viewport
 */
function paintMatchMarks(context, model, rows, firstY, viewport) {
    const matches = model.boxMatches();

    context.fillStyle = themeValue('mark');
    rows.forEach(({ boxes, thin }, index) => {
        const y = firstY + index * BOX_HEIGHT;
        const isLast = y + BOX_HEIGHT >= viewport.height;

        for (const { box, x, width } of [...boxes, ...thin]) {
            const isDrawn = width >= NARROWEST_BOX;
            const left = Math.min(x, viewport.width - MARK_SIZE);
            const markWidth = Math.max(width - 1, MARK_SIZE);

            if (isDrawn ? matches.is(box) && width < NARROWEST_LABEL : matches.liesIn(box))
                context.fillRect(left, y, markWidth, BOX_HEIGHT - 1);
            else if (isLast && matches.liesIn(box))
                context.fillRect(left, viewport.height - MARK_SIZE, markWidth, MARK_SIZE);
            else if (matches.is(box))
                context.fillRect(left, y + BOX_HEIGHT - MARK_SIZE, markWidth, MARK_SIZE - 1);
        }
    });
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Model} model
 * @param {ReturnType<typeof layOutBoxes>} rows
 * @param {Viewport} viewport
 * @param {Box | null} cursor
 */
export function paintBoxes(context, model, rows, viewport, cursor) {
    const { top, height } = viewport;
    const [muted, text, faint, accent, font] = [
        'box-muted',
        'text',
        'text-muted',
        'accent',
        'font',
    ].map(themeValue);
    const matches = model.matches() && model.boxMatches();
    const zoomDepth = model.zoomed().depth;
    const first = Math.floor(top / BOX_HEIGHT);
    const inSight = rows.slice(first, Math.ceil((top + height) / BOX_HEIGHT));

    context.textBaseline = 'middle';
    inSight.forEach(({ boxes, crumbs }, index) => {
        const y = (first + index) * BOX_HEIGHT - top;

        context.fillStyle = muted;
        for (const { x, width } of crumbs) context.fillRect(x, y, width, BOX_HEIGHT - 1);
        for (const { box, x, width } of boxes) {
            const passedOver = !box.parent || (matches && !matches.is(box));
            const gap = width > 3 ? 1 : width / 4;

            context.globalAlpha = box.depth < zoomDepth ? 0.55 : 1;
            context.fillStyle = passedOver ? muted : colourOf(model, box);
            context.beginPath();
            context.roundRect(x, y, width - gap, BOX_HEIGHT - 1, width > 6 ? 2 : 0);
            context.fill();
            context.globalAlpha = 1;
            if (box === cursor) {
                context.strokeStyle = accent;
                context.lineWidth = 2;
                context.strokeRect(x + 1, y + 1, Math.max(width - gap - 2, 0), BOX_HEIGHT - 3);
            }
            if (width < NARROWEST_LABEL) continue;

            const name = box.parent ? model.func(box.frame).name : 'all';

            context.font = `${isInlined(box.frame) ? 'italic ' : ''}12px ${font}`;
            context.fillStyle = passedOver || box.depth < zoomDepth ? faint : text;
            context.fillText(
                fittedLabel(context, name, width - 2 * LABEL_MARGIN),
                x + LABEL_MARGIN,
                y + BOX_HEIGHT / 2,
            );
        }
    });
    if (matches) paintMatchMarks(context, model, inSight, first * BOX_HEIGHT - top, viewport);
}
