/** The rpt command that gives the counts which the page shows. */
import { wasGiven } from './switches.js';

/** @import { Dataset } from './data.js' */
/** @import { Model } from './model.js' */

const SWITCHED_OPTIONS = ['hide-kernel', 'interpreter-frames', 'idle', 'no-idle'];

/** @param {string} text */
export const shellWord = (text) =>
    /^[\w+=.,/:@%-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/**
 * @param {Dataset} data
 * @param {number | null} ns
 */
function timeWord({ originNs }, ns) {
    if (ns === null) return '';

    const exact = BigInt(originNs) + BigInt(Math.round(ns));
    const seconds = exact / 1_000_000_000n;
    const fraction = `.${String(exact % 1_000_000_000n).padStart(9, '0')}`.replace(/\.?0*$/, '');

    if (!originNs) return `${seconds}${fraction}`;
    return `${new Date(Number(seconds) * 1000).toISOString().slice(0, 19)}${fraction}Z`;
}

/**
 * The range, within the --time that made the page.
 * @param {Model} model
 */
function timeWords(model) {
    const { data } = model;
    const range = model.countedRange();
    const from = range ? Math.max(range.from, data.bounds.from ?? -Infinity) : data.bounds.from;
    const to = range ? Math.min(range.to, data.bounds.to ?? Infinity) : data.bounds.to;

    return from === null && to === null
        ? []
        : [`--time ${timeWord(data, from)},${timeWord(data, to)}`];
}

/**
 * rpt takes an option that comes twice as a choice, so the narrower one replaces the page's own.
 * @param {Model} model
 */
function filterWords(model) {
    const { filter } = model.threadChoice();
    const kept = model.origin.filters.filter(
        ({ option }) => !['time', ...SWITCHED_OPTIONS, ...Object.keys(filter)].includes(option),
    );
    const added = Object.entries(filter).map(([option, values]) => {
        const list = [...values].join();

        return `--${option} ${list}`;
    });

    return [...kept.map(({ words }) => words), ...added, ...timeWords(model)];
}

/**
 * The flame graph has no twin among rpt's views. Its command names none.
 * @param {Model} model
 */
function viewWords(model) {
    const { data } = model;
    const inlines = model.isOn('inlines') && '--inlines';

    switch (model.view) {
        case 'tree':
            return ['--tree', model.isOn('invert') && '--invert', inlines];
        case 'functions':
            return ['--symbols --inclusive', inlines];
        case 'diff':
            return ['--symbols', inlines];
        case 'health':
            return [!data.base && '--info'];
        case 'source': {
            const func = data.functions[model.listedFunction()];

            return [func && !data.base && `--annotate=${shellWord(func.name)}`];
        }
        case 'waits':
            return [!data.base && '--waits'];
        default:
            return [inlines];
    }
}

/**
 * Text and JSON have other defaults for waits, so those are spelt out.
 * @param {Model} model
 */
function switchWords(model) {
    const { data, origin } = model;
    const end = model.waitEnd();
    const isIdleChoice =
        data.waits &&
        !data.isWall &&
        (model.switches().idle.exists || data.lacksIdleSamples || data.base?.scaling);

    return [
        model.isOn('kernel')
            ? data.waits && '--show-kernel'
            : (!end || data.isWall || origin.hidesKernel) && '--hide-kernel',
        end && `--end-waits ${end}`,
        model.isOn('interpreter') && '--interpreter-frames',
        isIdleChoice
            ? model.isOn('idle')
                ? '--idle'
                : '--no-idle'
            : wasGiven(origin, 'idle') && '--idle',
        model.isOn('share') && '--by-share',
    ];
}

/** @param {Model} model */
export function commandLine(model) {
    const { origin, data } = model;

    return [
        origin.tool,
        ...viewWords(model),
        origin.namesEvent && `--event ${shellWord(data.name)}`,
        ...switchWords(model),
        ...filterWords(model),
        ...origin.inputs,
    ]
        .filter((words) => words)
        .join(' ');
}
