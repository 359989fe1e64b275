import js from "@eslint/js";
import typescript from "typescript-eslint";

const parsesMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  { ignores: ["dist/"] },
  js.configs.recommended,
  ...typescript.configs.strictTypeChecked.map((config) => ({ ...config, files: ["src/**/*.ts"] })),
  {
    files: ["src/**/*.ts"],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "no-restricted-properties": [
        "error",
        ...parsesMarkup.map((property) => ({ property, message: "Names from a trace must stay text." })),
      ],
    },
  },
  // These run in Node and, in parts, in the browser. tsc checks the scripts' names.
  { files: ["scripts/**", "test/**"], rules: { "no-undef": "off" } },
];
