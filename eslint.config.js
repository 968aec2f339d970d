import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['**/target/', '**/node_modules/'] },
  { files: ['**/*.{js,mjs,cjs,jsx}'], ...js.configs.recommended },
  { files: ['**/*.jsx'], languageOptions: { parserOptions: { ecmaFeatures: { jsx: true } } } },
  { files: ['**/*.{mjs,cjs}', '*.js'], languageOptions: { globals: globals.node } },
  { files: ['src/server/**/*.js', 'src/trace/**/*.js', 'tests/**/*.{js,jsx}'], languageOptions: { globals: globals.browser } },
  {
    // Classic scripts that share one global scope. tsc sees them all at once, so it checks the names.
    files: ['src/page/*.js'],
    languageOptions: { sourceType: 'script', globals: globals.browser },
    rules: { 'no-undef': 'off', 'no-unused-vars': ['error', { vars: 'local' }] },
  },
];
