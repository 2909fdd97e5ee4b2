// node:fs.
export { makeFS } from '../platform/fs.ts';
