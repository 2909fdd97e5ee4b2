/** Returns the first `count` cases under `go test -short`, as in `make test`, and otherwise all of them. */
export const fewerIfShort = (count, cases) => (process.env.SHORT === 'true' ? cases.slice(0, count) : cases);
