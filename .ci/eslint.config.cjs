// Undefined names are left to tsc, which knows the browser's globals.
module.exports = [require("@eslint/js").configs.recommended, { rules: { "no-undef": "off" } }];
