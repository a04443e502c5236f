import js from "@eslint/js";
import globals from "globals";

const MARKUP_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...MARKUP_SINKS.map((property) => ({ property, message: "File names and errors must stay text." })),
      ],
    },
  },
  {
    // A report joins these files into one script, by dropping each line that starts with `import`.
    files: ["verdict/*.js"],
    rules: {
      "no-restricted-imports": ["error", { patterns: ["../*"] }],
      "no-restricted-globals": ["error", "fetch"],
    },
  },
  { files: ["test/**"], languageOptions: { globals: globals.node } },
];
