/** The colours of code, in both themes. page.css has the others. */
import { isInlined } from '../model/data.js';
import { element } from './dom.js';

/** @import { Model } from '../model/model.js' */

/** @satisfies {Record<string, {label: string, hue: number, saturation: number}>} */
const HUES = {
    native: { label: 'Native', hue: 36, saturation: 92 },
    inlined: { label: 'Inlined', hue: 268, saturation: 60 },
    kernel: { label: 'Kernel', hue: 208, saturation: 80 },
    jit: { label: 'JIT or script', hue: 135, saturation: 50 },
    other: { label: 'Unknown', hue: 10, saturation: 22 },
    group: { label: 'Group', hue: 220, saturation: 10 },
    running: { label: 'Running', hue: 36, saturation: 92 },
    lock: { label: 'Lock', hue: 355, saturation: 80 },
    disk: { label: 'Disk', hue: 275, saturation: 60 },
    network: { label: 'Network', hue: 225, saturation: 75 },
    pipe: { label: 'Pipe', hue: 182, saturation: 60 },
    sleep: { label: 'Sleep', hue: 205, saturation: 25 },
    poll: { label: 'Poll', hue: 140, saturation: 40 },
    child: { label: 'Child', hue: 68, saturation: 55 },
    fault: { label: 'Page fault', hue: 18, saturation: 45 },
    cpu: { label: 'No CPU', hue: 320, saturation: 75 },
    otherWait: { label: 'Other wait', hue: 40, saturation: 10 },
    match: { label: 'Match', hue: 300, saturation: 75 },
    more: { label: 'More', hue: 4, saturation: 85 },
    less: { label: 'Less', hue: 212, saturation: 85 },
};

/** @typedef {keyof typeof HUES} Hue */

export const isDark = () => document.documentElement.dataset.theme === 'dark';

/** @param {string} name a custom property of page.css, without its dashes */
export const themeValue = (name) =>
    getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/**
 * @param {Model} model
 * @param {number} frame
 * @returns {Hue}
 */
export const frameHue = (model, frame) => (isInlined(frame) ? 'inlined' : model.func(frame).kind);

/** @param {string} kind */
export const waitHue = (kind) =>
    /** @type {Hue} */ (kind !== 'other' && kind in HUES ? kind : 'otherWait');

/**
 * @param {string} text
 * @returns {number} from -1 to 1
 */
function scatter(text) {
    let hash = 0;

    for (let i = 0; i < Math.min(text.length, 64); i++)
        hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
    return hash / 2 ** 31;
}

/**
 * A colour that text is readable on. It varies a little, so that neighbours stand apart.
 * @param {Hue} name
 * @param {{name: string, image: string}} func
 */
export function boxColour(name, func) {
    const { hue, saturation } = HUES[name];
    const shade = scatter(func.name);
    const turned = hue + 7 * scatter(func.image) + 2 * shade;

    return isDark()
        ? `hsl(${turned} ${saturation * 0.68}% ${35 + 3 * shade}%)`
        : `hsl(${turned} ${saturation}% ${77 + 4 * shade}%)`;
}

/** @param {number} strength from -1, for much less than in the base, to 1 */
export function changeColour(strength) {
    const { hue, saturation } = strength < 0 ? HUES.less : HUES.more;
    const size = Math.abs(strength);

    if (!size) return themeValue('box-muted');
    return isDark()
        ? `hsl(${hue} ${25 + 40 * size}% ${26 + 16 * size}%)`
        : `hsl(${hue} ${saturation}% ${89 - 21 * size}%)`;
}

/**
 * A stronger colour, for graphs and swatches.
 * @param {Hue} name
 */
export function graphColour(name) {
    const { hue, saturation } = HUES[name];

    return isDark() ? `hsl(${hue} ${saturation * 0.75}% 50%)` : `hsl(${hue} ${saturation}% 62%)`;
}

/** @param {Hue} name */
export function swatch(name) {
    const made = element('span.swatch', [], { title: HUES[name].label });

    made.style.background = graphColour(name);
    return made;
}

/** @param {Hue[]} names */
export const legend = (names) =>
    names.map((name) => element('span', [swatch(name), HUES[name].label]));
