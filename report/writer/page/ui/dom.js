/** Making elements. Names from the recording only ever become text nodes and attribute values. */

/** @typedef {Node | string | false | null | undefined} Content */

/**
 * @param {string} selector a tag and its classes, as in "div.row.chosen"
 * @param {Content[]} [content]
 * @param {Record<string, string | number | boolean>} [attributes]
 */
export function element(selector, content = [], attributes = {}) {
    const [tag, ...classes] = selector.split('.');
    const made = document.createElement(tag);

    if (classes.length) made.className = classes.join(' ');
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
    fill(made, content);
    return made;
}

/**
 * @param {HTMLElement} parent
 * @param {Content[]} content replaces what it has
 */
export function fill(parent, content) {
    const focused = parent.contains(document.activeElement) ? document.activeElement : null;

    parent.replaceChildren(
        ...content.filter((part) => part !== false && part !== null && part !== undefined),
    );
    // A button that is made anew keeps the keyboard's focus.
    if (focused && !focused.isConnected) {
        const buttons = [...parent.querySelectorAll('button')];

        buttons.find(({ textContent }) => textContent === focused.textContent)?.focus();
    }
}

/**
 * @param {string} selector
 * @param {Content[]} content
 * @param {() => void} onClick
 * @param {Record<string, string | number | boolean>} [attributes]
 */
export function button(selector, content, onClick, attributes) {
    const made = element(selector, content, attributes);

    made.addEventListener('click', (event) => {
        event.stopPropagation();
        onClick();
    });
    return made;
}

/**
 * One of page.html's elements.
 * @param {string} id
 */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Clears a canvas, and gives it the screen's resolution. Drawing is in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshContext(canvas, width, height) {
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));

    // Setting a size, even the same, makes a new picture buffer.
    if (canvas.width !== across || canvas.height !== down)
        Object.assign(canvas, { width: across, height: down });
    canvas.style.width = `${width}px`;
    canvas.style.height = `${height}px`;
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, width, height);
    return context;
}

/**
 * Follows the pointer from `start` until it is released.
 * @param {PointerEvent} start
 * @param {(event: PointerEvent, done: boolean) => void} onMove
 */
export function drag(start, onMove) {
    const target = /** @type {HTMLElement} */ (start.currentTarget);
    const ended = new AbortController();
    const options = { signal: ended.signal };
    let last = start;

    target.setPointerCapture(start.pointerId);
    target.addEventListener('pointermove', (event) => onMove((last = event), false), options);
    target.addEventListener(
        'lostpointercapture',
        () => {
            ended.abort();
            onMove(last, true);
        },
        options,
    );
}

/**
 * Runs the action that `actions` has for a key, and keeps the key from doing anything else.
 * @param {KeyboardEvent} event
 * @param {Record<string, (() => unknown) | undefined>} actions
 */
export function dispatchKey(event, actions) {
    const action = actions[event.key];
    const shortcut =
        (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState('AltGraph');

    if (!action || shortcut) return;
    event.preventDefault();
    event.stopPropagation();
    action();
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

const TOOLTIP_GAP = 14;

/**
 * @param {MouseEvent} pointer
 * @param {Content[]} content
 */
export function showTooltip({ clientX, clientY }, content) {
    const tooltip = byId('tooltip');

    fill(tooltip, content);
    tooltip.hidden = false;

    const { width, height } = tooltip.getBoundingClientRect();
    const fitsBelow = clientY + height + 2 * TOOLTIP_GAP < innerHeight;
    const left = clamp(clientX + TOOLTIP_GAP, 0, innerWidth - width - TOOLTIP_GAP);
    const top = fitsBelow ? clientY + TOOLTIP_GAP : Math.max(clientY - height - TOOLTIP_GAP, 0);

    tooltip.style.transform = `translate(${Math.round(left)}px, ${Math.round(top)}px)`;
}

export function hideTooltip() {
    byId('tooltip').hidden = true;
}
