/** The timeline's tracks: processes, and their threads. */
import { SEVERAL_TASKS } from './data.js';
import { threadWeights } from './select.js';

/** @import { Dataset } from './data.js' */

/**
 * @typedef {object} Track
 * @property {string} id as in the URL, and the same for each event
 * @property {string} name
 * @property {string} number the pid or tid
 * @property {string} detail
 * @property {boolean} isProcess
 * @property {number} weight
 * @property {number[]} threads
 * @property {Track[]} children a process's threads, if it has several
 */

/**
 * @param {Pick<Track, 'id' | 'name' | 'number' | 'detail' | 'isProcess'>} labels
 * @param {Track[]} parts
 * @returns {Track}
 */
export function joinTracks(labels, parts) {
    return {
        ...labels,
        weight: parts.reduce((sum, part) => sum + part.weight, 0),
        threads: parts.flatMap((part) => part.threads),
        children: parts.length > 1 ? parts.sort((a, b) => b.weight - a.weight) : [],
    };
}

/** @param {number} id */
const taskNumber = (id) => (id === SEVERAL_TASKS ? '' : String(id));

/**
 * A track for each process that has samples, the heaviest first.
 * @param {Dataset} data
 */
export function processTracks(data) {
    const severalHosts = new Set(data.processes.map((process) => process.host)).size > 1;
    /** @type {Map<string, Track>[]} */
    const members = data.processes.map(() => new Map());

    threadWeights(data, null, !data.waits || data.isWall).forEach((weight, thread) => {
        const { name, tid, process, ofBase, track: id } = data.threads[thread];

        if (ofBase) return;

        const track = members[process].get(id) ?? {
            id,
            name,
            number: taskNumber(tid),
            detail: `Thread ${taskNumber(tid)} of ${data.processes[process].name}`,
            isProcess: false,
            weight: 0,
            threads: [],
            children: [],
        };

        track.weight += weight;
        track.threads.push(thread);
        members[process].set(id, track);
    });
    return data.processes
        .map(({ name, pid, host, command, track: id }, process) =>
            joinTracks(
                {
                    id,
                    name,
                    number: severalHosts ? `${taskNumber(pid)} on ${host}`.trim() : taskNumber(pid),
                    detail: command || `Process ${taskNumber(pid)}`,
                    isProcess: true,
                },
                [...members[process].values()],
            ),
        )
        .filter((track) => track.threads.length)
        .sort((a, b) => b.weight - a.weight);
}
