import ace from 'ace-builds';
import 'ace-builds/src-noconflict/mode-python.js';
import { host, start } from './setup.js';

const editor = ace.edit(host, { value: start, mode: 'ace/mode/python', placeholder: 'Type here', useWorker: false });
window.held = () => editor.getValue();
