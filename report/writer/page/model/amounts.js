/** Sums of samples and weights, for the selection and for the base of a diff. */

/** @typedef {{samples: number, weight: number, baseSamples: number, baseWeight: number}} Amount */

const LANES = 4;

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
     * @param {boolean} [ofBase]
     */
    addSamples(index, samples, weight, ofBase) {
        const cell = index * LANES + (ofBase ? 2 : 0);

        this.cells[cell] += samples;
        this.cells[cell + 1] += weight;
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

        cells[cell] += otherCells[otherCell];
        cells[cell + 1] += otherCells[otherCell + 1];
        cells[cell + 2] += otherCells[otherCell + 2];
        cells[cell + 3] += otherCells[otherCell + 3];
    }

    /** @param {number} index */
    isEmpty(index) {
        return !this.cells[index * LANES] && !this.cells[index * LANES + 2];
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
            baseSamples: cells[cell + 2],
            baseWeight: cells[cell + 3],
        };
    }
}

/**
 * @param {number} part
 * @param {number} whole
 */
export const percentOf = (part, whole) => (whole ? (100 * part) / whole : 0);
