/**
 * How an amount differs from the base's. The page narrows and regroups samples by itself, so it has
 * report/aggregate/diff.c's test for noise too. A test holds the two together.
 */
import { percentOf } from './amounts.js';

/** @import { Amount } from './amounts.js' */
/** @import { Model } from './model.js' */

/**
 * @typedef {object} Change
 * @property {number} size in weight
 * @property {number} sharePoints
 * @property {number} growthPercent
 * @property {number} relative from -1, for all gone, to 1, for all new
 * @property {boolean} beyondNoise
 * @property {string} verdict
 */

/** @param {Model} model */
export const comparesWithBase = (model) =>
    model.data.base !== undefined && model.state.colour !== 'kind';

/**
 * The base is never narrowed, so a part of the recording can be compared with it only by shares.
 * @param {Model} model
 */
export const comparesShares = (model) => model.data.base?.byShare || model.isNarrowed();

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
 * @param {Model} model
 * @param {Amount} amount
 * @param {number} [criticalScore]
 * @returns {Change}
 */
export function changeOf(model, amount, criticalScore = model.data.base?.criticalScore ?? 0) {
    const total = model.total();
    const baseScale =
        comparesShares(model) && total.weight && total.baseWeight
            ? total.weight / total.baseWeight
            : 1;
    const before = amount.baseWeight * baseScale;
    const size = amount.weight - before;
    const growthPercent = size && (100 * size) / before;
    const hasVerdict = Boolean(model.data.base?.hasVerdicts);
    const beyondNoise =
        hasVerdict &&
        Math.abs(growthPercent) > (model.data.base?.noisePercent ?? 0) &&
        noiseScore(amount, total, baseScale) > criticalScore;
    const direction = size > 0 ? 'grew' : 'shrank';
    const otherwise = hasVerdict ? 'noise' : 'none';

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
