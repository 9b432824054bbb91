/** The data that page.c and tables.c embed, unpacked. */

/**
 * @typedef {'native' | 'kernel' | 'jit' | 'other' | 'group'} Kind
 * @typedef {{problem: string, advice: string, minor: boolean}} Warning
 * @typedef {{title: string, facts: string[][][], warnings: Warning[]}} Health
 * @typedef {{from: number, to: number}} TimeRange `to` is not part of it
 */

/**
 * @typedef {object} Func
 * @property {string} name
 * @property {string} image
 * @property {Kind} kind
 * @property {string} [plain] the name that --focus sees, if that is another
 * @property {string} [full] the same with its parameters
 * @property {string} [file]
 * @property {number} [line]
 * @property {boolean} [unnamed]
 * @property {'language' | 'interpreter'} [role]
 * @property {boolean} [marker] it is no code, as [truncated] is not
 */

/**
 * `comm` and `hostWord` are words of a shell for --comm and --host; '' if none selects just this.
 * A thread that was renamed comes once for each name, with one `track` and its last `name`.
 * @typedef {{name: string, pid: number, host: string, command: string, track: string,
 *     comm: string, hostWord: string}} Process
 * @typedef {{name: string, tid: number, process: number, ofBase: boolean, track: string,
 *     comm: string}} Thread
 */

/**
 * What a diff compares with, and by which standard. report/aggregate/diff.h explains the numbers.
 * @typedef {object} Base
 * @property {Health} health
 * @property {number} noisePercent
 * @property {boolean} byShare
 * @property {boolean} commandFailed
 * @property {string} scaling how a base of other times or hosts was chosen and scaled; else ''
 */

/**
 * One event's samples. Times are nanoseconds since the profile's start.
 * @typedef {object} EventData
 * @property {string} name
 * @property {boolean} countsTime weights are nanoseconds
 * @property {boolean} waits a row with a cause is a wait, from its time on
 * @property {string} weightField whose values the weights are; '' for time or events
 * @property {boolean} isWall the other rows are samples of running
 * @property {boolean} hasSums a row is all that happened in its tick, as in a store
 * @property {boolean} lacksIdleSamples --idle would add samples that the page does not have
 * @property {string[]} waitKinds
 * @property {string[]} wakers their names; the first is ''
 * @property {number} start
 * @property {number} end
 * @property {number} tick the times' resolution
 * @property {{from: number | null, to: number | null}} bounds of the --time that made the page
 * @property {[number, number][]} gaps when nothing was recorded
 * @property {string} originNs the date of time 0, if rpt must be given dates; else ''
 * @property {Func[]} functions
 * @property {Process[]} processes
 * @property {Thread[]} threads
 * @property {Health} health
 * @property {Base} [base]
 * @property {string} packed the numbers of `Tables`
 * @property {string} packedCode a `Code` of listing.js, as JSON
 * @property {number} sourceLineCount
 */

/**
 * How the page was made, in words of a shell.
 * @typedef {object} Origin
 * @property {string} tool rpt's name
 * @property {{option: string, words: string}[]} filters
 * @property {string[]} inputs the profiles, and the base of a diff
 * @property {boolean} namesEvent the profile has other events too
 * @property {boolean} hidesKernel
 * @property {boolean} showsKernel in waits too
 * @property {boolean} filtersCode by where a sample fell, which folding frames away would change
 * @property {boolean} foldsInterpreter the page has its frames, and may fold them by itself
 * @property {boolean} asksForSource
 */

/**
 * @typedef {object} PageData
 * @property {string} title
 * @property {string} subtitle
 * @property {Origin} origin
 * @property {EventData[]} events
 */

/**
 * Each stack is a caller's stack and one more frame. Stack 0 is empty.
 * @typedef {{parent: Uint32Array, frame: Uint32Array, site: Uint32Array}} Stacks
 */

/**
 * A frame is a function's number times two, plus one where it was inlined. A site is a frame with
 * its line and instruction, which are 0 unless the page has that function's code. A row is the
 * samples of one stack, thread and state in one tick. Rows are sorted by thread, and then by time.
 * @typedef {object} Tables
 * @property {Record<'frame' | 'file' | 'line' | 'body' | 'offset', Uint32Array>} sites
 * @property {Stacks} stacks
 * @property {Record<'call' | 'own', Uint32Array>} waitEnds parts of the stacks in which waits were
 * @property {Record<'kind' | 'flags' | 'waker' | 'wakerStack', Uint32Array>} causes 0 is for no wait
 * @property {Uint32Array} firstRow of each thread, and then the number of rows
 * @property {{time: Float64Array, stack: Uint32Array, state: Uint32Array, cause: Uint32Array,
 *     length: Float64Array, carried: Float64Array, samples: Float64Array,
 *     weight: Float64Array, typical: Float64Array}} rows `typical` is the weight of a sample,
 *     averaged by weight, or 0 where that is the plain mean. `carried` are the waits in a sum that
 *     began before its tick
 */

