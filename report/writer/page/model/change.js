/**
 * How an amount differs from the base's. The page narrows and regroups samples by itself, so it has
 * report/aggregate/diff.c's test for noise too. tests/page/verdicts.tsv holds the two together.
 */
import { percentOf } from './amounts.js';

/** @import { Amount, Amounts } from './amounts.js' */
/** @import { Base } from './data.js' */

/**
 * @typedef {object} Change
 * @property {number} size in weight
 * @property {number} sharePoints
 * @property {number} growthPercent
 * @property {number} relative from -1, for all gone, to 1, for all new
 * @property {boolean} beyondNoise
 * @property {string} verdict
 */

/**
 * What every change of one selection is judged by.
 * @typedef {object} Standard
 * @property {Amount} total
 * @property {boolean} hasVerdicts
 * @property {number} baseScale no change is when a weight is the base's times this
 * @property {number} noisePercent
 * @property {number} criticalScore how many standard deviations are beyond noise
 */

const FALSE_ALARM_CHANCE = 0.01;

/**
 * The chance that noise alone is further from the mean than `score`, by Laplace's continued fraction.
 * @param {number} score at least 2
 */
function chanceBeyond(score) {
    let fraction = score;

    for (let term = 200; term > 0; term--) fraction = score + term / fraction;
    return (Math.sqrt(2 / Math.PI) * Math.exp((-score * score) / 2)) / fraction;
}

/**
 * The score at which a table of `rows` unchanged rows is unlikely to have one beyond noise.
 * @param {number} rows
 */
export function criticalScore(rows) {
    let high = 10;

    for (let low = 0; high - low > 1e-3;) {
        const score = (low + high) / 2;

        if (chanceBeyond(score) * Math.max(rows, 1) > FALSE_ALARM_CHANCE) low = score;
        else high = score;
    }
    return high;
}

/**
 * @param {Pick<Base, 'commandFailed' | 'noisePercent'>} base
 * @param {Amount} total
 * @param {Amounts} self of each function
 * @param {boolean} byShare
 * @returns {Standard}
 */
export function standardOf({ commandFailed, noisePercent }, total, self, byShare) {
    let rows = 0;

    for (let func = 0; func < self.count; func++) rows += Number(!self.isEmpty(func));
    return {
        total,
        hasVerdicts: !commandFailed && total.samples > 0 && total.baseSamples > 0,
        baseScale:
            byShare && total.weight && total.baseWeight ? total.weight / total.baseWeight : 1,
        noisePercent,
        criticalScore: criticalScore(rows),
    };
}

/**
 * @param {number} count
 * @param {number} expected
 */
function deviance(count, expected) {
    const nearer = count + Math.sign(expected - count) * Math.min(0.5, Math.abs(expected - count));

    return nearer > 0 ? 2 * nearer * Math.log(nearer / expected) : 0;
}

/**
 * The weight of a sample, averaged by weight; or NaN.
 * @param {number} samples
 * @param {number} weight
 * @param {number} squares
 */
const typicalWeight = (samples, weight, squares) => Math.max(squares / weight, weight / samples);

/** @param {Amount} amount */
const unitOf = (amount) => typicalWeight(amount.samples, amount.weight, amount.squares);

/** @param {Amount} amount */
const baseUnitOf = (amount) =>
    typicalWeight(amount.baseSamples, amount.baseWeight, amount.baseSquares);

/**
 * How many standard deviations the amount is from the base's.
 * @param {Amount} amount
 * @param {Amount} total
 * @param {number} baseScale
 */
function noiseScore(amount, total, baseScale) {
    const baseUnit = baseScale * (baseUnitOf(amount) || baseUnitOf(total) || 1);
    const unit = unitOf(amount) || unitOf(total) || 1;
    const baseCount = (baseScale * amount.baseWeight) / baseUnit;
    const count = amount.weight / unit;
    const weight = (baseCount + count) / (1 / baseUnit + 1 / unit);
    const ratio = deviance(baseCount, weight / baseUnit) + deviance(count, weight / unit);

    return weight && Math.sqrt(Math.max(ratio, 0));
}

/**
 * @param {Standard} standard
 * @param {Amount} amount
 * @returns {Change}
 */
export function changeOf(standard, amount) {
    const { total, baseScale, hasVerdicts } = standard;
    const before = amount.baseWeight * baseScale;
    const size = amount.weight - before;
    const growthPercent = size && (100 * size) / before;
    const beyondNoise =
        hasVerdicts &&
        Math.abs(growthPercent) > standard.noisePercent &&
        noiseScore(amount, total, baseScale) > standard.criticalScore;
    const direction = size > 0 ? 'grew' : 'shrank';
    const otherwise = hasVerdicts ? 'noise' : 'none';

    return {
        size,
        sharePoints:
            percentOf(amount.weight, total.weight) - percentOf(amount.baseWeight, total.baseWeight),
        growthPercent,
        relative: size && size / Math.max(amount.weight, before),
        beyondNoise,
        verdict: beyondNoise ? direction : otherwise,
    };
}
