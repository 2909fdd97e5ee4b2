import { python } from '@codemirror/lang-python';
import { placeholder } from '@codemirror/view';
import { basicSetup, EditorView } from 'codemirror';
import { host, start } from './setup.js';

const extensions = [basicSetup, python(), placeholder('Type here'), EditorView.theme({ '&': { height: '300px' } })];
const view = new EditorView({ parent: host, doc: start, extensions });
window.held = () => view.state.doc.toString();
