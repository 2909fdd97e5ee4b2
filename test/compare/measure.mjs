// Runs every step with every driver, on the generated pages.
import { makeScratch, removeScratch } from './env.mjs';
import { startSite } from './site.mjs';
import { coldStart, steps } from './steps.mjs';

/** A Run is one driver, with the samples and errors that it has given. */
class Run {
  samples = {}; // by row
  errors = [];
  driver; // set while the tool is running
  #create;
  #dir;

  constructor(name, create) {
    this.name = name;
    this.#create = create;
  }

  /** Records the figures that `action` returns, or its error. Returns whether it succeeded. */
  async attempt(step, action) {
    try {
      for (const [row, value] of Object.entries((await action()) ?? {})) {
        this.samples[row] ??= [];
        if (value !== undefined) this.samples[row].push(value);
      }
      return true;
    } catch (error) {
      this.errors.push({ driver: this.name, step, message: error.message.replace(/\s+/g, ' ').slice(0, 300) });
      return false;
    }
  }

  async start(origin) {
    this.#dir = makeScratch();
    this.driver = this.#create(this.#dir);
    const started = await this.attempt('start', () => coldStart(this.driver, origin));
    if (!started) await this.stop();
  }

  async stop() {
    const { driver } = this;
    if (!driver) return;
    this.driver = undefined;
    await this.attempt('stop', async () => {
      await driver.stop();
      removeScratch(this.#dir);
    });
  }
}

/** Takes one sample from each driver in turn, starting with another each time, so that noise affects all alike. */
async function interleave(runs, step, samples, origin) {
  const states = new Map(runs.map((run) => [run, {}]));
  for (let sample = 1; sample <= samples; sample++) {
    for (const run of runs.map((_, i) => runs[(i + sample) % runs.length])) {
      const state = states.get(run);
      if (!run.driver || state.failed) continue;
      state.sample = sample;
      state.failed = !(await run.attempt(step.name, () => step.run(run.driver, origin, state)));
    }
  }
}

function median(samples) {
  const sorted = samples.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Returns the medians, by row and then by driver, and the steps that failed. */
export async function measure(drivers, { quick, huge }) {
  const runs = [];
  for (const name of drivers) runs.push(new Run(name, (await import(`./drivers/${name}.mjs`)).default));
  const site = await startSite();
  try {
    for (let round = quick ? 1 : 3; round > 0; round--) {
      for (const run of runs) {
        await run.start(site.origin);
        if (round > 1) await run.stop(); // the last start stays up for the steps
      }
    }
    for (const step of steps) {
      if (step.huge && !huge) continue;
      console.error(`measuring ${step.name}`);
      await interleave(runs, step, quick ? step.quick : step.full, site.origin);
    }
  } finally {
    for (const run of runs) await run.stop();
    site.close();
  }

  const medians = {};
  for (const run of runs) {
    for (const [row, samples] of Object.entries(run.samples)) {
      medians[row] ??= {};
      if (samples.length) medians[row][run.name] = median(samples);
    }
  }
  return { medians, errors: runs.flatMap((run) => run.errors) };
}
