/** What the page shows. All of it is in the URL, so a link or the Back button restores a view. */

const DEFAULT_STATE = {
    view: 'flame',
    event: '',
    time: '', // the selected range: FROM,TO in seconds
    window: '', // the range that the timeline is zoomed to
    tracks: '',
    search: '',
    // The switches are '1', '0', or '' for what the event has by default.
    invert: '',
    inlines: '',
    kernel: '',
    interpreter: '',
    idle: '',
    share: '',
    group: '',
    order: 'weight',
    colour: '', // the first that the page offers
    zoom: '',
    function: '',
    wait: '',
    sort: '',
    theme: '',
};

/** @typedef {typeof DEFAULT_STATE} State */

const STATE_KEYS = /** @type {(keyof State)[]} */ (Object.keys(DEFAULT_STATE));

/** The history's entries that the page has seen hold this. One without it is a new link. */
const VISITED = 'visited';

/** @param {string} hash */
export function stateFromHash(hash) {
    const given = new URLSearchParams(hash);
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

const stateFromUrl = () => stateFromHash(location.hash.slice(1));

export class Store {
    state = stateFromUrl();
    #onChange;
    /** What made the history's current entry, if more of the same belongs to that entry. */
    #gesture = '';

    /** @param {() => void} onChange */
    constructor(onChange) {
        this.#onChange = onChange;
        this.#record('replaceState');
        addEventListener('popstate', (event) => {
            const state = stateFromUrl();
            const keepsTheme = event.state === VISITED || !state.theme;

            this.#gesture = '';
            this.adjust(keepsTheme ? { ...state, theme: this.state.theme } : state);
        });
    }

    /** @param {'pushState' | 'replaceState'} method */
    #record(method) {
        try {
            history[method](VISITED, '', `#${stateAsHash(this.state)}`);
        } catch {
            // A sandboxed preview of an attachment may have no history. The page works without.
        }
    }

    /**
     * Takes a step that Back undoes. Changes in a row that name the same gesture are one step.
     * @param {Partial<State>} change
     * @param {string} [gesture]
     */
    set(change, gesture = '') {
        this.preview(change);
        if (stateAsHash(this.state) === location.hash.slice(1)) return;
        this.#record(gesture && gesture === this.#gesture ? 'replaceState' : 'pushState');
        this.#gesture = gesture;
    }

    /**
     * For what is no step of its own, such as the theme or the place of a cursor.
     * @param {Partial<State>} change
     */
    adjust(change) {
        this.preview(change);
        this.#record('replaceState');
    }

    /**
     * Leaves the history alone. Browsers would refuse the steps of a drag as too many.
     * @param {Partial<State>} change
     */
    preview(change) {
        this.state = { ...this.state, ...change };
        this.#onChange();
    }

    endGesture() {
        this.#gesture = '';
    }
}
