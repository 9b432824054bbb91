/** Numbers and names, for people. */
import { percentOf } from '../model/amounts.js';

/** @import { Amount } from '../model/amounts.js' */
/** @import { Dataset, Func } from '../model/data.js' */

const COUNT_FORMAT = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

/** @type {[number, string][]} */
const TIME_UNITS = [
    [1e9, 's'],
    [1e6, 'ms'],
    [1e3, 'µs'],
];

/** @param {number} count */
export const formatCount = (count) => COUNT_FORMAT.format(count);

/** @param {number} percent */
export const formatPercent = (percent) => `${percent.toFixed(percent && percent < 0.995 ? 2 : 1)}%`;

/** @param {number} ns */
export function formatDuration(ns) {
    const [size, unit] = TIME_UNITS.find(([least]) => ns >= least * 0.9995) ?? [1, 'ns'];
    const value = ns / size;

    if (!ns) return '0';
    return `${value >= 99.95 || size === 1 ? formatCount(value) : value.toPrecision(3)} ${unit}`;
}

const CLOCK_FORMAT = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });
const DAY_FORMAT = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'short' });
const NS_PER_DAY = 86400e9;

/**
 * A moment, with as many digits as tell apart moments that are `resolution` apart. In a history it
 * is the reader's time of day.
 * @param {Dataset} data
 * @param {number} ns
 * @param {number} resolution
 */
export function formatMoment({ originNs, start, end }, ns, resolution) {
    const digits = Math.min(Math.max(Math.ceil(9 - Math.log10(resolution) - 1e-9), 0), 6);
    const seconds = (ns / 1e9).toFixed(digits);

    if (!originNs) return `${seconds} s`;

    const [whole, fraction] = seconds.split('.');
    const date = new Date(1000 * (Number(BigInt(originNs) / 1_000_000_000n) + Number(whole)));
    const clock = CLOCK_FORMAT.format(date).slice(0, resolution >= 60e9 ? 5 : 8);

    return `${end - start > NS_PER_DAY ? `${DAY_FORMAT.format(date)} ` : ''}${clock}${fraction ? `.${fraction}` : ''}`;
}

/**
 * @param {number} value
 * @param {(size: number) => string} format
 */
export function formatSigned(value, format) {
    const size = format(Math.abs(value));

    return /[1-9]/.test(size) ? (value < 0 ? '−' : '+') + size : size;
}

/**
 * @param {Dataset} data
 * @param {number} weight
 */
export const formatWeight = (data, weight) =>
    data.countsTime ? formatDuration(weight) : formatCount(weight);

/** @param {Dataset} data */
export const weightTitle = (data) => (data.countsTime ? 'Time' : data.weightField || 'Events');
/** @param {Dataset} data */
export const samplesTitle = (data) => (data.waits && !data.isWall ? 'Waits' : 'Samples');
/** @param {Dataset} data */
export const sampleNoun = (data) => (data.waits && !data.isWall ? 'wait' : 'sample');

/**
 * @param {number} count
 * @param {string} noun
 */
export const formatCounted = (count, noun) =>
    `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

/**
 * A weight that is no time.
 * @param {Dataset} data
 * @param {number} weight
 */
export const formatEvents = ({ weightField }, weight) =>
    weightField ? `${formatCount(weight)} of ${weightField}` : formatCounted(weight, 'event');

/**
 * An amount's share, weight and samples.
 * @param {Dataset} data
 * @param {Pick<Amount, 'samples' | 'weight'>} amount
 * @param {number} totalWeight
 */
export function amountParts(data, { samples, weight }, totalWeight) {
    return [
        formatPercent(percentOf(weight, totalWeight)),
        data.countsTime ? formatDuration(weight) : formatEvents(data, weight),
        formatCounted(samples, sampleNoun(data)),
    ];
}

/**
 * The image, and the source if it is known.
 * @param {Func} func
 */
export function formatPlace({ image, file, line }) {
    return file ? `${image} · ${file}${line ? `:${line}` : ''}` : image;
}

/**
 * What a long name can do without: its parameters and template arguments, and then its scopes.
 * @param {string} name
 * @returns {string[]} each shorter than the one before
 */
export function shorterNames(name) {
    let outline = '';
    let depth = 0;

    for (const [token] of name.matchAll(
        /operator(?:\(\)|[<>=-]+)|\(anonymous namespace\)|->|./gs,
    )) {
        if (token === '<' || token === '(') outline += depth++ ? '' : token + '…';
        else if (depth && (token === '>' || token === ')')) outline += --depth ? '' : token;
        else if (!depth) outline += token;
    }
    // Brackets that open a name hold what matters, as in Rust's <T as Trait>::f and Go's (*T).f.
    if (depth || /(^|[.:])[<(]…[>)][.:]/.test(outline)) return [];

    const bare = outline.replace(/[<(]…[>)]( const)?/g, '');

    return [outline.replace(/\(…\)( const)?$/, ''), bare.split('::').slice(-2).join('::')];
}
