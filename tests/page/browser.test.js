/** All tests that need a browser. tests/scenarios/page.sh runs this in an empty folder. */
import './page.test.js';
import './search.test.js';
import './place.test.js';
import './command.test.js';
import './source.test.js';
import './waits.test.js';
import './interpreter.test.js';
