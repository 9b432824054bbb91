/** What the page shows. All of it is in the URL, so a link or the Back button restores a view. */

const DEFAULT_STATE = {
    view: 'flame',
    event: '',
    time: '', // the selected range: FROM,TO in seconds
    window: '', // the range that the timeline is zoomed to
    tracks: '',
    search: '',
    invert: '',
    inlines: '1',
    group: '',
    order: 'weight',
    colour: '', // the first that the page offers
    zoom: '',
    function: '',
    sort: '',
    theme: '',
};

/** @typedef {typeof DEFAULT_STATE} State */

/**
 * How a change enters the browser's history. 'passing' is for the steps of a drag, which browsers
 * would refuse as too many.
 * @typedef {'new' | 'replace' | 'passing'} Entry
 */

const STATE_KEYS = /** @type {(keyof State)[]} */ (Object.keys(DEFAULT_STATE));

function stateFromUrl() {
    const given = new URLSearchParams(location.hash.slice(1));
    const state = { ...DEFAULT_STATE };

    for (const key of STATE_KEYS) state[key] = given.get(key) ?? state[key];
    return state;
}

/** @param {State} state */
function stateAsHash(state) {
    const changed = STATE_KEYS.filter((key) => state[key] !== DEFAULT_STATE[key]);
    const query = new URLSearchParams(changed.map((key) => [key, state[key]]));

    return query.toString().replaceAll('%2C', ',');
}

export class Store {
    state = stateFromUrl();
    #onChange;

    /** @param {() => void} onChange */
    constructor(onChange) {
        this.#onChange = onChange;
        addEventListener('popstate', () => {
            this.state = stateFromUrl();
            onChange();
        });
    }

    /**
     * @param {Partial<State>} change
     * @param {Entry} [entry]
     */
    set(change, entry = 'new') {
        this.state = { ...this.state, ...change };
        this.#onChange();

        const hash = stateAsHash(this.state);

        if (entry === 'passing' || hash === location.hash.slice(1)) return;
        try {
            history[entry === 'new' ? 'pushState' : 'replaceState'](null, '', `#${hash}`);
        } catch {
            // A sandboxed preview of an attachment may have no history. The page works without.
        }
    }

    /** @param {'invert' | 'inlines'} key */
    toggle(key) {
        this.set({ [key]: this.state[key] ? '' : '1', zoom: '' });
    }
}
