// The modules that tools/build.js makes.

declare module "built:published" {
  /** The files of schema/ and spec/ that the checks read, by path. */
  export const texts: Record<string, string>;
  /** Each schema, compiled ahead of time, since the page may not evaluate code. */
  export const checks: Record<string, () => import("ajv").ValidateFunction>;
}

declare module "built:solver" {
  /** HiGHS's WebAssembly, deflated, in base64. */
  export const deflated: string;
  export const size: number;
}

declare module "built:page" {
  export const workerScript: string;
  /** The made-up packet and its key, in base64, by file name. */
  export const example: Record<string, string>;
}