/** @typedef {EventData & Tables & {groups: Map<string, number>, codeJson: Uint8Array}} Dataset */

export const STATE_NAMES = ['running', 'blocked', 'preempted', 'unknown'];

export const WAIT_FLAGS = { open: 1, beganEarlier: 2, throttled: 4, idle: 8, sampled: 16 };

/** A store adds up the threads of one name, and gives them this pid or tid. */
export const SEVERAL_TASKS = 2 ** 32 - 1;

/**
 * Whether a row's weight is a stretch of time, of which a range may hold a part.
 * @param {Dataset} data
 * @param {number} row
 */
export const isClipped = ({ rows, causes, hasSums }, row) =>
    rows.cause[row] > 0 && !hasSums && !(causes.flags[rows.cause[row]] & WAIT_FLAGS.sampled);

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

    for (const name of new Set([...STATE_NAMES, ...event.waitKinds, ...names])) {
        groups.set(name, event.functions.length * 2);
        event.functions.push({ name, image: '', kind: 'group' });
    }
    return groups;
}

/**
 * @param {EventData} event
 * @returns {Promise<Dataset>}
 */
async function unpackEvent(event) {
    const read = new ColumnReader(await gunzip(event.packed));
    const [frame, file, line, body, offset] = [0, 0, 0, 0, 0].map(() => read.column(Uint32Array));
    const [distances, site] = [0, 0].map(() => read.column(Uint32Array));
    const firstRow = read.column(Uint32Array);
    const rows = {
        time: read.column(Float64Array),
        stack: read.column(Uint32Array),
        state: read.column(Uint32Array),
        cause: read.column(Uint32Array),
        length: read.column(Float64Array),
        carried: read.column(Float64Array),
        samples: read.column(Float64Array),
        weight: read.column(Float64Array),
        typical: read.column(Float64Array),
    };
    const [kind, flags, waker, wakerStack] = [0, 0, 0, 0].map(() => read.column(Uint32Array));
    const [call, own] = [0, 0].map(() => read.column(Uint32Array));

    if (!event.waits) rows.cause = new Uint32Array(rows.time.length);

    // Parents and times come as differences, which pack better.
    const parent = distances.map((distance, stack) => stack - distance);

    let { end } = event;

    event.threads.forEach(({ ofBase }, thread) => {
        for (let row = firstRow[thread], ticks = 0; row < firstRow[thread + 1]; row++) {
            ticks += rows.time[row];
            rows.time[row] = ticks * event.tick;
            if (!ofBase) end = Math.max(end, rows.time[row]);
        }
    });
    return {
        ...event,
        end,
        packed: '',
        codeJson: await gunzip(event.packedCode),
        sites: { frame, file, line, body, offset },
        stacks: { parent, site, frame: site.map((number) => frame[number]) },
        causes: { kind, flags, waker, wakerStack },
        waitEnds: { call, own },
        firstRow,
        rows,
        groups: new Map(),
    };
}

/**
 * A thread that hangs has no samples of running, and yet needs a track to show its waits on.
 * @param {Dataset} data
 * @param {Dataset} waits
 */
function addWaitingThreads(data, { threads, processes, firstRow, rows, causes }) {
    const known = new Set(data.threads.map(({ track }) => track));
    const processNumbers = new Map(data.processes.map(({ track }, number) => [track, number]));

    threads.forEach((thread, index) => {
        const process = processes[thread.process];
        const isHeldUp = rows.cause
            .subarray(firstRow[index], firstRow[index + 1])
            .some((cause) => !(causes.flags[cause] & WAIT_FLAGS.idle));

        if (known.has(thread.track) || !isHeldUp) return;
        if (!processNumbers.has(process.track))
            processNumbers.set(process.track, data.processes.push(process) - 1);
        data.threads.push({ ...thread, process: processNumbers.get(process.track) ?? 0 });
    });
    data.firstRow = Uint32Array.from(
        { length: data.threads.length + 1 },
        (_, thread) => data.firstRow[thread] ?? data.rows.time.length,
    );
}

/** @param {PageData} page */
export async function unpackEvents(page) {
    const events = await Promise.all(page.events.map(unpackEvent));
    const waits = events.find((event) => event.waits && !event.hasSums);

    for (const data of events) {
        if (waits && !data.waits) addWaitingThreads(data, waits);
        data.groups = addGroups(data);
    }
    return events;
}
