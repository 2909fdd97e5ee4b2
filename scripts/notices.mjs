// Prints the licence notices of all that others wrote in the binary for $GOOS and $GOARCH.
// scripts/dist runs it from the project's root.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

/** @typedef {{ name: string, files: string[] }} Component */

// These npm packages are imported by no source file. The binary holds Playwright's list of devices.
const npmPackagesWithData = ['playwright-core'];

// go-pdfium embeds a build of PDFium, and has no notices for it. PDFium's own comes from an npm
// package. Those of the libraries inside PDFium come from the first of these Debian or Ubuntu
// packages that is installed.
const pdfiumNotice = 'node_modules/@embedpdf/pdfium/LICENSE.pdfium';
const pdfiumLibraries = {
  FreeType: ['libfreetype6'],
  'libjpeg-turbo': ['libjpeg62-turbo', 'libjpeg-turbo8'],
  'Little CMS': ['liblcms2-2'],
  OpenJPEG: ['libopenjp2-7'],
  zlib: ['zlib1g'],
};

const introduction = `wheelhouse contains the work of others. Their notices follow.

PDFium also contains Abseil, under the Apache License 2.0 that PDFium's notice quotes. This software
is based in part on the work of the FreeType Team, and on that of the Independent JPEG Group.`;

/** @param {string[]} args */
function go(...args) {
  return execFileSync(process.env.GO || 'go', args, { encoding: 'utf8' }).trim();
}

/** @param {string} dir */
function noticeFilesIn(dir) {
  const isNotice = /^(licen[cs]e|copying|notice|patents)(?!.*\.(go|js|ts)$)/i;
  return fs
    .readdirSync(dir, { withFileTypes: true })
    .filter((entry) => entry.isFile() && isNotice.test(entry.name))
    .map((entry) => path.join(dir, entry.name));
}

/**
 * Returns each linked Go module, with the notices in its linked packages and the folders above them.
 * @returns {Component[]}
 */
function goModules() {
  const format = '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}';
  /** @type {Map<string, Set<string>>} */
  const modules = new Map();
  for (const line of go('list', '-deps', '-f', format, './cmd/wheelhouse').split('\n')) {
    const [name, root, packageDir] = line.split('\t');
    if (!name || !root || !packageDir) continue;
    const files = modules.get(name) ?? new Set();
    modules.set(name, files);
    for (let dir = packageDir; dir.startsWith(root); dir = path.dirname(dir)) {
      for (const file of noticeFilesIn(dir)) files.add(file);
    }
  }
  return [...modules].map(([name, files]) => ({ name, files: [...files] }));
}

/** Returns the names of the npm packages whose code the bundled TypeScript imports. */
function importedNpmPackages() {
  const packageImport = /^import (?!type )(?:[^;']*from )?'((?:@[\w.-]+\/)?\w[\w.-]*)[/']/gm;
  return fs
    .readdirSync('internal', { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.ts') && !file.endsWith('.d.ts') && !file.startsWith('generate/'))
    .flatMap((file) => [...fs.readFileSync(path.join('internal', file), 'utf8').matchAll(packageImport)])
    .flatMap((match) => match[1] ?? []);
}

/**
 * Returns the bundled npm packages, and all that they depend on.
 * @returns {Component[]}
 */
function npmPackages() {
  const names = new Set([...npmPackagesWithData, ...importedNpmPackages()]);
  const components = [];
  for (const name of names) {
    const dir = path.join('node_modules', name);
    const manifest = JSON.parse(fs.readFileSync(path.join(dir, 'package.json'), 'utf8'));
    components.push({ name: `${name} ${manifest.version}`, files: noticeFilesIn(dir) });
    for (const needed of Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })) {
      if (!manifest.peerDependenciesMeta?.[needed]?.optional) names.add(needed);
    }
  }
  return components;
}

/** @returns {Component[]} */
function pdfium() {
  const libraries = Object.entries(pdfiumLibraries).map(([name, packages]) => {
    const file = packages.map((name) => `/usr/share/doc/${name}/copyright`).find((file) => fs.existsSync(file));
    if (!file) {
      throw new Error(`the notice of ${name} is missing. Build on Debian or Ubuntu, with ${packages.join(' or ')}`);
    }
    return { name: `${name}, in PDFium`, files: [file] };
  });
  return [{ name: 'PDFium', files: [pdfiumNotice] }, ...libraries];
}

/** @returns {Component} */
function goRuntime() {
  // Debian's Go has no LICENSE in its GOROOT. The Go project's modules have the same text.
  const own = noticeFilesIn(go('env', 'GOROOT'));
  const files = own.length ? own : noticeFilesIn(go('list', '-m', '-f', '{{.Dir}}', 'golang.org/x/sys'));
  return { name: `The Go runtime and standard library, ${go('env', 'GOVERSION')}`, files };
}

const dependencies = [...goModules(), ...npmPackages()].sort((a, b) => a.name.localeCompare(b.name, 'en'));
console.log(introduction);
for (const { name, files } of [goRuntime(), ...dependencies, ...pdfium()]) {
  if (!files.length) throw new Error(`${name} has no licence file. Find its terms before it is shipped`);
  console.log(`\n${'='.repeat(80)}\n${name}\n${'='.repeat(80)}`);
  for (const file of files) console.log(`\n--- ${path.basename(file)}\n\n${fs.readFileSync(file, 'utf8').trimEnd()}`);
}
