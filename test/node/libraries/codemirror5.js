import CodeMirror from 'codemirror5';
import 'codemirror5/addon/display/placeholder.js';
import 'codemirror5/addon/edit/closebrackets.js';
import 'codemirror5/lib/codemirror.css';
import 'codemirror5/mode/python/python.js';
import { host, start } from './setup.js';

const editor = CodeMirror(host, { value: start, mode: 'python', lineNumbers: true, autoCloseBrackets: true, placeholder: 'Type here' });
window.held = () => editor.getValue();
