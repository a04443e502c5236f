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
    files: ["render.js"],
    rules: {
      "no-restricted-syntax": [
        "error",
        { selector: "ImportDeclaration, ImportExpression", message: "Reports inline this file alone." },
      ],
    },
  },
  { files: ["test/**"], languageOptions: { globals: globals.node } },
];
