#!/usr/bin/env node
// Runs the wheelhouse program from the npm package for this platform. The program gets this
// process's arguments, standard streams and signals, and this process ends as the program does.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { constants } from 'node:os';

const require = createRequire(import.meta.url);

/** @type {NodeJS.Signals[]} */
const forwardedSignals = ['SIGINT', 'SIGTERM', 'SIGHUP'];

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`wheelhouse: ${message}`);
  process.exit(1);
}

/** @returns {string} the path of the program for this platform */
function findProgram() {
  const manifest = readFileSync(new URL('package.json', import.meta.url), 'utf8');
  /** @type {{ name: string, version: string, optionalDependencies: Record<string, string> }} */
  const { name, version, optionalDependencies } = JSON.parse(manifest);
  const platform = `${process.platform}-${process.arch}`;
  const wanted = `${name}-${platform}`;
  if (!(wanted in optionalDependencies)) {
    const built = Object.keys(optionalDependencies).map((other) => other.slice(name.length + 1));
    fail(`there is no package for ${platform}, only for ${built.join(', ')}. Build it from its source with Go.`);
  }
  try {
    return require.resolve(`${wanted}/${process.platform === 'win32' ? 'wheelhouse.exe' : 'wheelhouse'}`);
  } catch {
    return fail(
      `the package ${wanted}, which holds the program, is not installed. npm leaves it out with --omit=optional, ` +
        `or if its download fails. Run: npm install --include=optional ${name}@${version}`,
    );
  }
}

const program = findProgram();
const child = spawn(program, process.argv.slice(2), { stdio: 'inherit' });

for (const signal of forwardedSignals) {
  process.on(signal, () => {
    // On Windows the console signals the program too, and kill() would end it before it has cleaned up.
    if (process.platform !== 'win32') child.kill(signal);
  });
}
child.on('error', (error) => fail(`cannot start ${program}: ${error.message}. Install the package again.`));
child.on('exit', (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
