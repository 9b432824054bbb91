/** The data that page.c and tables.c embed, unpacked. */

/**
 * @typedef {'native' | 'kernel' | 'jit' | 'other' | 'group'} Kind
 * @typedef {{name: string, image: string, kind: Kind, file?: string, line?: number}} Func
 * @typedef {{name: string, pid: number, host: string, command: string}} Process
 * @typedef {{name: string, tid: number, process: number, ofBase: boolean}} Thread
 * @typedef {{problem: string, advice: string, minor: boolean}} Warning
 * @typedef {{title: string, facts: string[][][], warnings: Warning[]}} Health
 */

/**
 * What a diff compares with, and by which standard. report/aggregate/diff.h explains the numbers.
 * @typedef {object} Base
 * @property {Health} health
 * @property {number} criticalScore
 * @property {number} totalCriticalScore
 * @property {number} noisePercent
 * @property {boolean} byShare
 * @property {boolean} hasVerdicts
 */

/**
 * One event's samples. Times are nanoseconds since the profile's start.
 * @typedef {object} EventData
 * @property {string} name
 * @property {boolean} countsTime weights are nanoseconds
 * @property {boolean} waits a row is a wait, from its time and as long as its weight
 * @property {number} start
 * @property {number} end
 * @property {number} tick the times' resolution
 * @property {Func[]} functions
 * @property {Process[]} processes
 * @property {Thread[]} threads
 * @property {Health} health
 * @property {Base} [base]
 * @property {string} packed the numbers of `Tables`
 */

/**
 * @typedef {object} PageData
 * @property {string} title
 * @property {string} subtitle
 * @property {string} tool rpt's name
 * @property {EventData[]} events
 */

/**
 * A frame is a function's number times two, plus one where it was inlined. A row is the samples of
 * one stack, thread and state in one tick. Rows are sorted by thread, and then by time.
 * @typedef {object} Tables
 * @property {{parent: Uint32Array, frame: Uint32Array}} stacks stack 0 is empty
 * @property {Uint32Array} firstRow of each thread, and then the number of rows
 * @property {{time: Float64Array, stack: Uint32Array, state: Uint32Array, samples: Float64Array,
 *     weight: Float64Array, spread: Float64Array}} rows `spread` is how far the weight of a sample,
 *     averaged by weight, exceeds the plain mean
 */

/** @typedef {EventData & Tables & {groups: Map<string, number>}} Dataset */

export const STATE_NAMES = ['running', 'blocked', 'preempted', 'unknown'];

/** @param {number} frame */
export const functionOf = (frame) => frame >> 1;
/** @param {number} frame */
export const isInlined = (frame) => (frame & 1) === 1;

/** @returns {PageData} */
export function readPageData() {
    return JSON.parse(document.getElementById('data')?.textContent ?? '');
}

/** @param {string} base64 */
async function gunzip(base64) {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);

    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);

    const stream = new DecompressionStream('gzip');
    const writer = stream.writable.getWriter();
    const [unpacked] = await Promise.all([
        new Response(stream.readable).arrayBuffer(),
        writer.write(bytes),
        writer.close(),
    ]);

    return new Uint8Array(unpacked);
}

/** Reads columns of unsigned LEB128 numbers, each after its length. */
class ColumnReader {
    #bytes;
    #offset = 0;

    /** @param {Uint8Array} bytes */
    constructor(bytes) {
        this.#bytes = bytes;
    }

    #number() {
        let value = 0;

        for (let scale = 1; ; scale *= 128) {
            const byte = this.#bytes[this.#offset++] ?? 0;

            value += (byte & 127) * scale;
            if (byte < 128) return value;
        }
    }

    /**
     * @template {Uint32Array | Float64Array} Column
     * @param {new (length: number) => Column} Type
     */
    column(Type) {
        const column = new Type(this.#number());

        for (let i = 0; i < column.length; i++) column[i] = this.#number();
        return column;
    }
}

/**
 * Adds a made-up function for each name that stacks can be grouped under.
 * @param {EventData} event
 */
function addGroups(event) {
    const names = [...event.processes, ...event.threads].map((task) => task.name);
    /** @type {Map<string, number>} */
    const groups = new Map();

    for (const name of new Set([...STATE_NAMES, ...names])) {
        groups.set(name, event.functions.length * 2);
        event.functions.push({ name, image: '', kind: 'group' });
    }
    return groups;
}

/**
 * @param {EventData} event
 * @returns {Promise<Dataset>}
 */
export async function unpackEvent(event) {
    const read = new ColumnReader(await gunzip(event.packed));
    const stacks = { parent: read.column(Uint32Array), frame: read.column(Uint32Array) };
    const firstRow = read.column(Uint32Array);
    const rows = {
        time: read.column(Float64Array),
        stack: read.column(Uint32Array),
        state: read.column(Uint32Array),
        samples: read.column(Float64Array),
        weight: read.column(Float64Array),
        spread: read.column(Float64Array),
    };

    // Parents and times come as differences, which pack better.
    stacks.parent = stacks.parent.map((distance, stack) => stack - distance);
    event.threads.forEach((_, thread) => {
        for (let row = firstRow[thread], ticks = 0; row < firstRow[thread + 1]; row++) {
            ticks += rows.time[row];
            rows.time[row] = ticks * event.tick;
        }
    });
    return { ...event, packed: '', stacks, firstRow, rows, groups: addGroups(event) };
}
