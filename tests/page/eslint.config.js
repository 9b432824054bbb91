import js from '@eslint/js';
import globals from 'globals';

export default [
    js.configs.recommended,
    {
        rules: {
            eqeqeq: 'error',
            'no-shadow': 'error',
            'no-var': 'error',
            'prefer-const': 'error',
        },
    },
    {
        files: ['report/writer/page/**'],
        languageOptions: { globals: globals.browser },
        rules: {
            'no-restricted-properties': [
                'error',
                ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
                    property,
                    message: 'Names from a recording must stay text.',
                })),
            ],
        },
    },
    {
        files: ['tests/page/**'],
        languageOptions: { globals: { ...globals.node, ...globals.browser } },
    },
];
