/** One function's source lines and instructions, with the selection's samples as --annotate has them. */
import { functionOf, isInlined } from './data.js';

/** @import { Amounts } from './amounts.js' */
/** @import { Dataset } from './data.js' */
/** @import { FoldedStacks } from './fold.js' */

/**
 * What code.c writes. Files and bodies are numbered from 1.
 * @typedef {object} Code
 * @property {number[]} functions those whose samples have lines and instructions
 * @property {{path: string, problem: string}[]} files
 * @property {[func: number, file: number, line: number, text: string][]} lines
 * @property {Body[]} bodies
 */

/**
 * One copy of a function's machine code. `jump` is an offset in it and `callee` a function, or -1.
 * @typedef {{address: string, instructions: Instruction[]}} Body
 * @typedef {[offset: number, size: number, text: string, file: number, line: number, jump: number,
 *     callee: number]} Instruction
 */

/** @typedef {{samples: number, weight: number}} Count */

/** A line or an instruction. */
export class Spot {
    self = { samples: 0, weight: 0 };
    /** With what is inlined or called there. */
    total = { samples: 0, weight: 0 };
    /** @type {string | null} */
    text = null;
    file = 0;
    line = 0;
    #lastStack = 0;

    /**
     * Recursion counts once.
     * @param {number} stack
     * @param {Count} count
     * @param {boolean} isSelf
     */
    add(stack, { samples, weight }, isSelf) {
        for (const sum of [isSelf && this.self, stack !== this.#lastStack && this.total]) {
            if (!sum) continue;
            sum.samples += samples;
            sum.weight += weight;
        }
        this.#lastStack = stack;
    }
}

export class InstructionSpot extends Spot {
    offset = 0;
    jump = -1;
    callee = -1;
    /**
     * The weight of each function that was called from here, which the code alone may not tell.
     * @type {Map<number, number>}
     */
    calls = new Map();

    /** The function that it names, or else the one that it called most; or -1. */
    goal() {
        const [heaviest] = [...this.calls].sort((a, b) => b[1] - a[1]);

        return this.callee < 0 && heaviest ? heaviest[0] : this.callee;
    }
}

/**
 * @typedef {{func: number, file: number, lines: Spot[]}} SourceSection
 * @typedef {{address: bigint, instructions: InstructionSpot[]}} BodySection
 */

/**
 * @template Key, Value
 * @param {Map<Key, Value>} map
 * @param {Key} key
 * @param {() => Value} make
 */
function entryOf(map, key, make) {
    if (!map.has(key)) map.set(key, make());
    return /** @type {Value} */ (map.get(key));
}

/** @param {Spot[]} spots */
const totalWeight = (spots) => spots.reduce((sum, spot) => sum + spot.total.weight, 0);

export class Listing {
    whole = new Spot();
    /**
     * The functions that it was inlined into.
     * @type {Set<number>}
     */
    holders = new Set();
    /** @type {Map<string, {func: number, file: number, lines: Map<number, Spot>}>} */
    #sections = new Map();
    /** @type {Map<number, Map<number, InstructionSpot>>} */
    #bodies = new Map();
    #code;
    #sites;

