import Quill from 'quill';
import 'quill/dist/quill.snow.css';
import { host, start } from './setup.js';

const quill = new Quill(host, { theme: 'snow', placeholder: 'Type here' });
quill.setText(start);
window.held = () => quill.getText().replace(/\n$/, '');
