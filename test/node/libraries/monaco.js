import * as monaco from 'monaco-editor/editor.js';
import 'monaco-editor/features/register.all.js';
import 'monaco-editor/languages/definitions/python/register.js';
import { host, query, start } from './setup.js';

self.MonacoEnvironment = { getWorker: () => new Worker('/monaco-worker.js') };
const options = { language: 'python', value: start, placeholder: 'Type here', editContext: query.has('editContext') };
const editor = monaco.editor.create(host, { ...options, readOnly: query.has('readOnly') });
window.held = () => editor.getValue();
