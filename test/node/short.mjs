import { test } from 'node:test';

/** Returns the first `count` cases under `go test -short`, as in `make test`, and otherwise all of them. */
export const fewerIfShort = (count, cases) => (process.env.SHORT === 'true' ? cases.slice(0, count) : cases);

/** Declares a test that only `make test-long` runs. */
export const longTest = (name, body) => fewerIfShort(0, [body]).map((each) => test(name, each));