    /**
     * @param {Dataset} data
     * @param {Code} code
     * @param {FoldedStacks} stacks
     * @param {Amounts} amounts of each of those stacks
     * @param {number} func
     */
    constructor(data, code, stacks, amounts, func) {
        this.func = func;
        this.#code = code;
        this.#sites = data.sites;
        this.#count(stacks, amounts);
        for (const [lineFunc, file, line, text] of code.lines)
            if (this.#sections.has(`${lineFunc} ${file}`))
                this.#lineSpot(lineFunc, file, line).text = text;
    }

    /**
     * @param {FoldedStacks} stacks
     * @param {Amounts} amounts
     */
    #count({ parent, frame, site }, amounts) {
        // For each stack: its last frame that is the function's or inlined there, its last frame
        // that is not inlined, and the first function after `nearest`, or -1.
        const nearest = new Uint32Array(parent.length);
        const holder = new Uint32Array(parent.length);
        const next = new Int32Array(parent.length).fill(-1);
        const spotsOfSite = new Map();

        for (let stack = 1; stack < parent.length; stack++) {
            const caller = parent[stack];
            const inlined = isInlined(frame[stack]);
            const isInside =
                functionOf(frame[stack]) === this.func || (inlined && nearest[caller] === caller);

            nearest[stack] = isInside ? stack : nearest[caller];
            holder[stack] = inlined ? holder[caller] : stack;
            if (!isInside) next[stack] = next[caller] < 0 ? functionOf(frame[stack]) : next[caller];
        }
        for (let leaf = 1; leaf < parent.length; leaf++) {
            const count = nearest[leaf] ? amounts.at(leaf) : null;
            let callee = next[leaf];

            for (let at = nearest[leaf]; at && count?.samples; at = nearest[parent[at]]) {
                const { line, instruction } = entryOf(spotsOfSite, site[at], () =>
                    this.#spotsAt(site[at]),
                );

                this.whole.add(leaf, count, at === leaf);
                line.add(leaf, count, at === leaf);
                instruction?.add(leaf, count, at === holder[leaf]);
                if (callee >= 0)
                    instruction?.calls.set(
                        callee,
                        (instruction.calls.get(callee) ?? 0) + count.weight,
                    );
                if (next[parent[at]] >= 0) callee = next[parent[at]];
                else if (at === holder[at]) callee = this.func;
                if (functionOf(frame[holder[at]]) !== this.func)
                    this.holders.add(functionOf(frame[holder[at]]));
            }
        }
    }

    /** @param {number} site */
    #spotsAt(site) {
        const { frame, file, line, body, offset } = this.#sites;
        const [place, instructions] = [
            { file: file[site], line: line[site] },
            body[site] ? this.#instructionsOf(body[site]) : null,
        ];

        return {
            line: this.#lineSpot(functionOf(frame[site]), place.file, place.line),
            instruction:
                instructions &&
                entryOf(instructions, offset[site], () =>
                    Object.assign(new InstructionSpot(), place, { offset: offset[site] }),
                ),
        };
    }

    /**
     * @param {number} func
     * @param {number} file
     * @param {number} line
     */
    #lineSpot(func, file, line) {
        const { lines } = entryOf(this.#sections, `${func} ${file}`, () => ({
            func,
            file,
            lines: new Map(),
        }));

        return entryOf(lines, line, () => Object.assign(new Spot(), { file, line }));
    }

    /**
     * By each offset that an instruction covers, since a caller's address lies inside its call.
     * @param {number} body
     */
    #instructionsOf(body) {
        return entryOf(this.#bodies, body, () => {
            const byOffset = new Map();

            for (const instruction of this.#code.bodies[body - 1].instructions) {
                const [offset, size, text, file, line, jump, callee] = instruction;
                const spot = new InstructionSpot();

                Object.assign(spot, { offset, text, file, line, jump, callee });
                for (let byte = 0; byte < size; byte++) byOffset.set(offset + byte, spot);
            }
            return byOffset;
        });
    }

    /**
     * The function's own lines, and then those of what is inlined there, the heaviest first.
     * @returns {SourceSection[]}
     */
    source() {
        return Array.from(this.#sections.values(), ({ func, file, lines }) => ({
            func,
            file,
            lines: [...lines.values()].sort((a, b) => a.line - b.line),
        })).sort(
            (a, b) =>
                Number(b.func === this.func) - Number(a.func === this.func) ||
                totalWeight(b.lines) - totalWeight(a.lines),
        );
    }

    /** @returns {BodySection[]} */
    bodies() {
        return Array.from(this.#bodies, ([body, byOffset]) => ({
            address: BigInt(`0x${this.#code.bodies[body - 1].address}`),
            instructions: [...new Set(byOffset.values())].sort((a, b) => a.offset - b.offset),
        })).sort((a, b) => totalWeight(b.instructions) - totalWeight(a.instructions));
    }
}
