/** The timeline's tracks: processes, and their threads. */
import { threadWeights } from './select.js';

/** @import { Dataset } from './data.js' */

/**
 * @typedef {object} Track
 * @property {string} id "p3" or "t7", as in the URL
 * @property {string} name
 * @property {string} number the pid or tid
 * @property {string} detail
 * @property {string} filter rpt's options for the same samples
 * @property {number} weight
 * @property {number[]} threads
 * @property {Track[]} children a process's threads, if it has several
 */

/**
 * @param {Pick<Track, 'id' | 'name' | 'number' | 'detail' | 'filter'>} labels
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

/**
 * A track for each process that has samples, the heaviest first.
 * @param {Dataset} data
 */
export function processTracks(data) {
    const severalHosts = new Set(data.processes.map((process) => process.host)).size > 1;
    /** @type {Track[][]} */
    const members = data.processes.map(() => []);

    threadWeights(data, null).forEach((weight, thread) => {
        const { name, tid, process, ofBase } = data.threads[thread];

        if (ofBase) return;
        members[process].push({
            id: `t${thread}`,
            name,
            number: String(tid),
            detail: `Thread ${tid} of ${data.processes[process].name}`,
            filter: `--tid ${tid}`,
            weight,
            threads: [thread],
            children: [],
        });
    });
    return data.processes
        .map(({ name, pid, host, command }, process) =>
            joinTracks(
                {
                    id: `p${process}`,
                    name,
                    number: severalHosts ? `${pid} on ${host}` : String(pid),
                    detail: command || `Process ${pid}`,
                    filter: `--pid ${pid}`,
                },
                members[process],
            ),
        )
        .filter((track) => track.threads.length)
        .sort((a, b) => b.weight - a.weight);
}
