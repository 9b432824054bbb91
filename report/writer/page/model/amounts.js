/** Sums of samples and weights, for the selection and for the base of a diff. */

/**
 * `squares` is the sum of each sample's weight squared, which tells how uneven they are.
 * @typedef {{samples: number, weight: number, squares: number, baseSamples: number,
 *     baseWeight: number, baseSquares: number}} Amount
 */

const LANES = 6;
const BASE = 3;

/** One sum for each thread, node or function; in one typed array, since there may be millions. */
export class Amounts {
    /** @param {number} count */
    constructor(count) {
        this.count = count;
        this.cells = new Float64Array(count * LANES);
    }

    /**
     * @param {number} index
     * @param {number} samples
     * @param {number} weight
     * @param {number} squares
     * @param {boolean} [ofBase]
     */
    addSamples(index, samples, weight, squares, ofBase) {
        const cell = index * LANES + (ofBase ? BASE : 0);

        this.cells[cell] += samples;
        this.cells[cell + 1] += weight;
        this.cells[cell + 2] += squares;
    }

    /**
     * @param {number} index
     * @param {Amounts} other
     * @param {number} otherIndex
     */
    add(index, other, otherIndex) {
        const { cells } = this;
        const otherCells = other.cells;
        const cell = index * LANES;
        const otherCell = otherIndex * LANES;

        for (let lane = 0; lane < LANES; lane++) cells[cell + lane] += otherCells[otherCell + lane];
    }

    /** @param {number} index */
    weightAt(index) {
        return this.cells[index * LANES + 1];
    }

    /** @param {number} index */
    isEmpty(index) {
        const { cells } = this;
        const cell = index * LANES;

        // In a store, the later minutes of a long wait have weight and no sample.
        return !(cells[cell] || cells[cell + 1] || cells[cell + BASE] || cells[cell + BASE + 1]);
    }

    /**
     * @param {number} index
     * @returns {Amount}
     */
    at(index) {
        const { cells } = this;
        const cell = index * LANES;

        return {
            samples: cells[cell],
            weight: cells[cell + 1],
            squares: cells[cell + 2],
            baseSamples: cells[cell + BASE],
            baseWeight: cells[cell + BASE + 1],
            baseSquares: cells[cell + BASE + 2],
        };
    }
}

/**
 * @param {number} part
 * @param {number} whole
 */
export const percentOf = (part, whole) => (whole ? (100 * part) / whole : 0);
